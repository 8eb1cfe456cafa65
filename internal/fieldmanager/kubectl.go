package fieldmanager

import (
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// The server eases the move from client-side apply, and back, for the manager "kubectl" alone.

// forgive returns the conflicts that remain once kubectl may take each field that still has the
// value in the last-applied annotation, or nil.
func (m Manager) forgive(conflict *ConflictError, live operand) error {
	last, usable := m.lastApplied(live)
	if !usable {
		return conflict
	}
	changed, err := m.differences(last, live)
	if err != nil {
		return conflict
	}
	declared := fieldset.TreeOf(m.Kind.Root, last.content)
	remaining := &ConflictError{}
	for i, path := range conflict.paths {
		if !declared.Has(path) || changed.Has(path) {
			remaining.add(conflict.Fields[i], path, conflict.spellings[i])
		}
	}
	if len(remaining.Fields) == 0 {
		return nil
	}
	return remaining.withText()
}

func (m Manager) lastApplied(live operand) (last operand, usable bool) {
	parsed, err := object.ParseJSON([]byte(object.Map(live.content).String("metadata", "annotations", wellknown.LastAppliedAnnotation)))
	content := object.AsMap(parsed)
	if err != nil || live.Duplicates || m.Kind.CheckType(content) != nil || object.CheckExtent(content) != nil {
		return operand{}, false
	}
	last, err = m.operand(content, fieldset.Strict)
	return last, err == nil
}

// differences returns the fields that were added, removed or modified between two objects.
func (m Manager) differences(before, after operand) (fieldset.Tree, error) {
	left, right := m.newRun(before, nil).differing(before, after)
	comparison, err := left.Compare(right)
	if err != nil {
		return nil, err
	}
	return fieldset.FromSet(comparison.Modified.Union(comparison.Added).Union(comparison.Removed)), nil
}

// refreshLastApplied keeps an annotation that is there up to date, or drops it if it no longer fits.
func refreshLastApplied(merged, applied object.Map) map[string]any {
	if merged.String("metadata", "annotations", wellknown.LastAppliedAnnotation) == "" {
		return merged
	}
	annotations := annotationsOf(merged)
	annotations[wellknown.LastAppliedAnnotation] = lastAppliedText(applied)
	if validation.ValidateAnnotationsSize(annotations.StringMap()) != nil {
		delete(annotations, wellknown.LastAppliedAnnotation)
	}
	return withAnnotations(merged, annotations)
}

func lastAppliedText(applied object.Map) string {
	annotations := annotationsOf(applied)
	delete(annotations, wellknown.LastAppliedAnnotation)
	text, _ := json.Marshal(withAnnotations(applied, annotations)) // normal content always encodes
	return string(text) + "\n"
}

// annotationsOf returns a copy of the annotations as the server reads them, with null as "".
func annotationsOf(content object.Map) object.Map {
	annotations := maps.Clone(content.Map("metadata", "annotations"))
	for key := range annotations {
		annotations[key] = annotations.String(key)
	}
	return annotations
}

// withAnnotations returns content with these annotations. Nil ones leave no key.
func withAnnotations(content, annotations object.Map) map[string]any {
	out := object.WithOwnMetadata(content)
	if out.Remove("metadata", "annotations"); annotations != nil {
		out.Ensure("metadata")["annotations"] = map[string]any(annotations)
	}
	return out
}
