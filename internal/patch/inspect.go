package patch

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// maxSlowListItems bounds a list that strategicpatch has to merge, as its time is quadratic.
const maxSlowListItems = 10_000

// findings is what a look at the input of strategicpatch showed. Each is the first of its sort.
type findings struct {
	fatal    *fault // strategicpatch would panic, or never finish
	wrong    *fault // strategicpatch fails if it gets there
	doubtful *fault // strategicpatch fails on some such input
}

// inspect walks lead, a patch or a manifest, wherever it meets one of the others.
func inspect(root *schema.Type, lead map[string]any, others ...map[string]any) *findings {
	met := meeting{leads: []any{lead}}
	for _, other := range others {
		met.others = append(met.others, other)
	}
	found := &findings{}
	found.inMaps(root, "", met)
	return found
}

// explain says why strategicpatch failed. Its own error prints whole maps and no path.
func (f *findings) explain() *fault {
	for _, failure := range []*fault{f.wrong, f.doubtful} {
		if failure != nil {
			return failure
		}
	}
	return faultf(http.StatusInternalServerError, "", "a strategic merge patch directive does not fit the field that it is for")
}

func note(slot **fault, path, format string, args ...any) {
	if *slot == nil {
		*slot = faultf(http.StatusInternalServerError, path, format, args...)
	}
}

// meeting is the values that the documents have at one path. A list that repeats a key gives several.
type meeting struct{ leads, others []any }

func (m meeting) all() []any { return slices.Concat(m.leads, m.others) }

// under returns the values of type T that are under key.
func under[T any](m meeting, key string) meeting {
	pick := func(parents []any) (values []any) {
		for _, parent := range parents {
			if value := object.AsMap(parent)[key]; is[T](value) {
				values = append(values, value)
			}
		}
		return values
	}
	return meeting{pick(m.leads), pick(m.others)}
}

func (m meeting) meets() bool { return len(m.leads) > 0 && len(m.leads)+len(m.others) > 1 }

func (m meeting) differs() bool {
	return slices.ContainsFunc(m.all(), func(value any) bool { return !object.Equal(value, m.leads[0]) })
}

// items joins the lists of a meeting.
func (m meeting) items() meeting {
	join := func(lists []any) (items []any) {
		for _, list := range lists {
			list, _ := list.([]any)
			items = append(items, list...)
		}
		return items
	}
	return meeting{join(m.leads), join(m.others)}
}

