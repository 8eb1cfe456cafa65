// Package planning has the options of a plan that only this module can set.
package planning

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// Hidden is that part of explain.Options.
type Hidden struct {
	// Snapshot is read in place of a dump.
	Snapshot *snapshot.Snapshot
	// Home, if set, has a GitOps controller's settings, and says that Snapshot is of its destination.
	// The two may be the same.
	Home *snapshot.Snapshot
	// HomeDump is Home for a plan from dumps: the live objects are the destination's.
	HomeDump []*unstructured.Unstructured
	// Program is run in place of a model of a tool.
	Program *rehearsal.Program
	// Verb takes kubectl's options to be those of kubectl create ([inside.Create]) or kubectl replace
	// ([inside.Update]). Only the refusals of such a plan mean anything. Zero is an apply.
	Verb inside.Verb
}

// ContextNamespace is that of the kubeconfig's context, or empty for a plan that has none.
func (h *Hidden) ContextNamespace() string {
	if h.Snapshot == nil {
		return ""
	}
	return h.Snapshot.Namespace()
}

// Door is embedded in explain.Options. Its method is unexported, so only [Of] can open it.
type Door struct{ hidden Hidden }

func (d *Door) open() *Hidden { return &d.hidden }

// Of returns the hidden part of an *explain.Options, to read or to set.
func Of(options interface{ open() *Hidden }) *Hidden { return options.open() }
