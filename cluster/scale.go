package cluster

import (
	"maps"
	"net/http"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// unsetReplicas is what the server puts in the Scale of a custom resource that has no replicas,
// so that any value is a change.
const unsetReplicas = int64(-1 << 31)

func (r *request) readScale(parent object.Map) (object.Map, error) {
	if path := r.model.scale().SpecReplicas; !parent.Has(path...) {
		return nil, refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError,
			&object.FieldError{Object: r.key.String(), Path: dotted(path), Problem: "is not set, so the object has no scale to show"})
	}
	return r.scaleOf(parent)
}

func (r *request) scaleOf(parent object.Map) (object.Map, error) {
	paths, view := r.model.scale(), r.view()
	scale := view.kind.TypeMeta()
	for _, name := range []string{"name", "namespace", "uid", "resourceVersion", "creationTimestamp"} {
		scale.Take(parent, "metadata", name)
	}
	scale.Ensure("spec")["replicas"] = unsetReplicas
	if parent.Has(paths.SpecReplicas...) {
		scale.Ensure("spec")["replicas"] = parent.Get(paths.SpecReplicas...)
	}
	scale.Ensure("status")["replicas"] = parent.Int(paths.StatusReplicas...)
	if len(paths.LabelSelector) > 0 {
		scale.Map("status")["selector"] = r.selectorText(parent, paths.LabelSelector)
	}
	decoded, _, err := view.model.decode(scale)
	if err != nil {
		return nil, unclassified(err)
	}
	return decoded, nil
}

// selectorText spells a selector, which is text, a map of labels or a LabelSelector.
func (r *request) selectorText(parent object.Map, path []string) string {
	if r.kind.Custom != nil {
		return parent.String(path...)
	}
	if t := fieldset.Fields(path...).Type(r.kind.Root); t != nil && t.Shape == schema.Map {
		return labels.Set(parent.StringMap(path...)).String()
	}
	parsed, err := rules.ParseSelector(parent.Map(path...))
	if err != nil {
		return ""
	}
	return parsed.String()
}

// modifyScale changes an object's Scale, and writes the replicas and their owners back.
func (r *request) modifyScale(live object.Map, apply change) (object.Map, error) {
	current, err := r.scaleOf(live)
	if err != nil {
		return nil, err
	}
	var wanted object.Map
	replicas := r.model.scale().SpecReplicas
	tracker := fieldmanager.Manager{Kind: r.kind, Now: r.now, Convert: r.model.convert}
	entries, err := tracker.Scale(live, replicas, func(entries []any) ([]any, error) {
		setManagedFields(current, entries)
		if wanted, err = r.changeScale(current, apply); err != nil {
			return nil, err
		}
		return wanted.List("metadata", "managedFields"), nil
	})
	if err != nil {
		return nil, unclassified(err)
	}

	next := object.Map(object.CopyMap(live))
	last := len(replicas) - 1
	next.Ensure(replicas[:last]...)[replicas[last]] = wanted.Int("spec", "replicas")
	if version := wanted.String("metadata", "resourceVersion"); version != "" {
		next.Map("metadata")["resourceVersion"] = version
	}
	setManagedFields(next, entries)
	saved, err := r.update(next, live)
	if err != nil {
		return nil, err
	}
	return r.scaleOf(saved)
}

func (r *request) changeScale(current object.Map, apply change) (object.Map, error) {
	wanted, err := apply(current)
	if err != nil {
		return nil, err
	}
	if wanted, err = r.mutate(Update, wanted, current); err != nil {
		return nil, err
	}
	switch replicas := wanted.Int("spec", "replicas"); {
	case replicas == unsetReplicas:
		return nil, badRequest("%s: the scale has no spec.replicas", r.key)
	case replicas < 0 && r.kind.Custom == nil:
		return nil, invalid(schema.ScaleKind.GroupKind(), r.key.Name, field.ErrorList{
			field.Invalid(field.NewPath("spec", "replicas"), replicas, apivalidation.IsNegativeErrorMsg),
		})
	}
	// The server makes these two afresh from the object, so they have nothing new but the replicas.
	before := object.WithoutMetadata(current, "managedFields")
	after := maps.Clone(before)
	after["spec"] = wanted["spec"]
	return wanted, r.admit(Update, after, before)
}

func setManagedFields(obj object.Map, entries []any) {
	obj.Remove("metadata", "managedFields")
	if len(entries) > 0 {
		obj.Map("metadata")["managedFields"] = entries
	}
}
