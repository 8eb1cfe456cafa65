package explain

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file says what it means for a plan that an object of the dump could not be loaded.

// withoutOdd returns the live objects that were loaded.
func withoutOdd(live []*unstructured.Unstructured, odd []inside.Odd) []*unstructured.Unstructured {
	if len(odd) == 0 {
		return live
	}
	left := map[*unstructured.Unstructured]bool{}
	for _, o := range odd {
		left[o.Object] = true
	}
	return slices.DeleteFunc(slices.Clone(live), func(obj *unstructured.Unstructured) bool { return left[obj] })
}

// weighOdd fails a plan that is about an odd object. One that may bear on the plan's writes is
// unchecked, and the others get one warning.
func (r *Report) weighOdd(odd []inside.Odd, live []*unstructured.Unstructured, manifests *manifest.Set, tool applier, options Options) error {
	if len(odd) == 0 {
		return nil
	}
	planned := indexed(manifests, tool.namespace())
	for _, o := range r.Objects {
		planned[idOf(o.Ref)] = append(planned[idOf(o.Ref)], nil)
	}
	var bystanders []error
	for _, o := range odd {
		content := contentOf(o.Object)
		switch {
		case isPlanned(content, planned) || tool.mayTouch(o.Object):
			return fmt.Errorf("the plan needs an object of the dump that cannot be used: %w", o.Err)
		case definesAny(content, planned, options):
			return fmt.Errorf("the plan needs a definition in the dump that cannot be used: %w; give a corrected copy with --crd", o.Err)
		case r.mayAdmit(content, live) || r.mayTakeAlong(content):
			r.Unchecked = append(r.Unchecked, Unchecked{
				Name:   "unusable-object",
				Reason: display.Text("an object of the dump is left out, and may change how these writes end: " + o.Err.Error()),
			})
		default:
			bystanders = append(bystanders, o.Err)
		}
	}
	if len(bystanders) > 0 {
		r.Warnings = append(r.Warnings, display.Text(fmt.Sprintf(
			"an object of the dump cannot be used and is left out, as the plan is not about it (%d in all): %v", len(bystanders), bystanders[0])))
	}
	return nil
}

func idOf(ref Ref) object.ID {
	return object.Map{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": map[string]any{"namespace": ref.Namespace, "name": ref.Name}}.ID()
}

// isPlanned holds too for an object that does not say which it is.
func isPlanned(content object.Map, planned manifestIndex) bool {
	id := content.ID()
	return id.Kind == "" || id.Name == "" || content.String("apiVersion") == "" || planned[id] != nil
}

// definesAny reports whether content is the only definition of a kind that the plan writes.
func definesAny(content object.Map, planned manifestIndex, options Options) bool {
	if content.String("kind") != "CustomResourceDefinition" {
		return false
	}
	group, kind := content.String("spec", "group"), content.String("spec", "names", "kind")
	for _, served := range options.Catalog.Kinds() {
		if served.Group == group && served.Kind == kind {
			return false
		}
	}
	for id := range planned {
		if id.Group == group && id.Kind == kind {
			return true
		}
	}
	return false
}

// mayAdmit reports whether the server may read an object to decide on one of the report's writes.
func (r *Report) mayAdmit(content object.Map, live []*unstructured.Unstructured) bool {
	id := content.ID()
	inReach := func(namespace string) bool {
		return slices.ContainsFunc(r.Objects, func(o Object) bool {
			return o.Outcome != Unchanged && (namespace == "" || namespace == o.Ref.Namespace)
		})
	}
	switch id.GroupKind.String() {
	case "Namespace":
		return inReach(id.Name)
	case "LimitRange", "ResourceQuota", "ServiceAccount", "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io",
		"StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io":
		return inReach(id.Namespace)
	case "Service": // it holds addresses and node ports
		return slices.ContainsFunc(r.Objects, func(o Object) bool { return o.Written && o.Ref.Kind == id.Kind })
	}
	param := id.Kind
	if id.Kind == "CustomResourceDefinition" {
		param = content.String("spec", "names", "kind")
	}
	isRead := func(policy *unstructured.Unstructured) bool {
		return contentOf(policy).String("spec", "paramKind", "kind") == param
	}
	return (id.Group == "admissionregistration.k8s.io" || param != "" && slices.ContainsFunc(live, isRead)) && inReach("")
}

// mayTakeAlong reports whether one of the report's deletions may reach an object.
func (r *Report) mayTakeAlong(content object.Map) bool {
	return slices.ContainsFunc(r.Objects, func(o Object) bool {
		return (o.Outcome == Deleted || o.Outcome == Replaced) && (content.Has("metadata", "ownerReferences") ||
			o.Ref.Kind == "CustomResourceDefinition" || o.Ref.Kind == "Namespace" && o.Ref.Name == content.ID().Namespace)
	})
}