func (f *findings) inMaps(t *schema.Type, path string, met meeting) {
	keys := map[string]bool{}
	for _, lead := range met.leads {
		f.inDirectives(path, object.AsMap(lead))
		for key := range object.AsMap(lead) {
			keys[key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if isListDirective(key) {
			f.inListDirective(t, path, key, met)
			continue
		}
		field, at := memberOf(t, key), path+"."+key
		inner, lists := under[map[string]any](met, key), under[[]any](met, key)
		switch {
		case isDirective(key):
		case field.typ == nil && (inner.meets() && inner.differs() || lists.meets() && lists.differs()):
			note(&f.wrong, at, "the schema does not say how this field merges: check its spelling, or replace the object")
		case field.typ == nil && (inner.meets() || lists.meets()):
			note(&f.doubtful, at, "the schema does not say how this field merges: check its spelling, or replace the object")
		case inner.meets() && !field.replaces():
			f.inMaps(field.typ, at, inner)
		}
		if lists.meets() && field.merges() {
			f.inMergedLists(field, at, lists)
		}
	}
}

func (f *findings) inDirectives(path string, patch map[string]any) {
	if directive, found := patch[directiveKey]; found && directive != "delete" && directive != "replace" {
		note(&f.wrong, path, "%s must be delete or replace", directiveKey)
	}
	directive, found := patch[retainKeysKey]
	if !found {
		return
	}
	names, isList := directive.([]any)
	switch {
	case !isList:
		note(&f.wrong, path, "%s is %s, and must be a list of field names", retainKeysKey, object.TypeName(directive))
	case !allScalars(names):
		note(&f.fatal, path, "%s must be a list of field names, and holds a map or a list", retainKeysKey)
	default:
		named := make(map[any]bool, len(names))
		for _, name := range names {
			named[name] = true
		}
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			if patch[key] != nil && !isDirective(key) && !named[key] {
				note(&f.wrong, path+"."+key, "the patch sets this field, and its %s leaves it out", retainKeysKey)
			}
		}
	}
}

// inListDirective looks at a $setElementOrder or a $deleteFromPrimitiveList, either of which makes
// strategicpatch compare the items of a list that it would otherwise replace.
func (f *findings) inListDirective(t *schema.Type, path, key string, met meeting) {
	prefix, name, _ := strings.Cut(key, "/")
	field, at := memberOf(t, name), path+"."+name
	directives, lists := under[[]any](met, key), under[[]any](met, name)
	if len(under[map[string]any](met, key).leads) > 0 {
		note(&f.fatal, path+"."+key, "is a map, and must be a list")
	}
	if prefix != orderPrefix && prefix != removePrefix || field.typ == nil || len(directives.leads) == 0 {
		note(&f.wrong, path+"."+key, "this directive must name a list, as in %s/finalizers, and hold a list", orderPrefix)
		return
	}
	note(&f.doubtful, at, "the patch's items do not agree with its %s", prefix)
	if len(lists.all()) == 0 {
		return
	}
	lists.leads = append(lists.leads, directives.leads...)
	if field.mergeKey == "" && !allScalars(lists.items().all()) {
		note(&f.fatal, at, "%s is for lists that merge, and this one is replaced whole", prefix)
	}
	f.inMergedLists(field, at, lists)
}

func (f *findings) inMergedLists(field member, path string, lists meeting) {
	for _, list := range lists.leads {
		f.inMergedList(field, path, list)
	}
	var stored findings
	for _, list := range lists.others {
		stored.inMergedList(field, path, list)
	}
	f.addStored(stored)
	items := lists.items()
	if mixed(items.all()) {
		note(&f.wrong, path, "the items of this list are not all of one type")
	}
	if field.mergeKey == "" || f.fatal != nil {
		return
	}
	// strategicpatch pairs items by the text of their keys when it makes a patch.
	byKey := map[string]meeting{}
	for i, item := range items.all() {
		text := asText(field.keyOf(item))
		group := byKey[text]
		if i < len(items.leads) {
			group.leads = append(group.leads, item)
		} else {
			group.others = append(group.others, item)
		}
		byKey[text] = group
	}
	for _, text := range slices.Sorted(maps.Keys(byKey)) {
		if group := byKey[text]; group.meets() {
			f.inMaps(field.typ.Item(), path+field.step(field.keyOf(group.leads[0])), group)
		}
	}
}

// addStored takes over findings about the other documents, which no edit to the lead would cure.
func (f *findings) addStored(stored findings) {
	for slot, found := range map[**fault]*fault{&f.fatal: stored.fatal, &f.wrong: stored.wrong, &f.doubtful: stored.doubtful} {
		if found != nil {
			note(slot, found.path, "%s; this is in the live object or its last manifest, so edit or replace the live object", found.problem)
		}
	}
}

func (f *findings) inMergedList(field member, path string, value any) {
	list, _ := value.([]any)
	if len(list) > maxSlowListItems {
		note(&f.fatal, path, "has %d items, and the limit is %d when a list repeats a key or the patch is unusual", len(list), maxSlowListItems)
	}
	seen := make(map[any]bool, len(list))
	for i, item := range list {
		at, key := fmt.Sprintf("%s[%d]", path, i), field.keyOf(item)
		directive := object.AsMap(item)[directiveKey]
		switch {
		case item == nil:
			note(&f.fatal, at, "is null, which a list that merges cannot hold: remove the empty item")
		case is[[]any](item):
			note(&f.wrong, at, "is a list, which a list that merges cannot hold")
		case field.mergeKey == "" && !object.IsScalar(key):
			note(&f.wrong, at, "is a map, and this list holds plain values")
		case !object.IsScalar(key):
			note(&f.fatal, at+"."+field.mergeKey, "is %s, and must be a plain value: the list merges by it", object.TypeName(key))
		case directive != nil && directive != "delete" && directive != "replace":
			note(&f.wrong, at, "%s must be delete or replace", directiveKey)
		case key == nil && directive != "replace":
			note(&f.wrong, at, "has no %q, which this list merges by: add it", field.mergeKey)
		case key != nil && field.mergeKey != "" && seen[key]:
			f.doubtful = faultf(http.StatusInternalServerError, path+field.step(key),
				"two items have this %s, which the list merges by: remove one, or use server-side apply or replace", field.mergeKey)
		default:
			seen[key] = true
		}
	}
}

func allScalars(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool { return !object.IsScalar(item) })
}

// mixed reports whether the items differ in their Go type, as strategicpatch sees it.
func mixed(items []any) bool {
	return slices.ContainsFunc(items, func(item any) bool {
		return object.TypeName(item) != object.TypeName(items[0]) || is[int64](item) != is[int64](items[0])
	})
}
