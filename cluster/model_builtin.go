package cluster

import (
	"cmp"
	"context"
	"fmt"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
)

// builtinModel treats a kind that the server has a Go type for.
type builtinModel struct {
	catalog   *openapi.Catalog
	kind      *schema.Kind
	kindRules *rules.Kind
	known     bool
}

func (m builtinModel) rules() *rules.Kind { return m.kindRules }

func (m builtinModel) unmodelled() []string {
	if m.known {
		return nil
	}
	return []string{fmt.Sprintf("%s: the server's defaults and validation for this kind are not modelled, only its merge",
		m.kind.GVK.GroupKind())}
}

func (m builtinModel) decode(content object.Map) (object.Map, []string, error) {
	obj, unknown, err := typed.Decode(m.kind, content)
	if err != nil {
		return nil, nil, err
	}
	rules.Default(m.kind, obj)
	if m.kindRules.Decoded != nil {
		m.kindRules.Decoded(obj)
	}
	if entries := content.List("metadata", "managedFields"); entries != nil && len(entries) == 0 {
		object.Map(obj).Ensure("metadata")["managedFields"] = entries // asks for a reset, unlike none at all
	}
	return obj, unknown, nil
}

func (m builtinModel) decodeMerged(content object.Map) (object.Map, error) {
	obj, _, err := m.decode(content)
	if err != nil { // the server converts it, which takes more than decoding does
		if converted, convertErr := typed.Convert(m.kind, content); convertErr == nil {
			obj, _, err = m.decode(converted)
		}
	}
	return obj, err
}

func (m builtinModel) convert(content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error) {
	target, err := m.kindAt(apiVersion)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", fieldmanager.ErrVersionGone, err)
	}
	if object.Map(content).String("apiVersion") == apiVersion {
		return content, target, nil
	}
	source, err := m.kindAt(object.Map(content).String("apiVersion"))
	if err != nil {
		return nil, nil, err
	}
	obj, _, err := typed.Decode(source, content)
	if err != nil {
		return nil, nil, err
	}
	if m.kindRules.Convert != nil {
		m.kindRules.Convert(obj, target.GVK.Version)
	}
	if source.GVK.Group != target.GVK.Group && target.GVK.Kind == "Event" {
		rules.RenameEventFields(obj, target.GVK.Group)
	}
	obj["apiVersion"] = apiVersion
	converted, _, err := typed.Decode(target, obj)
	return converted, target, err
}

func (m builtinModel) kindAt(apiVersion string) (*schema.Kind, error) {
	gvk := runtimeschema.FromAPIVersionAndKind(apiVersion, m.kind.GVK.Kind)
	if gvk == m.kind.GVK {
		return m.kind, nil
	}
	kind, err := m.catalog.Kind(gvk)
	return schema.Of(kind), err
}

func (m builtinModel) prepare(w *rules.Write) error {
	if err := m.toStorageVersion(w); err != nil {
		return err
	}
	if allocate := m.kindRules.Allocate; allocate != nil && w.Subresource == "" {
		if err := allocate(w); err != nil {
			return err
		}
	}
	if w.Old != nil || !m.kindRules.PreparesStatus {
		fieldmanager.Restore(w.Kind, w.Subresource, w.Object, w.Old)
	}
	if !w.Object.Has("status") { // the Go value has an empty one
		w.Object.Take(fieldmanager.Empty(w.Kind), "status")
	}
	rules.DropGated(w)
	prepare := m.kindRules.Prepare
	if subresource, hasOwn := m.kindRules.Subresources[w.Subresource]; hasOwn {
		prepare = subresource.Prepare
	}
	if prepare != nil {
		prepare(w)
	}
	if raises := m.kindRules.Generation; raises != nil && w.Subresource != statusSubresource && (w.Old == nil || raises(w)) {
		rules.RaiseGeneration(w)
	}
	return nil
}

// toStorageVersion lets rules be written for one version of a kind.
func (m builtinModel) toStorageVersion(w *rules.Write) (err error) {
	apiVersion := m.storageVersion()
	if w.Old != nil {
		if w.Old, _, err = m.convert(w.Old, apiVersion); err != nil {
			return err
		}
	}
	w.Object, w.Kind, err = m.convert(w.Object, apiVersion)
	return err
}

func (m builtinModel) storageVersion() string {
	return runtimeschema.GroupVersion{Group: m.kind.GVK.Group, Version: cmp.Or(m.kindRules.StorageVersion, m.kind.GVK.Version)}.String()
}

func (m builtinModel) validate(_ context.Context, w *rules.Write, errs field.ErrorList) field.ErrorList {
	errs = append(errs, m.kindRules.Check(w)...)
	// Of the writes to status, those of the core group are checked for this.
	checked := !m.kindRules.AnyFinalizer && (w.Subresource == "" || m.kind.GVK.Group == "")
	if checked && m.kind.GVK.GroupKind() != definitionKind {
		errs = append(errs, validateFinalizerNames(w.Object)...)
	}
	return errs
}

func (m builtinModel) storable(obj object.Map) (object.Map, error) {
	apiVersion := m.storageVersion()
	if id := (object.ID{GroupKind: m.kind.GVK.GroupKind()}); id.Stored() != id { // each group judges an Event in its own way, and one stores it
		apiVersion = m.kind.GVK.Version
	}
	converted, kind, err := m.convert(obj, apiVersion)
	if err != nil {
		return nil, err
	}
	return m.settle(kind, converted)
}

// settle gives what the server reads back after it has stored content.
func (m builtinModel) settle(kind *schema.Kind, content object.Map) (object.Map, error) {
	decoded, _, err := typed.Decode(kind, content)
	if err != nil {
		return nil, err
	}
	return readBack(kind, decoded), nil
}

// readBack is settle for content that is decoded already.
func readBack(kind *schema.Kind, decoded object.Map) object.Map {
	stored := typed.Stored(kind, decoded)
	rules.Default(kind, stored)
	return stored
}

func (m builtinModel) read(stored *record) (object.Map, error) {
	content := stored.content
	if stored.loadedAs != nil && !stored.settled {
		kind, err := m.kindAt(content.String("apiVersion"))
		if err != nil {
			return nil, err
		}
		if content, err = m.settle(kind, content); err != nil {
			return nil, err
		}
	}
	if content.String("apiVersion") == m.kind.GVK.GroupVersion().String() {
		return content, nil
	}
	converted, _, err := m.convert(content, m.kind.GVK.GroupVersion().String())
	return converted, err
}

func (m builtinModel) scale() *schema.Scale {
	return &schema.Scale{
		SpecReplicas:   []string{"spec", "replicas"},
		StatusReplicas: []string{"status", "replicas"},
		LabelSelector:  []string{"spec", "selector"},
	}
}
