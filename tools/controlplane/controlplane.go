// Package controlplane runs a real etcd and kube-apiserver on loopback, with no nodes. A bare plane
// has no controllers, and a stock one has three. The programs come from the folder that
// KUBEBUILDER_ASSETS names.
//
// Without [CallWebhooks], admission webhooks are off. Aggregation goes by endpoints, so the server calls nobody.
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
	"slices"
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

const (
	// webhookPlugins are off unless asked for, because they call out.
	webhookPlugins = "MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
	// stockPlugins write to objects on their own, which is a cluster's policy and no part of apply.
	stockPlugins = "ServiceAccount,Priority,DefaultTolerationSeconds,StorageObjectInUseProtection," +
		"TaintNodesByCondition,DefaultStorageClass,DefaultIngressClass"
	stockControllers = "garbage-collector-controller,namespace-controller,serviceaccount-controller"
)

// CallWebhooks is the flag that turns admission webhooks on. Give such a server no URL but your own.
const CallWebhooks = "--enable-admission-plugins=" + webhookPlugins

// ControlPlane is a running server. Stop it when done.
type ControlPlane struct {
	dir       string
	url       string
	token     string
	stock     bool
	flags     []string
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
// flags are more flags for kube-apiserver, which win over the usual ones. Without
// --authorization-mode, every user may do everything.
func Start(ctx context.Context, flags ...string) (*ControlPlane, error) {
	return startPlane(ctx, false, flags)
}

// StartStock is [Start] with the admission plugins that are on by default, and with the garbage
// collector, the namespace controller and the controller that makes default accounts.
func StartStock(ctx context.Context, flags ...string) (*ControlPlane, error) {
	return startPlane(ctx, true, flags)
}

func startPlane(ctx context.Context, stock bool, flags []string) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "kubeapply-controlplane-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{dir: dir, token: rand.Text(), stock: stock, flags: flags}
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
	var disabled []string
	if !slices.Contains(c.flags, CallWebhooks) {
		disabled = append(disabled, webhookPlugins)
	}
	if !c.stock {
		disabled = append(disabled, stockPlugins)
	}
	err = c.launch("kube-apiserver", append([]string{
		"--etcd-servers=" + etcd, "--cert-dir=" + c.path("certs"),
		"--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + ports[2],
		"--endpoint-reconciler-type=none", "--enable-aggregator-routing", "--service-cluster-ip-range=10.96.0.0/16",
		"--token-auth-file=" + c.path(tokenFile), "--allow-privileged",
		"--service-account-key-file=" + c.path(keyFile), "--service-account-signing-key-file=" + c.path(keyFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--disable-admission-plugins=" + strings.Join(disabled, ","),
	}, c.flags...)...)
	if err != nil {
		return err
	}
	err = c.await(ctx, "kube-apiserver", "/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
	if err != nil || !c.stock {
		return err
	}
	// Port 0 means that it listens nowhere.
	err = c.launch("kube-controller-manager",
		"--kubeconfig="+c.Kubeconfig(), "--controllers="+stockControllers, "--leader-elect=false",
		"--bind-address="+loopback, "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
	if err != nil {
		return err
	}
	return c.await(ctx, "kube-controller-manager", "/api/v1/namespaces/default/serviceaccounts/default")
}

func (c *ControlPlane) launch(name string, args ...string) error {
	return c.launchAs(name, append([]string{name}, args...))
}

// launchAs takes args that start with the name to run the program under.
func (c *ControlPlane) launchAs(name string, args []string, env ...string) error {
	program, err := Program(name)
	if err != nil {
		return err
	}
	p, err := startProcess(program, args, env, c.path(args[0]+".log"))
	if err != nil {
		return err
	}
	c.processes = append(c.processes, p)
	return nil
}

// await returns once the paths answer, which shows that a program is ready.
func (c *ControlPlane) await(ctx context.Context, program string, paths ...string) error {
	return c.awaitReady(ctx, program, func(ctx context.Context) bool { return c.answers(ctx, paths...) })
}

func (c *ControlPlane) awaitReady(ctx context.Context, program string, ready func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !ready(ctx) {
		for _, p := range c.processes {
			if err := p.failure(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w", program, ctx.Err())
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
