package manifest

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubeapply/kubeapply/internal/yamlalias"
)

// A builder turns syntax trees into content, by the rules of kubectl's parser.
type builder struct {
	spent spent

	document
}

// document is the state of a builder within one document.
type document struct {
	linesBefore int
	secret      bool
	fields      fields
	warnings    []Warning
	// openAliases counts the aliases that are being followed.
	openAliases int
}

func (b *builder) build(root *yaml.Node, s source) (*parsed, *Error) {
	if err := b.spent.add(root, s); err != nil {
		return nil, err
	}
	b.document = document{linesBefore: s.line - 1, secret: s.secret || lacksKind(root) || maybeSecret(root), fields: b.fields[:0]}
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
	b.checkTag(node)
	switch node.Kind {
	case yaml.AliasNode:
		b.openAliases++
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

func (b *builder) leaveAlias() { b.openAliases-- }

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
	var ofSecret []bool
	if b.secret {
		ofSecret = entriesOfSecret(node)
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		if yamlalias.IsMergeKey(keyNode) {
			if err := b.merge(m, node, i, merged); err != nil {
				return err
			}
			continue
		}
		key, err := b.key(keyNode)
		if err != nil {
			return err
		}
		index := len(b.fields)
		value, err := b.field(key, keyNode.Line, valueNode, m.depth+1)
		if err != nil {
			return err
		}
		b.fields[index].ofSecret = ofSecret != nil && ofSecret[i/2]
		if !merged {
			b.checkEntry(m, node, i, key)
		}
		m.content[key] = value
	}
	return nil
}

// merge handles the "<<" at parent.Content[index].
func (b *builder) merge(m *mapping, parent *yaml.Node, index int, merged bool) *Error {
	incoming := mapping{content: map[string]any{}, key: m.key, depth: m.depth + 1}
	for _, source := range slices.Backward(yamlalias.MergeSources(parent.Content[index+1])) {
		if err := b.mergeFrom(&incoming, source); err != nil {
			return err
		}
	}
	if !merged {
		b.checkMerge(m, parent, index, incoming.content)
	}
	maps.Copy(m.content, incoming.content)
	return nil
}

func (b *builder) mergeFrom(m *mapping, source *yaml.Node) *Error {
	if yamlalias.Target(source).Kind != yaml.MappingNode {
		return b.refuse(source, `"<<" merges only a map or a list of maps; give it one, or quote the key`)
	}
	b.checkTag(source)
	if source.Kind == yaml.AliasNode {
		b.openAliases++
		defer b.leaveAlias()
	}
	return b.fill(m, yamlalias.Target(source), true)
}

func (b *builder) key(node *yaml.Node) (string, *Error) {
	b.checkTag(node)
	switch node.Kind {
	case yaml.AliasNode:
		b.openAliases++
		defer b.leaveAlias()
		return b.key(node.Alias)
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
