// Package fluxrules has what Flux decides from an object's metadata. applyset/flux acts on it, and
// explain gives it as the reason.
package fluxrules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Flux's names.
const (
	// Group is that of a Kustomization, and starts each of Flux's labels and annotations.
	Group = "kustomize.toolkit.fluxcd.io"
	// Manager is its field manager, and the name of its controller's Deployment.
	Manager = "kustomize-controller"
	// Namespace is where it is installed by default.
	Namespace = "flux-system"

	nameLabel      = Group + "/name"
	namespaceLabel = Group + "/namespace"
)

// Switch is a label or an annotation that changes how Flux treats one object.
type Switch string

// The switches, as a manifest spells them.
const (
	NoReconcile  Switch = Group + "/reconcile: disabled"
	Ignore       Switch = Group + "/ssa: Ignore"
	IfNotPresent Switch = Group + "/ssa: IfNotPresent"
	Merge        Switch = Group + "/ssa: Merge"
	Force        Switch = Group + "/force: enabled"
	NoPrune      Switch = Group + "/prune: disabled"
	NoDecrypt    Switch = Group + "/decrypt: disabled"
)

// Entry returns the switch's key and value.
func (s Switch) Entry() (key, value string) {
	key, value, _ = strings.Cut(string(s), ": ")
	return key, value
}

// In reports whether any of the objects has the switch. The case of its value does not count.
func (s Switch) In(objects ...object.Map) bool {
	key, value := s.Entry()
	return slices.ContainsFunc(objects, func(content object.Map) bool {
		return strings.EqualFold(content.String("metadata", "labels", key), value) ||
			strings.EqualFold(content.String("metadata", "annotations", key), value)
	})
}

// Skips returns the switch for which an object is not applied, or "". live is nil for a new object.
func Skips(manifest, live object.Map) Switch {
	for _, s := range []Switch{NoReconcile, Ignore} {
		if s.In(manifest, live) {
			return s
		}
	}
	if live != nil && IfNotPresent.In(manifest) {
		return IfNotPresent
	}
	return ""
}

// Spares returns the switch for which a live object is not pruned, or "".
func Spares(live object.Map) Switch {
	if NoPrune.In(live) {
		return NoPrune
	}
	return Skips(nil, live)
}

// OwnerLabels mark an object as a Kustomization's.
func OwnerLabels(namespace, name string) map[string]string {
	return map[string]string{nameLabel: name, namespaceLabel: namespace}
}

// Owns reports whether a live object has a Kustomization's labels.
func Owns(namespace, name string, live object.Map) bool {
	return OwnerOf(live) == types.NamespacedName{Namespace: namespace, Name: name}
}

// OwnerOf returns the Kustomization that a live object's labels name.
func OwnerOf(live object.Map) types.NamespacedName {
	labels := live.Map("metadata", "labels")
	return types.NamespacedName{Namespace: labels.String(namespaceLabel), Name: labels.String(nameLabel)}
}

// TakesOver reports whether Flux unites an entry of managedFields with its own. overridden are the
// names of the controller's --override-manager. Every name is a prefix.
func TakesOver(entry fieldset.Entry, overridden []string) bool {
	prefixes := append([]string{wellknown.KubectlServerSide}, overridden...)
	if entry.Operation == fieldset.Update {
		prefixes = append(prefixes, wellknown.BeforeFirstApply, Manager)
	}
	return entry.Subresource == "" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry.Manager, prefix) })
}

// Encrypted reports whether a manifest is one that SOPS has encrypted, and that Flux is to decrypt.
func Encrypted(manifest object.Map) bool {
	return manifest.Has("sops") && !NoDecrypt.In(manifest)
}
