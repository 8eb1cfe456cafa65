package cluster

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/custom"
	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// customModel treats a kind that a CustomResourceDefinition describes.
type customModel struct{ kind *schema.Kind }

func (m customModel) rules() *rules.Kind { return &rules.Kind{NeedsResourceVersion: true} }

func (m customModel) unmodelled() []string {
	if !m.kind.Custom.HasWebhook {
		return nil
	}
	return []string{fmt.Sprintf("%s has a conversion webhook, which is not called: its versions are taken to have one shape", m.kind.GVK.GroupKind())}
}

func (m customModel) decode(content object.Map) (object.Map, []string, error) {
	obj := object.CopyMap(content)
	unknown, err := custom.Coerce(m.kind, obj)
	if err != nil {
		return nil, nil, err
	}
	custom.Default(m.kind, obj)
	return obj, unknown, nil
}

// decodeMerged does not coerce, so a null that the merge leaves behind reaches validation.
func (m customModel) decodeMerged(content object.Map) (object.Map, error) {
	obj := object.CopyMap(content)
	custom.Default(m.kind, obj)
	err := custom.DecodeMetadata(m.kind, obj)
	return obj, err
}

func (m customModel) convert(content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error) {
	return fieldmanager.ConvertCustom(m.kind, content, apiVersion)
}

func (m customModel) prepare(w *rules.Write) error {
	fieldmanager.Restore(m.kind, w.Subresource, w.Object, w.Old)
	if w.Subresource == "" && (w.Old == nil || !equalExcept(w.Object, w.Old, "metadata") || m.respelled(w) != nil) {
		rules.RaiseGeneration(w)
	}
	return nil
}

// respelled returns the object as the server holds it after a patch that has 2.0 for 2, or else nil.
// Such a number counts as a change, and is no integer to a CEL rule.
func (m customModel) respelled(w *rules.Write) object.Map {
	written := maps.Clone(w.Undecoded)
	maps.DeleteFunc(written, func(name string, _ any) bool {
		return name == "metadata" || m.kind.HasSubresource(statusSubresource) && (name == "status") != (w.Subresource == statusSubresource)
	})
	return object.AsMap(patch.Respell(map[string]any(w.Object), map[string]any(written)))
}

func (m customModel) validate(ctx context.Context, w *rules.Write, errs field.ErrorList) field.ErrorList {
	if text := m.kind.Custom.DeprecationWarning; text != "" {
		w.Warn(text)
	}
	if w.Subresource == statusSubresource {
		errs = append(errs, custom.ValidateStatus(m.kind, w.Object, w.Old)...)
	} else {
		errs = append(errs, custom.Validate(m.kind, w.Object, w.Old)...)
	}
	judged := w.Object
	if m.kind.Custom.HasRules {
		if respelled := m.respelled(w); respelled != nil {
			judged = respelled
		}
	}
	verdict := custom.CheckRules(ctx, m.kind, judged, w.Old, errs)
	for _, fault := range verdict.Spared {
		w.Warn(fmt.Sprintf("%s breaks a CEL rule, which the server lets pass while the value stays the same: %s", w.Object.ID(), fault))
	}
	for _, rule := range verdict.NotChecked {
		w.NotChecked(rule)
	}
	return append(errs, verdict.Faults...)
}

func (m customModel) storable(obj object.Map) (object.Map, error) {
	storage := m.kind.Custom.Version(m.kind.Custom.StorageVersion)
	if storage == nil || m.kind.Custom.HasWebhook { // pruning what a webhook would have moved loses it
		storage = m.kind
	}
	return coerced(storage, obj)
}

func coerced(kind *schema.Kind, content object.Map) (object.Map, error) {
	obj := object.CopyMap(content)
	obj["apiVersion"] = kind.GVK.GroupVersion().String()
	_, err := custom.Coerce(kind, obj)
	return obj, err
}

// read applies today's schema, which may not be the one that the object was stored under.
func (m customModel) read(stored *record) (object.Map, error) {
	storage := m.kind.CustomAt(stored.content.String("apiVersion"))
	if storage == nil {
		storage = m.kind
	}
	obj, err := coerced(storage, stored.content)
	if err != nil {
		return nil, err
	}
	custom.Default(storage, obj)
	if storage == m.kind {
		return obj, nil
	}
	return coerced(m.kind, obj)
}

func (m customModel) scale() *schema.Scale { return m.kind.Custom.Scale }
