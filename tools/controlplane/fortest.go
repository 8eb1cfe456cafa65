package controlplane

import (
	"os"
	"testing"
)

// ForTest starts a control plane that stops with the test. It skips the test where
// KUBEBUILDER_ASSETS is not set.
func ForTest(t testing.TB) *ControlPlane {
	t.Helper()
	return forTest(t, false)
}

// StockForTest is [ForTest] for a stock plane.
func StockForTest(t testing.TB) *ControlPlane {
	t.Helper()
	return forTest(t, true)
}

func forTest(t testing.TB, stock bool) *ControlPlane {
	t.Helper()
	if os.Getenv(AssetsVariable) == "" {
		t.Skipf("needs a real server: set %s", AssetsVariable)
	}
	c, err := startPlane(t.Context(), stock)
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
