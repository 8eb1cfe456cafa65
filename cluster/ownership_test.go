package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// No server of these releases is at hand, so the changes are those of Kubernetes' source.
func TestOwnershipChangesOfLaterReleases(t *testing.T) {
	withStatus := strings.Replace(widgets, "served: true", "served: true\n    subresources: {status: {}}", 1)
	const cidr = `{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: a}, spec: {cidrs: [10.9.0.0/24]},
		status: {conditions: [{type: Ready, status: "True", reason: A, message: a, lastTransitionTime: "2020-01-01T00:00:00Z"}]}}`
	for _, test := range []struct {
		change, before, since string
		holds                 func(h *harness) bool
	}{
		{"a custom resource's status has no conflict over a label", "1.35", "1.36", func(h *harness) bool {
			h.apply(parse(withStatus))
			h.apply(with(widget, "a", "metadata", "labels", "k"))
			got, err := h.Apply(h.ctx, with(widget, "b", "metadata", "labels", "k"), metav1.ApplyOptions{FieldManager: "other"}, "status")
			return !apierrors.IsConflict(err) && h.must(got, err).GetLabels()["k"] == "a"
		}},
		{"a definition's status owns a label", "1.35", "1.36", func(h *harness) bool {
			got := h.must(h.merge(h.apply(parse(widgets)), `{"metadata": {"labels": {"k": "a"}}}`, "status"))
			return strings.Contains(fmt.Sprint(got.Object["metadata"]), "f:labels")
		}},
		{"a ServiceCIDR's status is not written with it", "1.35", "1.36", func(h *harness) bool {
			h.apply(parse(cidr))
			got := h.apply(parse(cidr))
			return !object.Map(got.Object).Has("status", "conditions")
		}},
		{"a write that cannot be tracked keeps the owners", "1.36", "1.37", func(h *harness) bool {
			h.apply(parse(widgets))
			stored := h.apply(parse(widget))
			object.Map(stored.Object).Maps("metadata", "managedFields")[0]["apiVersion"] = "example.com/gone"
			got := h.must(h.Update(h.ctx, stored, metav1.UpdateOptions{}))
			entries := got.GetManagedFields()
			return len(entries) == 1 && entries[0].APIVersion == "example.com/v1" && h.warningsWith("keeps its old managedFields") == 1
		}},
		{"an apply that creates drops a deletionTimestamp", "1.36", "1.37", func(h *harness) bool {
			return h.apply(with(settings, "2020-01-01T00:00:00Z", "metadata", "deletionTimestamp")).GetDeletionTimestamp() == nil
		}},
	} {
		for _, release := range []string{test.before, test.since} {
			catalog, err := openapi.Release(release)
			if err != nil {
				t.Fatal(err)
			}
			if got := test.holds(start(t, cluster.Options{Catalog: catalog})); got != (release == test.since) {
				t.Errorf("%s: got %t in %s", test.change, got, release)
			}
		}
	}
}
