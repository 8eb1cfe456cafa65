package explain

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// Write is an object as one write left it.
type Write struct {
	// Label tells a person which write it was, as in "step 2: scale".
	Label string
	// Object has its managedFields. It is nil while the object does not exist.
	Object *unstructured.Unstructured
}

// Change is a write that changed a field's value or its owners.
type Change struct {
	// Write is the index of the write, and Label its label.
	Write int    `json:"write"`
	Label string `json:"label,omitempty"`
	// Before and After are as in a [Finding].
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// ValueChanged is false where only the owners changed. It holds for masked values too.
	ValueChanged bool `json:"valueChanged"`
	// ManagersBefore and Managers own the field, or anything in it, before and after the write.
	ManagersBefore []string `json:"managersBefore"`
	Managers       []string `json:"managers"`
}

// HistoryOptions are the options of [History].
type HistoryOptions struct {
	// Catalog tells how the object's lists are keyed. Nil means openapi.Builtin(). For a kind that
	// it lacks, the keys are taken from managedFields.
	Catalog *openapi.Catalog
	// ShowSecrets leaves a Secret's values unmasked.
	ShowSecrets bool
}

// History returns each of the successive writes to one object that changed a field's value or its
// owners. The path is read as package managedfields reads it. One that fits no field in any of
// the writes, or several, is an [*openapi.FieldError].
func History(path string, writes []Write, options HistoryOptions) ([]Change, error) {
	states := make([]*field, len(writes))
	for i, w := range writes {
		var err error
		if states[i], err = stateOf(i, w, options.Catalog); err != nil {
			return nil, err
		}
	}
	resolved, err := resolve(path, states)
	if err != nil {
		return nil, err
	}
	var changes []Change
	value, shown, managers := slot{}, json.RawMessage(nil), []string{}
	for i, state := range states {
		change := Change{Write: i, Label: writes[i].Label, Before: shown, ManagersBefore: managers}
		previous := value
		value, shown = valueIn(state, resolved, options.ShowSecrets)
		managers = state.at(resolved, ServerSide).managers(byAnyone)
		change.After, change.Managers, change.ValueChanged = slices.Clone(shown), slices.Clone(managers), !value.equal(previous)
		if change.ValueChanged || !slices.Equal(change.ManagersBefore, managers) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func stateOf(index int, w Write, catalog *openapi.Catalog) (*field, error) {
	if w.Object == nil {
		return stored(nil, nil), nil
	}
	content, err := object.Content(fmt.Sprintf("write %d", index+1), w.Object)
	if err != nil {
		return nil, err
	}
	if _, err := fieldset.RawEntries(content); err != nil {
		return nil, fmt.Errorf("write %d: %w", index+1, err)
	}
	var root *schema.Type
	if kind, err := catalog.Kind(wrap(content).GroupVersionKind()); err == nil {
		root = schema.Of(kind).Root
	}
	return stored(root, content), nil
}

// resolve reads a path against the first state that has such a field.
func resolve(path string, states []*field) (fieldset.Path, error) {
	var failure error
	longest := -1
	for _, state := range states {
		if !state.before.present {
			continue
		}
		trees := make([]fieldset.Tree, len(state.shares))
		for i, c := range state.shares {
			trees[i] = c.fields
		}
		resolved, err := fieldset.Parse(path, state.typ, state.before.value, trees...)
		if err == nil {
			return resolved, nil
		}
		if len(resolved) > longest {
			failure, longest = err, len(resolved)
		}
	}
	if failure == nil {
		failure = errors.New("none of the writes has an object")
	}
	return nil, fmt.Errorf("the history of a field: %w", failure)
}

func valueIn(state *field, path fieldset.Path, showSecrets bool) (value slot, shown json.RawMessage) {
	if !state.before.present {
		return slot{}, nil
	}
	content := map[string]any(object.AsMap(state.before.value))
	if len(path) < 2 { // a longer path has the bookkeeping only if it names it
		content = withoutBookkeeping(content)
	}
	value.value, value.present = path.Value(state.typ, content)
	visible := value
	if !showSecrets && isSecret(state) {
		visible.value, _ = path.Value(state.typ, display.Mask(content))
	}
	return value, visible.json(false)
}
