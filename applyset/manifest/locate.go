package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// A field is a key of a map or an item of a list.
type field struct {
	key  string
	line int32
	size int32 // counts the field and all below it
	// ofSecret marks a key of a Secret that ran into another object.
	ofSecret bool
}

// fields is a tree laid flat: its root, and then the tree of each child in the order of reading.
type fields []field

func (f fields) line() int {
	if len(f) == 0 {
		return 0
	}
	return int(f[0].line)
}

// items returns the children's trees, and empty ones up to count.
func (f fields) items(count int) []fields {
	children := make([]fields, 0, count)
	for at := 1; at < len(f); at += int(f[at].size) {
		children = append(children, f[at:at+int(f[at].size)])
	}
	return append(children, make([]fields, max(0, count-len(children)))...)
}

// child returns the tree of a key. Of equal keys the last wins, as in the content.
func (f fields) child(key string) (found fields) {
	for at := 1; at < len(f); at += int(f[at].size) {
		if f[at].key == key {
			found = f[at : at+int(f[at].size)]
		}
	}
	return found
}

func (f fields) longestKey() (size int) {
	for at := 1; at < len(f); at += int(f[at].size) {
		size = max(size, len(f[at].key))
	}
	return size
}

// An outline holds the lines of one object's fields.
type outline struct {
	fields fields

	// The indexes of long maps and lists are made on demand, so that locating all their fields is linear.
	mutex   sync.Mutex
	indexes map[*field]*index
}

// longTree is the size from which a tree's index is kept.
const longTree = 200

type index struct {
	children   []fields
	longestKey int
	// named holds the children by key, or by what a selector may say of an item: name="web", ="web".
	named map[string][]int
}

// Locate returns where the field at path is written, or else the nearest field above it that is.
// A field that came through an alias is where its anchor is.
//
// The path may be spelled as conflicts spell it, .spec.containers[name="web"].image, or as the
// server's validation does, spec.containers[0].resources.limits[memory].
func (o Object) Locate(path string) Position {
	if o.outline == nil || o.Unstructured == nil {
		return o.Position
	}
	o.outline.mutex.Lock()
	defer o.outline.mutex.Unlock()
	position, tree, value := o.Position, o.outline.fields, any(o.Object)
	for path != "" {
		if tree, value, path = o.outline.step(tree, value, path); len(tree) == 0 {
			break
		}
		position.Line = tree.line()
	}
	return position
}

// step follows the start of path. It returns no tree where that leads nowhere.
func (o *outline) step(tree fields, value any, path string) (fields, any, string) {
	switch value := value.(type) {
	case map[string]any:
		if len(tree) < longTree {
			key, rest := cutKey(value, tree.longestKey(), path)
			return tree.child(key), value[key], rest
		}
		index := o.index(tree, value)
		if key, rest := cutKey(value, index.longestKey, path); len(index.named[key]) > 0 {
			return index.children[slices.Max(index.named[key])], value[key], rest
		}
	case []any:
		bracket, rest, _ := fieldset.CutBracket(path)
		index := o.index(tree, value)
		if i := index.find(value, bracket); path[0] == '[' && i >= 0 && i < min(len(value), len(index.children)) {
			return index.children[i], value[i], rest
		}
	}
	return nil, nil, ""
}

// cutKey returns the longest key of m that path starts with. Paths do not escape a key's dots.
func cutKey(m map[string]any, longest int, path string) (key, rest string) {
	if strings.HasPrefix(path, "[") {
		bracket, rest, _ := fieldset.CutBracket(path)
		return bracket.Text, rest
	}
	path = strings.TrimPrefix(path, ".")
	end := len(path)
	if end > longest { // or a deep path would be hashed again and again at every level
		end = strings.LastIndexAny(path[:longest+1], ".[")
	}
	for ; end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if _, found := m[path[:end]]; found {
			return path[:end], path[end:]
		}
	}
	return path, ""
}

func (o *outline) index(tree fields, value any) *index {
	if kept := o.indexes[&tree[0]]; kept != nil {
		return kept
	}
	made := &index{children: tree.items(0), longestKey: tree.longestKey(), named: map[string][]int{}}
	list, isList := value.([]any)
	for i, child := range made.children {
		names := []string{child[0].key}
		if isList && i < len(list) {
			names = selectorsOf(list[i])
		}
		for _, name := range names {
			made.named[name] = append(made.named[name], i)
		}
	}
	if len(tree) >= longTree {
		if o.indexes == nil {
			o.indexes = map[*field]*index{}
		}
		o.indexes[&tree[0]] = made
	}
	return made
}

func selectorsOf(item any) []string {
	m, ok := item.(map[string]any)
	if !ok {
		return []string{selectorPart("", item)}
	}
	parts := make([]string, 0, len(m))
	for key, value := range m {
		parts = append(parts, selectorPart(key, value))
	}
	return parts
}

func selectorPart(key string, value any) string {
	switch value := value.(type) {
	case string:
		return key + "=" + strconv.Quote(value)
	case map[string]any, []any:
		return key
	default:
		return key + "=" + fmt.Sprint(value)
	}
}

// find returns the item that a bracket names, or -1. An item may lack a key that has a default,
// such as a port's protocol.
func (x *index) find(list []any, bracket fieldset.Bracket) int {
	if i, err := strconv.Atoi(bracket.Text); err == nil {
		return i
	}
	selector := selectorsOf(bracket.Keys())
	slices.Sort(selector)
	slices.SortStableFunc(selector, func(a, b string) int { return len(x.named[a]) - len(x.named[b]) })
	for _, rarest := range selector {
		for _, i := range x.named[rarest] {
			if i < len(list) && agrees(object.AsMap(list[i]), selector) {
				return i
			}
		}
	}
	return -1
}

func agrees(item object.Map, selector []string) bool {
	for _, part := range selector {
		if key, _, _ := strings.Cut(part, "="); item[key] != nil && selectorPart(key, item[key]) != part {
			return false
		}
	}
	return true
}
