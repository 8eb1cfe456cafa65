// Package controlplane runs a real etcd and kube-apiserver on loopback, with no controllers and
// no nodes. The programs come from the folder that KUBEBUILDER_ASSETS names.
//
// Admission webhooks are off and aggregation goes by endpoints, so the server calls nobody.
// Give it no APIService and no CRD with a conversion webhook: it would try to call those.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// AssetsVariable names the environment variable that holds the folder of the programs.
const AssetsVariable = "KUBEBUILDER_ASSETS"

const (
	startTimeout = 3 * time.Minute
	pollInterval = 200 * time.Millisecond
)

// disabledPlugins either call out, or write to objects on their own, which is a cluster's policy
// and no part of apply.
var disabledPlugins = []string{
	"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook",
	"ServiceAccount", "Priority", "DefaultTolerationSeconds", "StorageObjectInUseProtection",
	"TaintNodesByCondition", "DefaultStorageClass", "DefaultIngressClass",
}

// ControlPlane is a running server. Stop it when done.
type ControlPlane struct {
	dir       string
	url       string
	token     string
	processes []*process
}

// Program returns the path of a program, such as kubectl, in the assets folder.
func Program(name string) (string, error) {
	assets := os.Getenv(AssetsVariable)
	if assets == "" {
		return "", fmt.Errorf("set %s to a folder that holds %s", AssetsVariable, name)
	}
	path, err := filepath.Abs(filepath.Join(assets, name))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return "", fmt.Errorf("%s has no %s: %w", AssetsVariable, name, err)
	}
	return path, nil
}

// Start returns once the server is ready and has its first namespaces. ctx bounds only the start.
func Start(ctx context.Context) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "kubeapply-controlplane-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{dir: dir, token: rand.Text()}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start a control plane: %w", err), c.Stop())
	}
	return c, nil
}

// Stop ends the processes and removes their data. A second call does nothing.
func (c *ControlPlane) Stop() error {
	for _, p := range c.processes {
		p.kill()
	}
	c.processes = nil
	return os.RemoveAll(c.dir)
}

// Config returns a client-go configuration with every right and no rate limit.
func (c *ControlPlane) Config() *rest.Config {
	return &rest.Config{
		Host:            c.url,
		BearerToken:     c.token,
		TLSClientConfig: rest.TLSClientConfig{CAFile: c.path("certs/apiserver.crt")},
		QPS:             -1,
	}
}

// Kubeconfig returns the path of a file with the same access, for kubectl and Helm.
func (c *ControlPlane) Kubeconfig() string { return c.path("kubeconfig") }

func (c *ControlPlane) path(name string) string { return filepath.Join(c.dir, name) }

func (c *ControlPlane) start(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcd, peer := "http://"+loopback+":"+ports[0], "http://"+loopback+":"+ports[1]
	c.url = "https://" + loopback + ":" + ports[2]
	if err := c.writeCredentials(); err != nil {
		return err
	}
	err = c.launch("etcd",
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	err = c.launch("kube-apiserver",
		"--etcd-servers="+etcd, "--cert-dir="+c.path("certs"),
		"--bind-address="+loopback, "--advertise-address="+loopback, "--secure-port="+ports[2],
		"--endpoint-reconciler-type=none", "--enable-aggregator-routing", "--service-cluster-ip-range=10.96.0.0/16",
		"--token-auth-file="+c.path(tokenFile), "--authorization-mode=AlwaysAllow", "--allow-privileged",
		"--service-account-key-file="+c.path(keyFile), "--service-account-signing-key-file="+c.path(keyFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--disable-admission-plugins="+strings.Join(disabledPlugins, ","))
	if err != nil {
		return err
	}
	return c.awaitReady(ctx)
}

func (c *ControlPlane) launch(name string, args ...string) error {
	program, err := Program(name)
	if err != nil {
		return err
	}
	p, err := startProcess(program, args, c.path(name+".log"))
	if err != nil {
		return err
	}
	c.processes = append(c.processes, p)
	return nil
}

func (c *ControlPlane) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !c.answers(ctx, "/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system") {
		for _, p := range c.processes {
			if err := p.failure(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("kube-apiserver is not ready: %w", ctx.Err())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (c *ControlPlane) answers(ctx context.Context, paths ...string) bool {
	// This fails until the server has written its certificate.
	client, err := rest.HTTPClientFor(c.Config())
	if err != nil {
		return false
	}
	for _, path := range paths {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+path, nil)
		if err != nil {
			return false
		}
		response, err := client.Do(request)
		if err != nil {
			return false
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return false
		}
	}
	return true
}
