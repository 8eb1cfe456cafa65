package admission

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// params are the values of the variable of that name. A policy runs once with each.
type params struct {
	values []any
	// doubts say that the one value stands for what the dump lacks.
	doubts []string
}

func unknownParams(format string, args ...any) params {
	why := fmt.Sprintf(format, args...)
	return params{[]any{expressions.Unknown(why)}, []string{why}}
}

// paramKind is what a policy takes its params from. It is zero for a policy without any.
type paramKind struct {
	gvk runtimeschema.GroupVersionKind
	// served is nil if the catalog lacks the kind, which the cluster behind a dump may serve all the same.
	served *schema.Kind
}

func (r *Request) paramKindOf(policy object.Map) (paramKind, error) {
	if !policy.Has("paramKind") {
		return paramKind{}, nil
	}
	gvk := runtimeschema.FromAPIVersionAndKind(policy.String("paramKind", "apiVersion"), policy.String("paramKind", "kind"))
	served, err := r.Catalog.Kind(gvk)
	if meta.IsNoMatchError(err) && r.KnowsAllKinds() {
		return paramKind{}, fmt.Errorf("failed to find resource referenced by paramKind: '%s'", gvk)
	}
	return paramKind{gvk, schema.Of(served)}, nil
}

// paramsOf follows a binding's paramRef.
func (r *Request) paramsOf(kind paramKind, reference object.Map) (params, error) {
	if kind.gvk.Empty() || reference == nil {
		return params{values: []any{nil}}, nil
	}
	namespaced, known := r.scopeOf(kind)
	if !known {
		return unknownParams("its params are of the kind %s, which %s lacks", kind.gvk.GroupKind(), r.Seen()), nil
	}
	namespace := reference.String("namespace")
	switch {
	case !namespaced && namespace != "":
		return params{}, errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	case namespaced && namespace == "":
		if namespace = r.namespaceName(); namespace == "" {
			return params{}, errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
		}
	}
	found := r.findParams(kind, namespace, reference)
	if len(found.values) == 0 && reference.String("parameterNotFoundAction") == "Deny" {
		return params{}, errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	return found, nil
}

// scopeOf goes by a dump's objects where it lacks their definition.
func (r *Request) scopeOf(kind paramKind) (namespaced, known bool) {
	if kind.served != nil {
		return kind.served.Namespaced, true
	}
	stored := r.List(kind.gvk, "")
	if len(stored) == 0 {
		return false, false
	}
	return stored[0].Has("metadata", "namespace"), true
}

func (r *Request) findParams(kind paramKind, namespace string, reference object.Map) (found params) {
	var objects []object.Map
	if name := reference.String("name"); name != "" {
		switch obj, presence := r.Get(kind.gvk, namespace, name); presence {
		case Present:
			objects = append(objects, obj)
		case Unknown:
			return unknownParams("its params are %s, which %s lacks", object.ID{GroupKind: kind.gvk.GroupKind(), Namespace: namespace, Name: name}, r.Seen())
		case Absent:
		}
	} else {
		selected := selectorOf(reference.Map("selector"))
		if selected.unreadable != nil {
			return unknownParams("%s", selected.unreadable[0])
		}
		objects = slices.DeleteFunc(r.List(kind.gvk, namespace), func(obj object.Map) bool { return !selected.selects(obj) })
		if len(objects) == 0 && !r.HoldsAll(kind.gvk.GroupKind(), namespace) {
			return unknownParams("its params are each %s that the selector %q finds, and %s has none", kind.gvk.Kind, selected.String(), r.Seen())
		}
	}
	for _, obj := range objects {
		found.values = append(found.values, kind.shown(obj))
	}
	return found
}

func (k paramKind) shown(obj object.Map) any {
	switch {
	case obj.String("apiVersion") != k.gvk.GroupVersion().String():
		return expressions.Unknown(fmt.Sprintf("it reads %s as %s, which the dump does not give", obj.ID(), k.gvk.GroupVersion()))
	case k.served != nil && k.served.Custom == nil: // the server's cache of built-in kinds drops them
		return object.WithoutMetadata(obj, "managedFields")
	default:
		return map[string]any(obj)
	}
}
