package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A builder turns syntax trees into content, by the rules of kubectl's parser.
type builder struct {
	// aliased is what aliases have added so far, over all documents.
	aliased struct{ values, bytes int }

	document
}

// document is the state of a builder within one document.
type document struct {
	linesBefore int
	secret      bool
	fields      fields
	warnings    []Warning
	// open holds the aliases that are being expanded, outermost first.
	open []*yaml.Node
	// visited and visitedInAlias count nodes.
	visited, visitedInAlias int
}

func (b *builder) build(root *yaml.Node, s source) (*parsed, *Error) {
	b.document = document{linesBefore: s.line - 1, secret: s.secret || maybeSecret(root), fields: b.fields[:0], visited: 1}
	value, err := b.field("", root.Line, root, 0)
	if err != nil {
		return nil, err
	}
	return &parsed{value: value, fields: slices.Clone(b.fields), warnings: b.warnings, secret: b.secret}, nil
}

// field builds the value of a map's key or a list's item, and notes its line.
func (b *builder) field(key string, line int, node *yaml.Node, depth int) (any, *Error) {
	index := len(b.fields)
	b.fields = append(b.fields, field{key: key, line: int32(b.linesBefore + line)})
	value, err := b.value(node, key, depth)
	if key == "fieldsV1" {
		b.fields = b.fields[:index+1] // half of a dump's lines, and no path leads into them
	}
	b.fields[index].size = int32(len(b.fields) - index)
	return value, err
}

func (b *builder) value(node *yaml.Node, key string, depth int) (any, *Error) {
	if err := b.visit(node, depth); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		defer b.leaveAlias()
		return b.value(node.Alias, key, depth)
	case yaml.MappingNode:
		m := mapping{content: make(map[string]any, len(node.Content)/2), key: key, depth: depth}
		return m.content, b.fill(&m, node, false)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err *Error
			if list[i], err = b.field("", item.Line, item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	value, err := resolve(node)
	if err == nil {
		value, err = asJSON(value)
	}
	if err != nil {
		return nil, b.refuse(node, err.Error())
	}
	b.checkScalar(node, value)
	return value, nil
}

// visit holds a node to the limits. If it is an alias, the caller must call leaveAlias.
func (b *builder) visit(node *yaml.Node, depth int) *Error {
	line := b.linesBefore + node.Line
	if b.visited++; len(b.open) > 0 {
		b.visitedInAlias++
		b.aliased.values++
		b.aliased.bytes += len(node.Value)
		line = b.linesBefore + b.open[0].Line
	}
	switch {
	case depth > maxDepth || len(b.open) > maxDepth:
		return tooDeep(line)
	case len(b.open) > 0 && (b.aliased.values > maxAliasValues || b.aliased.bytes > maxAliasBytes):
		return limitError(line, "aliases expand past the limit of %d values or %d MiB; write the values out, or read fewer files at once", maxAliasValues, maxAliasBytes>>20)
	case b.aliasesDominate():
		return limitError(line, "aliases expand past kubectl's limit on their share of a document, which is 99%% at most; write the values out")
	case node.Kind == yaml.AliasNode && slices.Contains(b.open, node):
		return b.refuse(node, "this alias is inside the value that it stands for; remove it")
	case node.Kind == yaml.AliasNode:
		b.open = append(b.open, node)
	case node.Style&yaml.TaggedStyle != 0:
		b.checkTag(node)
	}
	return nil
}

func (b *builder) leaveAlias() { b.open = b.open[:len(b.open)-1] }

// aliasesDominate is the rule by which kubectl refuses "excessive aliasing". The share that may
// come from aliases falls from 99% of 400,000 nodes to 10% of 4,000,000.
func (b *builder) aliasesDominate() bool {
	if b.visitedInAlias <= 100 || b.visited <= 1000 {
		return false
	}
	progress := min(max(float64(b.visited-400_000)/3_600_000, 0), 1)
	return float64(b.visitedInAlias)/float64(b.visited) > 0.99-0.89*progress
}

// A mapping is a map that is being built.
type mapping struct {
	content map[string]any
	key     string // that the map is the value of
	depth   int
	// written holds the line of each key that the map itself spells out. It is made at the first
	// clash of keys, which most maps never have.
	written map[string]int
	// joined is set once the map has turned out to be two objects.
	joined bool
}

// fill sets the keys of node in m, in order, so that the last one wins even if "<<" brought it.
func (b *builder) fill(m *mapping, node *yaml.Node, merged bool) *Error {
	for i := 0; i+1 < len(node.Content); i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		if isMergeKey(keyNode) {
			if err := b.merge(m, node, i, merged); err != nil {
				return err
			}
			continue
		}
		key, err := b.key(keyNode, m.depth)
		if err != nil {
			return err
		}
		value, err := b.field(key, keyNode.Line, valueNode, m.depth+1)
		if err != nil {
			return err
		}
		if !merged {
			b.checkEntry(m, node, i, key)
		}
		m.content[key] = value
	}
	return nil
}

