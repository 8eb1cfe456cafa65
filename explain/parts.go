package explain

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file looks inside a value that is merged as one: a list without keys, or a text.

// inParts returns a field whose value is a text of several lines as one whose value is the list of
// those lines, and any other field as it is.
func (f *field) inParts() *field {
	lines := &field{versions: f.versions}
	encoded := f.parent != nil && f.parent.is("data") && isSecret(f.parent.parent)
	for _, s := range lines.all() {
		text, isText := s.value.(string)
		if !isText {
			return f
		}
		if encoded {
			decoded, _ := base64.StdEncoding.DecodeString(text) // the server has refused what is no base64
			text = string(decoded)
		}
		s.value = object.List(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })...)
	}
	if len(lines.last.list()) < 2 {
		return f
	}
	return lines
}

// revertsPart reports whether some part of the field is declared as it was last time, and changes.
func (f *field) revertsPart() bool {
	switch f = f.inParts(); {
	case !f.changed() || !f.last.filled() || !f.sent.filled():
		return false
	case f.asLastTime():
		return true
	case !f.before.filled() && holds[map[string]any](f):
		return false // its entries may all be new
	case holds[map[string]any](f):
		return slices.ContainsFunc(f.entries(), func(entry field) bool { return entry.revertsPart() })
	case holds[[]any](f) && len(f.sent.list()) == len(f.after.list()):
		return f.revertsItem()
	default:
		return false
	}
}

func (f *field) revertsItem() bool {
	sent, after := f.sent.list(), f.after.list()
	last, before := poolOf(f.last.list()), poolOf(f.before.list())
	var edited []int
	for i := range sent {
		switch {
		case !last.take(sent[i]):
			edited = append(edited, i)
		case !before.take(after[i]):
			return true
		}
	}
	// An item that the manifest edits may have a reverted part of its own.
	lastLeft, beforeLeft := last.left(), before.left()
	for place, i := range edited {
		item := &field{parent: f, typ: f.typ.Item(), versions: versions{
			sent: slot{sent[i], true}, after: slot{after[i], true},
			last: lastLeft.counterpart(sent[i], place, len(edited)), before: beforeLeft.counterpart(sent[i], place, len(edited)),
		}}
		if item.before.present && item.revertsPart() {
			return true
		}
	}
	return false
}

// pool hands out each item of a list once.
type pool struct {
	items  []any
	counts map[string]int
}

func poolOf(items []any) pool {
	p := pool{items, make(map[string]int, len(items))}
	for _, item := range items {
		p.counts[string(display.Compact(item))]++
	}
	return p
}

func (p pool) take(item any) bool {
	key := string(display.Compact(item))
	if p.counts[key] == 0 {
		return false
	}
	p.counts[key]--
	return true
}

// leftovers are the items that nobody took from a pool.
type leftovers struct {
	items  []any
	byName map[string]any
}

func (p pool) left() leftovers {
	left := leftovers{byName: map[string]any{}}
	for _, item := range p.items {
		if p.take(item) {
			left.items, left.byName[nameOfItem(item)] = append(left.items, item), item
		}
	}
	return left
}

// counterpart finds another version of one of count edited items: by its name, or else by its place.
func (l leftovers) counterpart(item any, place, count int) slot {
	name := nameOfItem(item)
	if found, ok := l.byName[name]; ok && name != "" {
		return slot{found, true}
	}
	if len(l.items) == count {
		return slot{l.items[place], true}
	}
	return slot{}
}

func nameOfItem(item any) string { return object.AsMap(item).String("name") }
