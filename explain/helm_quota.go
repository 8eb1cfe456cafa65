package explain

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
)

// tryRecord asks whether a quota has room for the Secret in which Helm keeps the new revision, which
// a plan does not store. A full one is a doubt and no refusal, since Helm may delete an old revision first.
func (h *helmApplier) tryRecord(ctx context.Context, c applyset.Client) {
	hasQuota := slices.ContainsFunc(h.dump, func(obj *unstructured.Unstructured) bool { return obj.GetKind() == "ResourceQuota" })
	if !hasQuota || h.action == HelmUninstall {
		return
	}
	record := wrap(map[string]any{"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "metadata": map[string]any{
		"generateName": "sh.helm.release.v1." + h.Release.Name + ".v", "namespace": h.namespace(),
	}})
	if _, err := c.Create(ctx, record, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); apierrors.IsForbidden(err) {
		reason := fmt.Sprintf("Helm keeps each revision in a Secret, and fails unless --history-max makes room for this one: %v", err)
		h.aboutRecords = append(h.aboutRecords, Unchecked{Name: "release-quota", Reason: reason})
	}
}
