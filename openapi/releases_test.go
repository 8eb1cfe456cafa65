package openapi

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// BenchmarkFirstKind is what a fresh process pays for its first Deployment.
func BenchmarkFirstKind(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		cold := &release{minor: 34, text: table34}
		if _, err := cold.catalog().Kind(schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}); err != nil {
			b.Fatal(err)
		}
	}
}
