package admission

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validation/path"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

var runtimeClassKind = runtimeschema.GroupVersionKind{Group: "node.k8s.io", Version: "v1", Kind: "RuntimeClass"}

// applyRuntimeClass gives a new Pod the overhead and the scheduling of its class.
func applyRuntimeClass(r *Request) error {
	if !r.creates(podKind) {
		return nil
	}
	class, _, err := r.runtimeClass()
	if err != nil {
		return err
	}
	spec := r.Object.Map("spec")
	if class.Has("overhead") {
		if err := r.checkOverhead(class); err != nil {
			return err
		}
		if overhead := class.Map("overhead", "podFixed"); len(overhead) > 0 {
			spec["overhead"] = object.CopyMap(overhead)
		}
	}
	if !class.Has("scheduling") {
		return nil
	}
	selector := class.StringMap("scheduling", "nodeSelector")
	for _, key := range sortedKeys(selector) {
		if own := spec.String("nodeSelector", key); spec.Has("nodeSelector", key) && own != selector[key] {
			return r.forbidden("spec.nodeSelector has %s=%s, and %s needs %s=%s", key, own, class.ID(), key, selector[key])
		}
		spec.Ensure("nodeSelector")[key] = selector[key]
	}
	if all := append(spec.Maps("tolerations"), class.Maps("scheduling", "tolerations")...); len(all) > 0 {
		spec["tolerations"] = withoutCovered(all)
	}
	return nil
}

// enforceRuntimeClass refuses an overhead that is not the class's.
func enforceRuntimeClass(r *Request) error {
	if !r.creates(podKind) {
		return nil
	}
	class, known, err := r.runtimeClass()
	if err != nil || !known {
		return err
	}
	return r.checkOverhead(class)
}

// runtimeClass returns nil for a Pod that names no class, and for a class that is not known.
func (r *Request) runtimeClass() (class object.Map, known bool, err error) {
	if !r.Object.Has("spec", "runtimeClassName") {
		return nil, true, nil
	}
	name := r.Object.String("spec", "runtimeClassName")
	if name == "" || len(path.IsValidPathSegmentName(name)) > 0 { // the server fails to ask for it, before validation
		return nil, true, &object.FieldError{Object: r.ID.String(), Path: ".spec.runtimeClassName", Problem: "is no name; remove it or name a RuntimeClass"}
	}
	class, presence := r.Get(runtimeClassKind, "", name)
	switch presence {
	case Absent:
		return nil, true, r.forbidden("RuntimeClass %q not found", name)
	case Unknown:
		r.Assumed(fmt.Sprintf("%s lacks RuntimeClass %q, so %s is taken to find it, and gets no overhead or scheduling from it", r.Seen(), name, r.ID))
	}
	return class, presence == Present, nil
}

func (r *Request) checkOverhead(class object.Map) error {
	own, fixed := rules.AmountsOf(r.Object.Map("spec", "overhead")), rules.AmountsOf(class.Map("overhead", "podFixed"))
	sent := r.Undecoded.Map("spec", "overhead") != nil // even an empty one needs a class that has one
	if sent && !class.Has("overhead") || len(own) > 0 && !maps.EqualFunc(own, fixed, resource.Quantity.Equal) {
		return r.forbidden("spec.overhead is not the overhead of its RuntimeClass; leave it out, since the server sets it")
	}
	return nil
}

// withoutCovered copies the tolerations that no other one covers, and the first of equal ones.
func withoutCovered(all []object.Map) (copies []any) {
	var kept []object.Map
	for i, toleration := range all {
		equals := func(other object.Map) bool { return object.Equal(map[string]any(other), map[string]any(toleration)) }
		if slices.ContainsFunc(kept, func(other object.Map) bool { return equals(other) || covers(other, toleration) }) ||
			slices.ContainsFunc(all[i+1:], func(other object.Map) bool { return !equals(other) && covers(other, toleration) }) {
			continue
		}
		kept, copies = append(kept, toleration), append(copies, object.CopyMap(toleration))
	}
	return copies
}

// covers reports whether wide tolerates all that narrow does. As on the server, a narrow one that
// leaves its operator out is not taken for Equal.
func covers(wide, narrow object.Map) bool {
	same := func(field string) bool { return wide.String(field) == narrow.String(field) }
	operator := wide.String("operator")
	switch {
	case !same("key") && (wide.String("key") != "" || operator != "Exists"), !same("effect") && wide.String("effect") != "":
		return false
	case wide.String("effect") == "NoExecute" && wide.Has("tolerationSeconds") &&
		(!narrow.Has("tolerationSeconds") || narrow.Int("tolerationSeconds") > wide.Int("tolerationSeconds")):
		return false
	case operator == "" || operator == "Equal":
		return narrow.String("operator") == "Equal" && same("value")
	default:
		return operator == "Exists"
	}
}
