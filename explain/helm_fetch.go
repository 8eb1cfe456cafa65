package explain

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
)

// fetch lists Helm's records of the release. Without the right to, the history is guessed as from a dump.
func (h *helmApplier) fetch(ctx context.Context, c applyset.Client) error {
	if len(h.Release.History) == 0 {
		records := metav1.ListOptions{LabelSelector: helmmeta.RecordLabels(h.Release.Name).String()}
		_, _ = c.List(ctx, runtimeschema.GroupVersionKind{Version: "v1", Kind: "Secret"}, h.namespace(), records)
	}
	return ctx.Err()
}
