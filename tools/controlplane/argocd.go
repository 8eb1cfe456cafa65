package controlplane

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
)

//go:embed argocd.yaml
var argoCDObjects string

const openProject = `{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default", "namespace": "argocd"},
	"spec": {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}], "clusterResourceWhitelist": [{"group": "*", "kind": "*"}]}}`

// StartArgoCD runs Argo CD's controller and repo server until the plane stops. Applications go in the
// namespace argocd, and their in-cluster destination is the plane. It needs the programs kubectl,
// argocd and redis-server, and [Isolate] must come first. One plane at a time can have it.
func (c *ControlPlane) StartArgoCD(ctx context.Context) error {
	if !isolated() {
		return errors.New("the controller of Argo CD listens on every address, so it only starts in a network namespace of its own")
	}
	if err := c.create(ctx, argoCDObjects); err != nil {
		return err
	}
	if err := c.await(ctx, "the definitions of Argo CD", "/apis/argoproj.io/v1alpha1/applications", "/apis/argoproj.io/v1alpha1/appprojects"); err != nil {
		return err
	}
	if err := c.create(ctx, openProject); err != nil {
		return err
	}
	const redis = "--redis=" + loopback + ":6379"
	for _, part := range []struct {
		program, port string
		// args starts with a name, which chooses argocd's role and is the manager of some of its writes.
		args []string
	}{
		{"redis-server", "6379", []string{"redis-server", "--bind", loopback, "--save", "", "--dir", c.dir}},
		{"argocd", "8081", []string{"argocd-repo-server", redis, "--address=" + loopback, "--metrics-address=" + loopback, "--disable-tls"}},
		{"argocd", "8082", []string{"argocd-application-controller", redis, "--namespace=argocd",
			"--repo-server=" + loopback + ":8081", "--repo-server-plaintext", "--commit-server=" + loopback + ":8086"}},
	} {
		err := c.launchAs(part.program, part.args,
			"HOME="+c.dir, "TMPDIR="+c.dir, "KUBECONFIG="+c.Kubeconfig(), "ARGOCD_FAKE_IN_CLUSTER=true",
			"ARGOCD_GPG_ENABLED=false", "ARGOCD_SYNC_WAVE_DELAY=0", "ARGOCD_CLUSTER_CACHE_BATCH_EVENTS_PROCESSING=false")
		if err == nil {
			err = c.awaitReady(ctx, part.args[0], func(context.Context) bool { return listens(part.port) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *ControlPlane) create(ctx context.Context, manifests string) error {
	kubectl, err := Program("kubectl")
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, kubectl, "create", "--filename=-", "--kubeconfig="+c.Kubeconfig(), "--cache-dir=")
	command.Stdin = strings.NewReader(manifests)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl create: %w\n%s", err, output)
	}
	return nil
}

func listens(port string) bool {
	connection, err := net.Dial("tcp", net.JoinHostPort(loopback, port))
	return err == nil && connection.Close() == nil
}
