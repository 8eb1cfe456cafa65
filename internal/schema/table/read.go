// Package table is the text form in which a release's kinds and types are embedded.
//
// A table is lines of words. It is read where it lies, a type at a time, so that the first look-up
// costs little:
//
//	release 1.34 server v1.34.3
//	kind apps/v1 Deployment deployments apps.v1.Deployment namespaced short=deploy sub=scale,status categories=all priority=17800
//	type core.v1.PodSpec struct
//		containers []core.v1.Container keys=name required patch=merge by=name
//		nodeSelector {}string atomic omitempty
//
// A field's type is a shape ("integer:int32" with a format), a type's name, or either after "[]"
// for a list or "{}" for a map. Topology is written where it is not that of the type: atomic for a
// list, granular for a map. A default is JSON and ends the line.
package table

import (
	"strconv"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Header says where a table came from.
type Header struct {
	Release string // as in "1.34"
	// Verified says that a real server of version Source gave it, and not k8s.io/api at that version.
	Verified bool
	Source   string
}

// Table is one release. It is safe for concurrent use.
type Table struct {
	Header
	Resources []schema.Resource

	blocks map[string]string // each type's lines, after its name

	mu    sync.Mutex
	types map[string]*schema.Type // by the way that a field spells it
}

// Read indexes text that [Write] made.
func Read(text string) *Table {
	head, rest, _ := strings.Cut(text, "\ntype ")
	t := &Table{blocks: make(map[string]string, len(text)/200), types: map[string]*schema.Type{}}
	for line := range strings.Lines(head) {
		switch words := strings.Fields(line); {
		case len(words) == 4 && words[0] == "release":
			t.Header = Header{Release: words[1], Verified: words[2] == "server", Source: words[3]}
		case len(words) >= 5 && words[0] == "kind":
			t.Resources = append(t.Resources, readResource(words[1:]))
		}
	}
	for block := range strings.SplitSeq(rest, "\ntype ") {
		name, lines, _ := strings.Cut(block, " ")
		t.blocks[name] = lines
	}
	return t
}

func readResource(words []string) schema.Resource {
	r := schema.Resource{
		GVK:      runtimeschema.FromAPIVersionAndKind(words[0], words[1]),
		Singular: strings.ToLower(words[1]),
		Plural:   words[2],
		TypeName: words[3],
	}
	for _, word := range words[4:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "namespaced":
			r.Namespaced = true
		case "short":
			r.ShortNames = strings.Split(value, ",")
		case "sub":
			r.Subresources = strings.Split(value, ",")
		case "categories":
			r.Categories = strings.Split(value, ",")
		case "verbs":
			r.Verbs = strings.Split(value, ",")
		case "priority":
			r.Priority, _ = strconv.Atoi(value) // Write has read back all that it wrote
		}
	}
	return r
}

// Type returns the named type with all that it reaches, or nil if the release has none.
func (t *Table) Type(name string) *schema.Type {
	if _, found := t.blocks[name]; !found {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.shared(name)
}

// shared returns the one type that every field spelled so has.
func (t *Table) shared(spelling string) *schema.Type {
	typ := t.types[spelling]
	if typ == nil {
		typ = &schema.Type{}
		t.types[spelling] = typ
		t.fill(typ, spelling)
	}
	return typ
}

func (t *Table) fill(typ *schema.Type, spelling string) {
	if elem, found := strings.CutPrefix(spelling, "[]"); found {
		typ.Shape, typ.Topology, typ.Elem = schema.List, schema.Atomic, t.shared(elem)
	} else if elem, found := strings.CutPrefix(spelling, "{}"); found {
		typ.Shape, typ.Elem = schema.Map, t.shared(elem)
	} else if block, found := t.blocks[spelling]; found {
		typ.Name = spelling
		t.fillNamed(typ, block)
	} else {
		var shape string
		shape, typ.Format, _ = strings.Cut(spelling, ":")
		typ.Shape, _ = schema.ParseShape(shape)
	}
}

func (t *Table) fillNamed(typ *schema.Type, block string) {
	head, lines, _ := strings.Cut(strings.TrimSuffix(block, "\n"), "\n")
	shape, words, _ := strings.Cut(head, " ")
	t.fill(typ, shape)
	for word := range strings.FieldsSeq(words) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "open":
			typ.Open = true
		case "variant":
			typ.Variant = t.shared(value)
		default:
			setTopology(typ, key, value)
		}
	}
	if typ.Shape != schema.Struct {
		return
	}
	fields := make([]schema.Field, strings.Count(lines, "\t"))
	typ.Fields = make(map[string]*schema.Field, len(fields))
	for i := range fields {
		var line string
		line, lines, _ = strings.Cut(lines, "\n")
		t.readField(&fields[i], line[1:])
		typ.Fields[fields[i].Name] = &fields[i]
	}
}

func (t *Table) readField(field *schema.Field, line string) {
	line, text, hasDefault := strings.Cut(line, " default=")
	if hasDefault {
		field.Default = readDefault(text)
	}
	field.Name, line, _ = strings.Cut(line, " ")
	spelling, line, _ := strings.Cut(line, " ")
	field.Type = t.shared(spelling)
	for word := range strings.FieldsSeq(line) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "required":
			field.Required = true
		case "pointer":
			field.Pointer = true
		case "omitempty":
			field.OmitEmpty = true
		case "omitzero":
			field.OmitZero = true
		case "patch":
			field.PatchStrategy = value
		case "by":
			field.PatchMergeKey = value
		default:
			own := *field.Type
			setTopology(&own, key, value)
			field.Type = &own
		}
	}
}

func setTopology(typ *schema.Type, key, value string) {
	switch key {
	case "granular":
		typ.Topology = schema.Granular
	case "atomic":
		typ.Topology = schema.Atomic
	case "set":
		typ.Topology = schema.Set
	case "keys":
		typ.Topology, typ.Keys = schema.Keyed, strings.Split(value, ",")
	}
}

// readDefault spares the JSON decoder the two values that nearly all defaults are.
func readDefault(text string) any {
	switch text {
	case `""`:
		return ""
	case "{}":
		return map[string]any{}
	}
	value, _ := object.ParseJSON([]byte(text)) // Write has read back all that it wrote
	return value
}
