package applyset

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/threeway"
)

// Report is what a run did. It comes with an error too, and is never nil.
type Report struct {
	// Results are in the order of the set, followed by what was pruned. An object that the run did
	// not get to has none.
	Results []Result
	// Warnings are the set's, the server's and this package's own, each with its file and line.
	Warnings []string
}

// Result is what happened to one object. Its objects and its patch hold a Secret's values unmasked.
type Result struct {
	GVK    schema.GroupVersionKind
	Key    types.NamespacedName
	Action Action
	// Output is kubectl's line, such as "deployment.apps/web configured". A failure has none.
	Output string
	// Err is set when Action is Failed.
	Err error
	// Hook is when the tool ran the object as a hook: Helm's event, such as "pre-upgrade", or Argo CD's
	// phase. It is empty for any other object. A hook has one result each time that it runs. Its Action is
	// Replaced if the tool deleted an earlier one first, and its After is nil if the tool deleted it afterwards.
	Hook string

	// Manifest is the set's own entry, not a copy. It is zero for an object that was pruned.
	Manifest manifest.Object
	// Sent is the whole manifest as it was applied: with its namespace and the labels that the tool
	// adds, and without last-applied.
	Sent *unstructured.Unstructured
	// Patch is the last patch that a client-side apply sent, whether or not it was accepted.
	Patch *threeway.Patch
	// Before is the live object beforehand. It is nil if there was none, or for Create.
	Before *unstructured.Unstructured
	// After is the server's answer, also in a server dry run. It is nil after a failure or a client
	// dry run, and for an object that is gone.
	After *unstructured.Unstructured
}

// Action is what was done with an object, or would be without a dry run.
type Action string

// The actions.
const (
	Created Action = "created"
	// Configured means, as in kubectl, that a client-side apply sent a patch, even one that changed
	// nothing. For a server-side apply it means that the object or its owners changed.
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	Replaced   Action = "replaced"
	// Pruned is for an object that was deleted because it left the set or the release.
	Pruned Action = "pruned"
	Failed Action = "failed"
)

// outputLine is what kubectl prints for an object.
func outputLine(kind schema.GroupKind, name, outcome string, dryRun DryRun) string {
	kind.Kind = strings.ToLower(kind.Kind)
	line := display.Text(kind.String()+"/"+cmp.Or(name, "<unknown>")) + " " + outcome
	switch dryRun {
	case DryRunClient:
		return line + " (dry run)"
	case DryRunServer:
		return line + " (server dry run)"
	default:
		return line
	}
}
