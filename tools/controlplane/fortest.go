package controlplane

import (
	"os"
	"testing"
)

// ForTest starts a control plane that stops with the test. It skips the test where
// KUBEBUILDER_ASSETS is not set.
func ForTest(t testing.TB) *ControlPlane {
	t.Helper()
	if os.Getenv(AssetsVariable) == "" {
		t.Skipf("needs a real server: set %s", AssetsVariable)
	}
	c, err := Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}
