package fieldmanager

import (
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// shortList is the length up to which scanning a list beats indexing it.
const shortList = 8

// itemIndex finds the items of a keyed list or a set.
type itemIndex struct {
	items []any
	steps []fieldset.Step
	at    map[fieldset.Step]int // nil for a short list
}

func indexItems(t *schema.Type, list any) itemIndex {
	var index itemIndex
	index.items, _ = list.([]any)
	index.steps = make([]fieldset.Step, len(index.items))
	for i, item := range index.items {
		index.steps[i] = fieldset.Item(t, item, i)
	}
	if len(index.items) > shortList {
		index.at = make(map[fieldset.Step]int, len(index.items))
		for i, step := range index.steps {
			index.at[step] = i
		}
	}
	return index
}

func (x itemIndex) find(step fieldset.Step) int {
	if x.at == nil {
		return slices.Index(x.steps, step)
	}
	if i, found := x.at[step]; found {
		return i
	}
	return -1
}

func (x itemIndex) has(step fieldset.Step) bool { return x.find(step) >= 0 }

func (x itemIndex) item(step fieldset.Step) any {
	if i := x.find(step); i >= 0 {
		return x.items[i]
	}
	return missing{}
}

// mergedOrder is the order that SMD gives the items of two lists without duplicates. Items
// that only live has stay in its order, and the applied ones come in theirs: each run of them up to
// a shared item takes that item's place in live, and what cannot be placed so goes last.
func mergedOrder(live, applied itemIndex) []fieldset.Step {
	order := make([]fieldset.Step, 0, len(live.steps)+len(applied.steps))
	waiting := applied.steps
	shared := slices.IndexFunc(waiting, live.has)
	for _, step := range live.steps {
		if !applied.has(step) {
			order = append(order, step)
		} else if shared >= 0 && waiting[shared] == step {
			order, waiting = append(order, waiting[:shared+1]...), waiting[shared+1:]
			shared = slices.IndexFunc(waiting, live.has)
		}
	}
	return append(order, waiting...)
}

// reorder returns merged with the items of each list in their [mergedOrder], and whether that moved
// any. It copies only what it changes.
func reorder(t *schema.Type, merged, live, applied any) (ordered any, moved bool) {
	if !fieldset.Divisible(t, merged) {
		return merged, false
	}
	fields, isMap := merged.(map[string]any)
	if !isMap {
		return reorderItems(t, indexItems(t, merged), indexItems(t, live), indexItems(t, applied))
	}
	out := fields
	for name, value := range fields {
		if !object.IsScalar(value) {
			if value, changed := reorder(t.Child(name), value, object.AsMap(live)[name], object.AsMap(applied)[name]); changed {
				if !moved {
					out, moved = maps.Clone(fields), true
				}
				out[name] = value
			}
		}
	}
	return out, moved
}

func reorderItems(t *schema.Type, merged, live, applied itemIndex) (ordered []any, moved bool) {
	ordered = make([]any, 0, len(merged.items))
	for _, step := range mergedOrder(live, applied) {
		if i := merged.find(step); i >= 0 {
			item, changed := reorder(t.Elem, merged.items[i], live.item(step), applied.item(step))
			moved = moved || changed || i != len(ordered)
			ordered = append(ordered, item)
		}
	}
	return ordered, moved
}
