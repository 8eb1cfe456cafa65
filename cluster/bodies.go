package cluster

import (
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// bodyKinds describe what subresources take and no store holds, such as a Scale.
type bodyKinds map[runtimeschema.GroupVersionKind]*schema.Kind

func newBodyKinds(parent *schema.Kind) bodyKinds {
	text, flag := &schema.Type{Shape: schema.String}, &schema.Type{Shape: schema.Boolean}
	count, seconds := &schema.Type{Shape: schema.Integer, Format: "int32"}, &schema.Type{Shape: schema.Integer, Format: "int64"}
	texts, metadata := &schema.Type{Shape: schema.List, Elem: text, Topology: schema.Atomic}, parent.Root.Child("metadata")
	always := func(name string, t *schema.Type) *schema.Field { return &schema.Field{Name: name, Type: t} }
	optional := func(name string, t *schema.Type) *schema.Field {
		return &schema.Field{Name: name, Type: t, OmitEmpty: true}
	}
	pointer := func(name string, t *schema.Type) *schema.Field {
		return &schema.Field{Name: name, Type: t, OmitEmpty: true, Pointer: true}
	}
	structOf := func(fields ...*schema.Field) *schema.Type {
		t := &schema.Type{Shape: schema.Struct, Fields: map[string]*schema.Field{}}
		for _, f := range fields {
			t.Fields[f.Name] = f
		}
		return t
	}
	typed := func(fields ...*schema.Field) *schema.Type {
		return structOf(append(fields, optional("apiVersion", text), optional("kind", text))...)
	}
	kinds := bodyKinds{}
	define := func(gvk runtimeschema.GroupVersionKind, fields ...*schema.Field) {
		kinds[gvk] = &schema.Kind{GVK: gvk, Root: typed(append(fields, optional("metadata", metadata))...), Namespaced: parent.Namespaced, Minor: parent.Minor}
	}

	define(schema.ScaleKind,
		optional("spec", structOf(optional("replicas", count))),
		optional("status", structOf(always("replicas", count), optional("selector", text))))
	target := typed(optional("namespace", text), optional("name", text), optional("uid", text), optional("resourceVersion", text), optional("fieldPath", text))
	target.Topology = schema.Atomic
	define(schema.BindingKind, always("target", target))
	define(schema.EvictionKind, pointer("deleteOptions", typed(
		pointer("gracePeriodSeconds", seconds), pointer("preconditions", structOf(pointer("uid", text), pointer("resourceVersion", text))),
		pointer("orphanDependents", flag), pointer("propagationPolicy", text), optional("dryRun", texts),
		pointer("ignoreStoreReadErrorWithClusterBreakingPotential", flag))))
	define(schema.TokenRequestKind,
		always("spec", structOf(always("audiences", texts), &schema.Field{Name: "expirationSeconds", Type: seconds, Pointer: true},
			&schema.Field{Name: "boundObjectRef", Type: typed(optional("name", text), optional("uid", text)), Pointer: true})),
		optional("status", structOf(always("token", text), always("expirationTimestamp", metadata.Child("creationTimestamp")))))
	return kinds
}

// bodyView is the view of a subresource whose body is of one of the [bodyKinds].
func (r *request) bodyView(gvk runtimeschema.GroupVersionKind) view {
	kind := schema.Derived(r.kind, newBodyKinds)[gvk]
	return view{
		model:   builtinModel{r.catalog, kind, &rules.Kind{}, true},
		kind:    kind,
		tracker: fieldmanager.Manager{Kind: kind, Subresource: r.subresource, Now: r.now},
	}
}
