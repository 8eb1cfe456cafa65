package cluster

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// cleanupFinalizer holds a deleted definition until its objects are gone.
const cleanupFinalizer = "customresourcecleanup.apiextensions.k8s.io"

var definitionKind = wellknown.DefinitionKind().GroupKind()

func definedKind(definition object.Map) runtimeschema.GroupKind {
	return runtimeschema.GroupKind{Group: definition.String("spec", "group"), Kind: definition.String("spec", "names", "kind")}
}

// kindIsTaken reports whether a definition's kind is served under another plural. The server stores
// such a definition, and does not serve it.
func kindIsTaken(catalog *openapi.Catalog, definition object.Map) bool {
	defined := definedKind(definition)
	versions := catalog.Versions(defined)
	if len(versions) == 0 {
		return false
	}
	served, err := catalog.Kind(defined.WithVersion(versions[0]))
	return err == nil && served.Resource() != definition.String("spec", "names", "plural")
}

// redefined returns the catalog after a definition has changed. Either side may be nil.
func redefined(catalog *openapi.Catalog, old, next object.Map) (*openapi.Catalog, error) {
	unchanged := old != nil && next != nil && object.Equal(old["spec"], next["spec"])
	if unchanged || kindIsTaken(catalog, old) || kindIsTaken(catalog, next) {
		return catalog, nil
	}
	if old != nil {
		catalog = catalog.Without(definedKind(old))
	}
	if next == nil {
		return catalog, nil
	}
	return catalog.WithCRDs(&unstructured.Unstructured{Object: next})
}

// unusableDefinition refuses a definition that passed validation but that the catalog cannot take.
func unusableDefinition(k object.ID, err error) error {
	path, problem := "spec", err.Error()
	var fault *object.FieldError
	if errors.As(err, &fault) && fault.Path != "" {
		path, problem = strings.TrimPrefix(fault.Path, "."), fault.Problem
	}
	return invalid(k.GroupKind, k.Name, field.ErrorList{field.Invalid(field.NewPath(path), field.OmitValueType{}, problem)})
}

// definition returns the record of a custom kind's definition, which is vacant if it came with the catalog.
func (r *request) definition() *record {
	return r.reads.get(object.ID{GroupKind: definitionKind, Name: r.groupResource().String()})
}

// deleteDefined deletes a definition's objects, as the API server itself does, and reports
// whether finalizers hold any of them.
func (r *request) deleteDefined(definition object.Map) (held bool, err error) {
	if kindIsTaken(r.catalog, definition) {
		return false, nil
	}
	kind := definedKind(definition)
	versions := r.catalog.Versions(kind)
	doomed := r.cluster.store.reader().list(kind, "") // not among the request's reads, as it is about to change
	for _, stored := range doomed {
		switch {
		case r.dryRun:
		case len(versions) == 0:
			err = r.reads.commit(write{stored, &record{key: stored.key}, inside.Writer{Verb: inside.Delete, Manager: serverManager, Cause: r.key}})
		default:
			err = r.deleteAlong(kind.WithVersion(versions[0]), stored.key.Key())
		}
		if err != nil {
			return false, err
		}
	}
	for _, left := range r.reads.list(kind, "") {
		if !left.content.Has("metadata", "deletionTimestamp") && !r.dryRun && !slices.Contains(doomed, left) {
			return false, errStale // it was created meanwhile
		}
		held = held || len(left.content.List("metadata", "finalizers")) > 0
	}
	return held, nil
}

// releaseDefinition returns the write that lets a deleted definition go, if the request removes
// its last object.
func (r *request) releaseDefinition() []write {
	if r.kind.Custom == nil {
		return nil
	}
	stored := r.definition()
	finalizers := stored.content.Strings("metadata", "finalizers")
	if !slices.Contains(finalizers, cleanupFinalizer) || len(r.reads.list(r.key.GroupKind, "")) > 1 {
		return nil
	}
	next := &record{key: stored.key}
	if len(finalizers) > 1 {
		next.content = object.CopyMap(stored.content)
		setFinalizer(next.content, cleanupFinalizer, false)
	}
	return []write{{stored, next, inside.Writer{Verb: inside.Update, Manager: serverManager, Cause: stored.key}}}
}
