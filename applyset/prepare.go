package applyset

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

func isDependency(gvk schema.GroupVersionKind) bool {
	return wellknown.IsNamespace(gvk.GroupKind()) || gvk == wellknown.DefinitionKind()
}

// prepare makes a task of each object, and fails those that kubectl refuses before it writes.
func (r *run) prepare(set *manifest.Set) {
	r.tasks = make([]*task, len(set.Objects))
	for i, entry := range set.Objects {
		r.tasks[i] = &task{Result: Result{Manifest: entry}}
	}
	for i, t := range r.tasks {
		if err := t.read(i); err != nil {
			r.fail(t, err)
		} else if t.GVK == wellknown.DefinitionKind() {
			r.definitions = append(r.definitions, t.Sent.Object)
		}
	}
	if r.DependenciesFirst {
		r.learnDefinitions()
	}
	if r.fieldValidation() == metav1.FieldValidationStrict {
		r.checkLists()
	}
	r.dropUnselected()
	for _, t := range r.tasks {
		if t.Action == "" {
			if err := r.resolve(t); err != nil {
				r.fail(t, err)
			}
		}
	}
}

func (t *task) read(index int) error {
	content, err := object.Borrow(fmt.Sprintf("object %d", index+1), t.Manifest.Unstructured)
	if err != nil {
		return err
	}
	t.Sent = &unstructured.Unstructured{Object: content}
	t.GVK = t.Sent.GroupVersionKind()
	t.Key = object.Map(content).ID().Key()
	for _, at := range [][]string{{"metadata"}, {"metadata", "labels"}, {"metadata", "annotations"}} {
		if value := object.Map(content).Get(at...); value != nil && object.AsMap(value) == nil {
			return advice.BadField("."+strings.Join(at, "."), "is %s, and must be a map", object.TypeName(value))
		}
	}
	for _, key := range []string{"name", "namespace"} {
		value := object.Map(content).Get("metadata", key)
		if _, isString := value.(string); !isString && value != nil {
			return advice.BadField(".metadata."+key, "is %s, and must be a string: quote this value", object.TypeName(value))
		}
	}
	return nil
}

// learnDefinitions adds the kinds that the set defines to the catalog. A definition that cannot be
// read is left for the server to refuse.
func (r *run) learnDefinitions() {
	for _, definition := range r.definitions {
		if wider, err := r.catalog.WithCRDs(&unstructured.Unstructured{Object: definition}); err == nil {
			r.catalog = wider
		}
	}
}

// resolve finds the object's kind and settles its namespace.
func (r *run) resolve(t *task) (err error) {
	if t.kind, err = advice.LookUp(r.catalog, t.GVK); err != nil {
		return err
	}
	switch {
	case !t.kind.Namespaced():
		t.Key.Namespace = ""
	case t.Key.Namespace == "":
		t.Key.Namespace = cmp.Or(r.Namespace, r.DefaultNamespace, metav1.NamespaceDefault)
	case r.Namespace != "" && r.Namespace != t.Key.Namespace:
		return advice.BadField(".metadata.namespace", "is %q, and --namespace is %q: remove one of them", t.Key.Namespace, r.Namespace)
	}
	if t.Key.Namespace != "" {
		object.Map(t.Sent.Object).Ensure("metadata")["namespace"] = t.Key.Namespace
	} else if t.Sent.GetNamespace() != "" {
		t.Sent.SetNamespace("")
	}
	return nil
}

// emptyObject has only what names an object.
func emptyObject(gvk schema.GroupVersionKind, key types.NamespacedName) object.Map {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	obj.SetName(key.Name)
	obj.SetNamespace(key.Namespace)
	return obj.Object
}
