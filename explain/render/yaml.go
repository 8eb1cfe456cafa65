package render

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// asYAML writes normal content as kubectl does: with sorted keys, and a text of several lines as a block.
func asYAML(content any) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	_ = encoder.Encode(quoteUnsafe(content, false)) // normal content always encodes
	_ = encoder.Close()
	return text.String()
}

// quoted is a string that stays on one line.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// runnerCommand matches a line that a CI runner obeys, however far it is indented.
var runnerCommand = regexp.MustCompile(`(?m)^\s*::[a-zA-Z-]+( .*)?::`)

// quoteUnsafe keeps a line break from starting a line where it is in a name, or before a runner's command.
func quoteUnsafe(value any, isName bool) any {
	switch value := value.(type) {
	case map[string]any:
		safe := make(map[any]any, len(value))
		for key, field := range value {
			safe[quoteUnsafe(key, true)] = quoteUnsafe(field, key == "name")
		}
		return safe
	case []any:
		safe := make([]any, len(value))
		for i, item := range value {
			safe[i] = quoteUnsafe(item, false)
		}
		return safe
	case string:
		if isName && strings.Contains(value, "\n") || strings.Contains(value, "::") && runnerCommand.MatchString(value) {
			return quoted(value)
		}
	}
	return value
}
