package fieldset

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// ErrNoField tags the error of a path that leads nowhere.
var ErrNoField = errors.New("no such field")

// Parse resolves a path, spelled as conflicts spell it, against content of type t and against any
// trees, which may own fields that content lacks.
//
// The first dot is optional. An item may be named by its index, as validation errors do, or by
// enough of its keys, and a map's key may be written in brackets: labels[app], labels["app"]. Dots
// in keys are not escaped, so text can fit several fields; that is an error, which brackets resolve.
//
// The error is an [*object.FieldError]. With it comes the longest leading part that does exist.
func Parse(text string, t *schema.Type, content any, trees ...Tree) (Path, error) {
	var r resolver
	r.resolve(Rooted(text), place{path: Path{}, t: t, value: content, trees: trees})
	switch len(r.found) {
	case 1:
		return r.found[0], nil
	case 0:
		problem := ErrNoField.Error()
		if len(r.longest) > 0 {
			problem += " under " + r.longest.String()
		}
		return r.longest, object.Tag(&object.FieldError{Path: text, Problem: problem}, ErrNoField)
	default:
		return r.longest, &object.FieldError{
			Path:    text,
			Problem: "ambiguous: write " + r.found[0].bracketed() + " or " + r.found[1].bracketed(),
		}
	}
}

// Match is [Parse] for a pattern, and returns each path that fits. [*] stands for every item of a list
// or key of a map, and so does [] or, for a list, no bracket at all.
func Match(pattern string, t *schema.Type, content any, trees ...Tree) []Path {
	r := resolver{everyItem: true}
	r.resolve(Rooted(pattern), place{path: Path{}, t: t, value: content, trees: trees})
	return r.found
}

// bracketed spells the path so that no other path fits the text.
func (p Path) bracketed() string {
	var text strings.Builder
	for _, step := range p {
		if name, ok := step.Field(); ok {
			text.WriteString("[" + strconv.Quote(name) + "]")
		} else {
			text.WriteString(step.String())
		}
	}
	return text.String()
}

// place is what a path has led to so far.
type place struct {
	path  Path
	t     *schema.Type
	value any
	trees []Tree
}

func (p place) child(step Step) (child place, exists bool) {
	child = place{path: p.path.Child(step), t: step.Type(p.t)}
	child.value, exists = step.Value(p.t, p.value)
	for _, tree := range p.trees {
		if below := tree.Child(step); below != nil {
			child.trees, exists = append(child.trees, below), true
		}
	}
	return child, exists
}

// steps lists each step that leads on from p, once.
func (p place) steps() []Step {
	steps := map[Step]bool{}
	for _, tree := range p.trees {
		for key := range tree {
			steps[Step(key)] = true
		}
	}
	delete(steps, self)
	// Without a schema, only the owners know a list's keys.
	if _, isList := p.value.([]any); !isList || Associative(p.t) {
		for step := range Children(p.t, p.value) {
			steps[step] = true
		}
	}
	return slices.Sorted(maps.Keys(steps))
}

type resolver struct {
	everyItem bool
	found     []Path
	longest   Path
}

func (r *resolver) resolve(text string, at place) {
	if len(at.path) > len(r.longest) {
		r.longest = at.path
	}
	if text == "" {
		if r.everyItem || !slices.ContainsFunc(r.found, func(path Path) bool { return slices.Equal(path, at.path) }) {
			r.found = append(r.found, at.path)
		}
		return
	}
	readings := at.readings(text)
	if r.everyItem {
		readings = append(readings, at.wildReadings(text)...)
	}
	for _, reading := range readings {
		if child, exists := at.child(reading.step); exists && (r.everyItem || len(r.found) < 2) {
			r.resolve(reading.rest, child)
		}
	}
}

// A reading is one way to take a step off the front of a path's text.
type reading struct {
	step Step
	rest string
}

func (p place) readings(text string) []reading {
	if names, ok := strings.CutPrefix(text, "."); ok {
		return p.fieldReadings(names)
	}
	bracket, rest, closed := CutBracket(text)
	if !closed || text[0] != '[' {
		return nil
	}
	if keys := bracket.Keys(); keys != nil && object.AsMap(p.value) == nil {
		return p.keyReadings(keys, rest)
	}
	list, isList := p.value.([]any)
	if index, err := strconv.Atoi(bracket.Text); err == nil && !bracket.Quoted && isList && index >= 0 && index < len(list) {
		return []reading{{p.itemStep(list, index), rest}}
	}
	return []reading{{Field(bracket.Text), rest}}
}

// wildReadings takes every step that leads on, if text starts with a wildcard.
func (p place) wildReadings(text string) (readings []reading) {
	list, isList := p.value.([]any)
	if bracket, rest, closed := CutBracket(text); closed && text[0] == '[' && (bracket == Bracket{Text: "*"} || bracket == Bracket{}) {
		text = rest
	} else if !isList || text[0] != '.' {
		return nil
	}
	for index := range list {
		readings = append(readings, reading{p.itemStep(list, index), text})
	}
	if !isList {
		for _, step := range p.steps() {
			readings = append(readings, reading{step, text})
		}
	}
	return readings
}

func (p place) fieldReadings(text string) []reading {
	var readings []reading
	for _, step := range p.steps() {
		if name, ok := step.Field(); ok {
			if rest, found := CutName(text, name); found {
				readings = append(readings, reading{step, rest})
			}
		}
	}
	return readings
}

// itemStep names the item at an index as its owners do.
func (p place) itemStep(list []any, index int) Step {
	if p.t == nil {
		for _, step := range p.steps() {
			if step.Find(nil, list[index:index+1]) == 0 {
				return step
			}
		}
	}
	return Item(p.t, list[index], index)
}

// keyReadings finds the items that have these keys. The nameless key is a set's member.
func (p place) keyReadings(keys map[string]any, rest string) []reading {
	if member, isMember := keys[""]; isMember {
		return []reading{{Step(appendJSON([]byte("v:"), member)), rest}}
	}
	exact := keyStep(keys)
	if _, exists := p.child(exact); exists && Associative(p.t) {
		return []reading{{exact, rest}}
	}
	var readings []reading
	for _, step := range p.steps() {
		if step == exact {
			return []reading{{exact, rest}}
		}
		if hasKeys(nil, step.Keys(), keys) {
			readings = append(readings, reading{step, rest})
		}
	}
	if readings == nil {
		return []reading{{exact, rest}}
	}
	return readings
}

func keyStep(keys map[string]any) Step {
	text := []byte("k:{")
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		text = appendKey(text, name, keys[name])
	}
	return Step(append(text, '}'))
}
