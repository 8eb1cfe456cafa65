// Package jsonpointer reads and writes the paths of RFC 6901, with which Flux and Argo CD name the
// fields that they ignore.
package jsonpointer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Pointer is the keys and indices that lead to a value, without escapes.
type Pointer []string

// Parse reads a form such as /metadata/annotations/example.com~1team.
func Parse(text string) (Pointer, error) {
	rest, rooted := strings.CutPrefix(text, "/")
	if !rooted {
		return nil, fmt.Errorf("the JSON pointer %q must start with a slash, as /spec/replicas does", text)
	}
	pointer := strings.Split(rest, "/")
	for i, token := range pointer {
		pointer[i] = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
	}
	return pointer, nil
}

// Escape spells one key.
func Escape(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

func (p Pointer) String() string {
	var text strings.Builder
	for _, token := range p {
		text.WriteString("/" + Escape(token))
	}
	return text.String()
}

// Of returns the pointer to a field of content, whose type is t. It fails where content lacks a list's
// item on the way.
func Of(t *schema.Type, content any, path fieldset.Path) (pointer Pointer, ok bool) {
	for _, step := range path {
		token, named := step.Field()
		if !named {
			list, _ := content.([]any)
			index := step.Find(t, list)
			if index < 0 {
				return nil, false
			}
			token = strconv.Itoa(index)
		}
		pointer = append(pointer, token)
		content, _ = step.Value(t, content)
		t = step.Type(t)
	}
	return pointer, true
}

// Path returns the field that p leads to in content, whose type is t.
func (p Pointer) Path(t *schema.Type, content any) (path fieldset.Path, found bool) {
	for _, token := range p {
		step := fieldset.Field(token)
		if list, isList := content.([]any); isList {
			if index, ok := indexIn(list, token); ok {
				step = fieldset.Item(t, list[index], index)
			}
		}
		if content, found = (Pointer{token}).Get(content); !found {
			return nil, false
		}
		path, t = append(path, step), step.Type(t)
	}
	return path, true
}

// Get returns the value that p leads to. It shares memory with content.
func (p Pointer) Get(content any) (value any, found bool) {
	for _, token := range p {
		switch parent := content.(type) {
		case map[string]any:
			content, found = parent[token]
		case []any:
			var index int
			if index, found = indexIn(parent, token); found {
				content = parent[index]
			}
		default:
			found = false
		}
		if !found {
			return nil, false
		}
	}
	return content, true
}

// Set puts a value under a key of a map that is there, or in the place of a list's item.
func (p Pointer) Set(content map[string]any, value any) (done bool) {
	switch parent, last := p.parentIn(content); parent := parent.(type) {
	case map[string]any:
		parent[last], done = value, true
	case []any:
		var index int
		if index, done = indexIn(parent, last); done {
			parent[index] = value
		}
	}
	return done
}

// Remove deletes the value that p leads to, if there is one. A list's later items move up.
func (p Pointer) Remove(content map[string]any) (found bool) {
	switch parent, last := p.parentIn(content); parent := parent.(type) {
	case map[string]any:
		_, found = parent[last]
		delete(parent, last)
	case []any:
		index, ok := indexIn(parent, last)
		found = ok && p[:len(p)-1].Set(content, slices.Delete(parent, index, index+1))
	}
	return found
}

func (p Pointer) parentIn(content map[string]any) (parent any, last string) {
	if len(p) == 0 {
		return nil, ""
	}
	parent, _ = p[:len(p)-1].Get(content)
	return parent, p[len(p)-1]
}

// indexIn counts a negative index from the end, as the JSON patch library of both tools does.
func indexIn(list []any, token string) (int, bool) {
	index, err := strconv.Atoi(token)
	if index < 0 {
		index += len(list)
	}
	return index, err == nil && 0 <= index && index < len(list)
}
