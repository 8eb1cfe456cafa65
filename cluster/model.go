package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// model is all that the pipeline does differently for built-in kinds and custom resources.
// No method changes the content that it is given, apart from prepare.
type model interface {
	rules() *rules.Kind
	// unmodelled lists what the server does to this kind and we do not.
	unmodelled() []string
	// decode returns a fresh, defaulted object, and the fields that the kind does not have.
	decode(content object.Map) (obj object.Map, unknown []string, err error)
	// decodeMerged is decode for the result of a server-side apply.
	decodeMerged(content object.Map) (object.Map, error)
	// convert serves the field manager, whose entries may be at other versions.
	convert(content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error)
	// prepare may leave w at another version of the kind.
	prepare(w *rules.Write) error
	// validate adds to the faults that were found in the metadata.
	validate(ctx context.Context, w *rules.Write, errs field.ErrorList) field.ErrorList
	// storable returns a fresh object in the form that the store holds.
	storable(obj object.Map) (object.Map, error)
	// read returns a stored object at the request's version. It may share memory with the record.
	read(stored *record) (object.Map, error)
	// scale is nil for a kind without that subresource.
	scale() *schema.Scale
}

func modelOf(catalog *openapi.Catalog, kind *schema.Kind) model {
	if kind.Custom != nil {
		return customModel{kind}
	}
	kindRules, known := rules.For(kind.GVK.GroupKind())
	return builtinModel{catalog, kind, kindRules, known}
}
