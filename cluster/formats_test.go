package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/openapi"
)

func TestFormatsFollowTheRelease(t *testing.T) {
	for _, c := range []struct{ release, schema, value, refusal string }{
		{"1.34", "type: string, format: k8s-short-name", "a.b", ""},
		{"1.35", "type: string, format: k8s-short-name", "a.b", "must be of type k8s-short-name"},
		{"1.35", "type: string, format: k8s-long-name", "a.b", ""},
		{"1.35", "type: string, format: k8s-long-name", "A.b", "must be of type k8s-long-name"},
		{"1.35", "type: integer, format: int32", "3000000000", ""},
		{"1.36", "type: integer, format: int32", "3000000000", "with format int32 in spec.size"},
		{"1.36", "type: integer, format: int64", "3000000000", ""},
		{"1.36", "type: number, format: float", "1.0e+60", "with format float in spec.size"},
		{"1.34", "type: integer", "x", "must be of type integer: "},
	} {
		t.Run(fmt.Sprint(c.release, " ", c.schema, " ", c.value), func(t *testing.T) {
			catalog, err := openapi.Release(c.release)
			if err != nil {
				t.Fatal(err)
			}
			h := start(t, cluster.Options{Catalog: catalog})
			h.apply(parse(strings.Replace(widgets, "type: integer", c.schema, 1)))
			_, err = h.Create(h.ctx, parse(strings.Replace(widget, "size: 1", "size: "+c.value, 1)), metav1.CreateOptions{})
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want the refusal %q", err, c.refusal)
			}
		})
	}
}
