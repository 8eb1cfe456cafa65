package applyset

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/threeway"
)

// hint says what to do about a refusal whose own message does not. It may be empty.
func (r *run) hint(t *task, err error) string {
	status := advice.Status(err)
	switch {
	case meta.IsNoMatchError(err) && r.defines(t):
		return "its CustomResourceDefinition is in this set, and kubectl looks up every kind before it writes: apply again, or put dependencies first"
	case meta.IsNoMatchError(err) && t.GVK.Group == "kustomize.config.k8s.io":
		return "this one is Kustomize's own: apply what kubectl kustomize prints"
	case status == nil:
		return ""
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		return advice.ConflictHint
	case (apierrors.IsConflict(err) || hasCause(status, at("metadata.uid"))) && (t.Sent.GetResourceVersion() != "" || t.Sent.GetUID() != ""):
		return "the manifest looks like a dump: remove its metadata.resourceVersion and metadata.uid"
	case t.Patch != nil && t.Sent.GetResourceVersion() == "" && hasCause(status, at("metadata.resourceVersion")):
		return "last-applied has a resourceVersion, which the patch then deletes: take it out of last-applied"
	case apierrors.IsNotFound(err) && status.Details != nil && status.Details.Kind == "namespaces" && t.Key.Namespace != "":
		return "kubectl goes in the order of the file, and a dry run creates nothing"
	case apierrors.IsNotFound(err) && r.verb == replace:
		return "replace needs an object that exists: use apply or create"
	case apierrors.IsAlreadyExists(err):
		return "to change it, use apply or replace"
	case (r.SaveConfig || r.verb == apply && !r.ServerSide) && advice.AnnotationsTooLong(status):
		return "last-applied holds the whole manifest: use --server-side"
	case t.Patch != nil && hasCause(status, at("patch")) && t.leavesListDirective():
		return "kubectl's patch edits a list in an item that someone removed from the live object: remove the live object's last-applied annotation, and apply again; that apply then removes no field"
	case r.verb == apply && t.Before != nil && hasCause(status, duplicate):
		return "if the manifest has this value once, the merge has kept a live item that has it too, because the item is another manager's " +
			"or is not in last-applied"
	default:
		return ""
	}
}

// defines reports whether the set has a definition of the task's kind.
func (r *run) defines(t *task) bool {
	return !r.DependenciesFirst && slices.ContainsFunc(r.definitions, func(definition object.Map) bool {
		return definition.String("spec", "group") == t.GVK.Group && definition.String("spec", "names", "kind") == t.GVK.Kind
	})
}

func hasCause(status *metav1.Status, is func(metav1.StatusCause) bool) bool {
	return status.Details != nil && slices.ContainsFunc(status.Details.Causes, is)
}

func at(field string) func(metav1.StatusCause) bool {
	return func(cause metav1.StatusCause) bool { return cause.Field == field }
}

func duplicate(cause metav1.StatusCause) bool {
	return cause.Type == metav1.CauseTypeFieldValueDuplicate
}

// leavesListDirective reports whether the patch puts an instruction about a list into the object as
// if it were a field. That happens in a list item that the live object lacks, which is added unmerged.
func (t *task) leavesListDirective() bool {
	patched, err := threeway.Apply(t.kind, t.Before, *t.Patch)
	if err != nil {
		return false
	}
	_, unknown, _ := typed.Decode(schema.Of(t.kind), patched.Object)
	return slices.ContainsFunc(unknown, func(path string) bool { return strings.Contains(path, ".$setElementOrder/") })
}
