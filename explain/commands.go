package explain

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file spells the commands of remedies. None needs a terminal.

// maxArgumentBytes is safely below the 128 KiB that Linux allows one argument of a program.
const maxArgumentBytes = 100_000

func (w *write) key() types.NamespacedName {
	return types.NamespacedName{Namespace: w.ref.Namespace, Name: w.ref.Name}
}

// command returns a kubectl command about the object, at the version whose paths the report uses.
func (w *write) command(verb []string, flags ...string) string {
	return w.commandAbout(w.key(), verb, flags...)
}

// commandAbout is command for another object of the kind.
func (w *write) commandAbout(key types.NamespacedName, verb []string, flags ...string) string {
	resource := w.kind.Resource
	if gvk := w.kind.GVK; gvk.Group != "" {
		resource = strings.Join([]string{resource, gvk.Version, gvk.Group}, ".")
	}
	return w.kubectl(slices.Concat(verb, []string{resource + "/" + key.Name}, inNamespace(key), flags)...)
}

// kubectl returns a command for the cluster of the plan, which need not be the current context's.
func (w *write) kubectl(arguments ...string) string {
	return display.Command(slices.Concat([]string{"kubectl"}, w.clusterFlags, arguments)...)
}

func inNamespace(key types.NamespacedName) []string {
	if key.Namespace == "" {
		return nil
	}
	return []string{"--namespace=" + key.Namespace}
}

// piped gives a command its input through printf, which is part of the shell and so takes any length.
func piped(input []byte, command string) string {
	return display.Command("printf", "%s", string(input)) + " | " + command
}

func (w *write) patchCommand(jsonPatch []byte) string {
	if len(jsonPatch) > maxArgumentBytes {
		return piped(jsonPatch, w.command([]string{"patch"}, "--type=json", "--patch-file=/dev/stdin"))
	}
	return w.command([]string{"patch"}, "--type=json", "--patch", string(jsonPatch))
}

func (w *write) patching(patchType types.PatchType, patch []byte, manager string) func(context.Context, *cluster.Cluster) error {
	return func(ctx context.Context, c *cluster.Cluster) error {
		_, err := c.Patch(ctx, w.kind.GVK, w.key(), patchType, patch, metav1.PatchOptions{FieldManager: manager})
		return err
	}
}

// rewriteLastApplied has an attempt start by making last, which is last-applied less some fields, the
// annotation. The command edits what is live, so it spells out no value. It fails if it would have to.
func (w *write) rewriteLastApplied(a *attempt, last object.Map) (ok bool) {
	text, _ := json.Marshal(last) // as kubectl spells it; normal content always encodes
	set := w.kubectl(slices.Concat([]string{"apply", "set-last-applied"}, inNamespace(w.key()), []string{"-f", "-"})...)
	both := &field{versions: versions{before: slotOf(w.last), after: slotOf(last)}, typ: w.rootType()}
	switch edit := display.Compact(removal(both.gone())); {
	case len(edit) <= maxArgumentBytes:
		a.commands = []string{w.command([]string{"apply", "view-last-applied"}, "-o", "json") + " | " +
			display.Command("kubectl", "patch", "--local", "-f", "-", "-o", "json", "--type=json", "--patch", string(edit)) + " | " + set}
	case w.secret:
		return false
	default:
		a.commands = []string{piped(text, set)}
	}
	patch := object.Map{}
	patch.Ensure("metadata", "annotations")[wellknown.LastAppliedAnnotation] = string(text) + "\n"
	// set-last-applied names no manager, so the server takes the program's name.
	a.prepare = w.patching(types.MergePatchType, display.Compact(patch), "kubectl")
	return true
}

// gone returns the outermost fields that are there before and not after.
func (f *field) gone() (fields []*field) {
	if f.before.present && !f.after.present {
		return []*field{f}
	}
	if f.changed() {
		for _, part := range f.parts() {
			fields = append(fields, part.gone()...)
		}
	}
	return fields
}
