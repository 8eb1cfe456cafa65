package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/yamlalias"
)

// This file holds the checks for what kubectl reads without complaint, but not as it was meant.

// warn notes a mistake where it is written, and not again for each alias of it.
func (b *builder) warn(line int, format string, args ...any) {
	if b.openAliases == 0 && len(b.warnings) <= maxWarnings {
		b.warnings = append(b.warnings, Warning{Position{Line: b.linesBefore + line}, fmt.Sprintf(format, args...)})
	}
}

func quoted(key string) string { return `"` + printable(key) + `"` }

func (b *builder) checkTag(node *yaml.Node) {
	if node.Style&yaml.TaggedStyle != 0 && !isStandardTag(node.Tag) {
		b.warn(node.Line, `%s starts with "!", so it is read as a YAML tag and dropped; quote the value if it is part of it`, b.shown(node.Tag))
	}
}

func (b *builder) checkScalar(node *yaml.Node, value any) {
	if node.Style != 0 {
		return
	}
	switch value.(type) {
	case nil:
		if node.Anchor != "" && node.Value == "" {
			b.warn(node.Line, `%s starts with "&", so it is read as a YAML anchor and the value is null; quote it`, b.shown("&"+node.Anchor))
		}
	case float64:
		if strings.Trim(node.Value, "+-_0123456789") == "" {
			b.warn(node.Line, "the integer %s does not fit in 64 bits and is rounded; quote it", b.shown(node.Value))
		}
	case string:
		if isTypographicallyQuoted(node.Value) {
			b.warn(node.Line, "the typographic quotes around this value become part of it; type straight quotes")
		}
	}
}

func isTypographicallyQuoted(text string) bool {
	return strings.HasPrefix(text, "“") && strings.HasSuffix(text, "”") || strings.HasPrefix(text, "‘") && strings.HasSuffix(text, "’")
}

func (b *builder) checkKey(node *yaml.Node, key string) {
	first, _ := utf8.DecodeRuneInString(key)
	switch {
	case node.Style != 0:
	case key != node.Value:
		b.warn(node.Line, "the key %s is read as %s; quote it", b.shown(node.Value), quoted(b.shown(key)))
	case first >= utf8.RuneSelf && (unicode.IsSpace(first) || unicode.Is(unicode.Cf, first)):
		b.warn(node.Line, "the invisible character %U is read as part of a key, not as indentation; remove it, or type a space", first)
	}
}

// checkEntry looks at the key at parent.Content[index] and its value, before they are set in m.
func (b *builder) checkEntry(m *mapping, parent *yaml.Node, index int, key string) {
	keyNode := parent.Content[index]
	if _, clashes := m.content[key]; clashes {
		if first, found := m.writtenBefore(parent, index)[key]; found {
			b.warnOfDuplicate(m, key, b.shownKey(key, m.content[key]), first, keyNode.Line)
		}
	}
	if m.written != nil {
		m.written[key] = keyNode.Line
	}
	value := parent.Content[index+1]
	if value.Kind != yaml.ScalarNode || value.Value != "" || value.Style != 0 || value.Anchor != "" {
		return
	}
	comment := keyNode.LineComment + value.LineComment
	switch {
	case len(comment) > 1 && comment[1] != ' ' && comment[1] != '#':
		b.warn(keyNode.Line, `what follows %s starts with "#", so it is read as a comment and the value is null; quote it`, b.shownKey(key, nil))
	case m.holdsStrings() && parent.Style&yaml.FlowStyle != 0:
		b.warn(keyNode.Line, `%s is read as a key with no value; inside braces, put a space after each colon, and quote a value that has a comma`, b.shownKey(key, nil))
	case m.holdsStrings():
		b.warn(keyNode.Line, `%s has no value, which is null and not an empty string; write "" or null to say which is meant`, b.shownKey(key, nil))
	}
}

// holdsStrings reports whether m is where an object keeps a map of strings.
func (m *mapping) holdsStrings() bool {
	switch m.key {
	case "labels", "annotations":
		return m.depth == 2
	case "data", "stringData":
		return m.depth == 1
	}
	return false
}

func (b *builder) warnOfDuplicate(m *mapping, key, shown string, first, line int) {
	first += b.linesBefore
	isObject := m.key == "" && m.content["kind"] != nil && m.content["metadata"] != nil
	switch {
	case m.joined:
	case isObject && (key == "apiVersion" || key == "kind"):
		m.joined = true
		b.warn(line, `a second object seems to start here: %q is a duplicate key, so %s is overwritten by what follows; put %s`,
			key, printable(object.Name(m.content)), separatorFor(m.depth))
	case m.key == "" && m.depth > 0:
		b.warn(line, `duplicate key %s: the value on line %d is lost; remove one, or start a new list item with "-"`, shown, first)
	default:
		b.warn(line, "duplicate key %s: the value on line %d is lost; remove one, or join them", shown, first)
	}
}

func separatorFor(depth int) string {
	if depth > 0 {
		return `a "-" before it`
	}
	return `a line "---" before it`
}

// writtenBefore returns the lines of the keys that parent spells out before index.
func (m *mapping) writtenBefore(parent *yaml.Node, index int) map[string]int {
	if m.written == nil {
		m.written = map[string]int{}
		for i := 0; i < index; i += 2 {
			if node := parent.Content[i]; node.Kind == yaml.ScalarNode && !yamlalias.IsMergeKey(node) {
				key, _ := keyOf(node) // it was read without error before
				m.written[key] = node.Line
			}
		}
	}
	return m.written
}

// checkMerge looks at what the "<<" at parent.Content[index] is about to set in m.
func (b *builder) checkMerge(m *mapping, parent *yaml.Node, index int, incoming map[string]any) {
	written := m.writtenBefore(parent, index)
	for _, key := range slices.Sorted(maps.Keys(incoming)) {
		if line, found := written[key]; found && !object.Equal(m.content[key], incoming[key]) {
			b.warn(line, `the value of %s is lost to the "<<" on line %d, which overrides the keys before it; move the key below the "<<"`,
				b.shownKey(key, m.content[key]), b.linesBefore+parent.Content[index].Line)
		}
	}
}
