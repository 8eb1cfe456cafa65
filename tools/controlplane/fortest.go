package controlplane

import (
	"os"
	"testing"
)

// ForTest starts a control plane that stops with the test. It skips the test where
// KUBEBUILDER_ASSETS is not set.
func ForTest(t testing.TB, flags ...string) *ControlPlane {
	t.Helper()
	return forTest(t, false, flags)
}

// StockForTest is [ForTest] for a stock plane.
func StockForTest(t testing.TB, flags ...string) *ControlPlane {
	t.Helper()
	return forTest(t, true, flags)
}

func forTest(t testing.TB, stock bool, flags []string) *ControlPlane {
	t.Helper()
	if os.Getenv(AssetsVariable) == "" {
		t.Skipf("needs a real server: set %s", AssetsVariable)
	}
	c, err := startPlane(t.Context(), stock, flags)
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
