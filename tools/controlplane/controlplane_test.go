package controlplane

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

func TestServesUntilStopped(t *testing.T) {
	c := ForTest(t)
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	if err != nil || config.Host != c.Config().Host || config.BearerToken != c.Config().BearerToken {
		t.Errorf("the kubeconfig gives other access than Config: %v", err)
	}
	if !c.answers(t.Context(), "/api/v1/namespaces/default") {
		t.Error("the server does not answer after Start")
	}
	if err := c.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(c.dir); !os.IsNotExist(err) {
		t.Errorf("the data is still there after Stop: %v", err)
	}
}

func TestStartSaysWhatIsWrong(t *testing.T) {
	broken := t.TempDir()
	for _, name := range []string{"etcd", "kube-apiserver"} {
		if err := os.WriteFile(filepath.Join(broken, name), []byte("#!/bin/sh\necho no such flag; exit 3\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ reason, assets, want string }{
		{"no variable", "", "set KUBEBUILDER_ASSETS"},
		{"a folder without the programs", t.TempDir(), "has no etcd"},
		{"a program that ends at once shows its log", broken, "no such flag"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			t.Setenv(AssetsVariable, c.assets)
			if _, err := Start(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestArgoCDStartsOnlyInIsolation(t *testing.T) {
	t.Setenv(AssetsVariable, t.TempDir()) // so that nothing could start
	if err := new(ControlPlane).StartArgoCD(t.Context()); err == nil || !strings.Contains(err.Error(), "network namespace of its own") {
		t.Errorf("got %v", err)
	}
}