func isMergeKey(node *yaml.Node) bool {
	return node.Value == "<<" && node.Kind == yaml.ScalarNode && (node.Tag == "!!merge" || node.Tag == "!")
}

// merge handles the "<<" at parent.Content[index].
func (b *builder) merge(m *mapping, parent *yaml.Node, index int, merged bool) *Error {
	sources := parent.Content[index+1 : index+2]
	if sources[0].Kind == yaml.SequenceNode {
		sources = sources[0].Content
	}
	incoming := mapping{content: map[string]any{}, key: m.key, depth: m.depth + 1}
	for _, source := range slices.Backward(sources) {
		if err := b.mergeFrom(&incoming, source); err != nil {
			return err
		}
	}
	if !merged {
		b.checkMerge(m, parent, index, incoming.content)
	}
	for key, value := range incoming.content {
		m.content[key] = value
	}
	return nil
}

func (b *builder) mergeFrom(m *mapping, source *yaml.Node) *Error {
	target := source
	if source.Kind == yaml.AliasNode {
		target = source.Alias
	}
	if target.Kind != yaml.MappingNode {
		return b.refuse(source, `"<<" merges only a map or a list of maps; give it one, or quote the key`)
	}
	if err := b.visit(source, m.depth); err != nil {
		return err
	}
	if source == target {
		return b.fill(m, source, true)
	}
	defer b.leaveAlias()
	return b.mergeFrom(m, target)
}

func (b *builder) key(node *yaml.Node, depth int) (string, *Error) {
	if err := b.visit(node, depth); err != nil {
		return "", err
	}
	switch node.Kind {
	case yaml.AliasNode:
		defer b.leaveAlias()
		return b.key(node.Alias, depth)
	case yaml.MappingNode:
		return "", b.refuse(node, "a map cannot be a key: "+unrenderedTemplate)
	case yaml.SequenceNode:
		return "", b.refuse(node, "a list cannot be a key; quote it")
	}
	key, err := keyOf(node)
	if err != nil {
		return "", b.refuse(node, err.Error())
	}
	b.checkKey(node, key)
	return key, nil
}

func keyOf(node *yaml.Node) (string, error) {
	// Most keys are words. Resolving one would allocate.
	if _, reserved := resolveWord(node.Value); !reserved && node.Style&yaml.TaggedStyle == 0 && node.Value[0] > '9' {
		return node.Value, nil
	}
	value, err := resolve(node)
	if err != nil {
		return "", err
	}
	return asKey(value)
}

func (b *builder) refuse(node *yaml.Node, problem string) *Error {
	return errorAt(b.linesBefore+node.Line, "%s", problem)
}

// maybeSecret reports whether any part of a document looks like a Secret, however broken.
func maybeSecret(node *yaml.Node) bool {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key, value := node.Content[i-1].Value, child
			if value.Kind == yaml.AliasNode {
				value = value.Alias
			}
			if key == "stringData" || strings.EqualFold(key, "kind") && strings.HasPrefix(strings.ToLower(value.Value), "secret") {
				return true
			}
		}
		if maybeSecret(child) {
			return true
		}
	}
	return false
}
