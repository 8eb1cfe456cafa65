package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kubeapply/kubeapply/internal/yamlalias"
)

// jsonNumberTag marks a node as a JSON number, which YAML's rules for numbers do not apply to.
const jsonNumberTag = "JSON number"

// measureJSON returns the size of the JSON value that s starts with.
func measureJSON(s source) (int, *Error) {
	if c := s.text[0]; c != '{' && c != '[' && c != '"' {
		// A number or a word needs nothing between itself and the next value, so only a decoder finds its end.
		var scalar json.RawMessage
		if json.NewDecoder(bytes.NewReader(s.text[:min(len(s.text), kubectlBuffer)])).Decode(&scalar) == nil {
			return len(scalar), nil
		}
	}
	size := endOfJSON(s.text, 0)
	if json.Valid(s.text[:size]) {
		return size, nil
	}
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(s.text[:size], new(struct{})), &syntax) {
		return 0, errorAt(s.line, "this is not valid JSON")
	}
	at := max(int(syntax.Offset)-1, 0)
	line, problem := s.line+countLines(s.text[:at]), syntax.Error()
	switch {
	case strings.Contains(problem, "max depth"):
		return 0, tooDeep(line)
	case strings.Contains(problem, "unexpected end"):
		return 0, errorAt(line, "the JSON that starts on line %d is cut short; close its quotes and brackets", s.line)
	case s.text[at] == '/' || s.text[at] == '#':
		return 0, errorAt(line, "JSON has no comments; remove this one")
	case bytes.HasPrefix(s.text, []byte("---")):
		return 0, errorAt(line, `after two JSON values the rest of a file must be JSON too; remove the "---", or put one between all documents`)
	}
	// The decoder's own message quotes a character, which may be a Secret's.
	column := at - bytes.LastIndexByte(s.text[:at], '\n')
	return 0, errorAt(line, "this is not valid JSON at column %d; check the commas, quotes and brackets before it", column)
}

// endOfJSON returns where the value at text[at] ends if it is valid JSON, and some later place if not.
func endOfJSON(text []byte, at int) int {
	switch text[at] {
	case '"':
		return endOfJSONString(text, at)
	case '{', '[':
	default:
		if size := bytes.IndexAny(text[at+1:], " \t\r\n,]}[{\""); size >= 0 {
			return at + 1 + size
		}
		return len(text)
	}
	for depth := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = endOfJSONString(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}

func endOfJSONString(text []byte, at int) int {
	for at++; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(text)
}

func isJSONSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func leadingJSONSpace(text []byte) int { return len(text) - len(bytes.TrimLeft(text, " \n\t\r")) }

// skipJSONSeparators skips commas and colons too, which say nothing new in valid JSON.
func skipJSONSeparators(text []byte, at int) int {
	for at < len(text) && (isJSONSpace(text[at]) || text[at] == ',' || text[at] == ':') {
		at++
	}
	return at
}

// parseJSON turns valid JSON, which starts on a line of its file, into the same nodes as YAML.
// encoding/json would keep neither lines nor repeated keys.
func parseJSON(text []byte, line int) (*yaml.Node, *Error) {
	walker := jsonWalker{text: text, line: 1}
	root, ok := walker.value(0)
	if !ok {
		return nil, tooDeep(line + walker.line - 1)
	}
	return root, nil
}

type jsonWalker struct {
	text     []byte
	at, line int
}

func (w *jsonWalker) value(depth int) (*yaml.Node, bool) {
	if c := w.text[w.at]; c != '{' && c != '[' {
		return w.scalar(), true
	}
	if depth > yamlalias.MaxDepth {
		return nil, false
	}
	node := &yaml.Node{Kind: yaml.SequenceNode, Line: w.line}
	if w.text[w.at] == '{' {
		node.Kind = yaml.MappingNode
	}
	for w.advance(w.at + 1); w.text[w.at] != '}' && w.text[w.at] != ']'; {
		child, ok := w.value(depth + 1)
		if !ok {
			return nil, false
		}
		node.Content = append(node.Content, child)
	}
	w.advance(w.at + 1)
	return node, true
}

func (w *jsonWalker) scalar() *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: w.line}
	end := endOfJSON(w.text, w.at)
	switch token := w.text[w.at:end]; token[0] {
	case '"':
		node.Style = yaml.DoubleQuotedStyle
		if bytes.IndexByte(token, '\\') < 0 && utf8.Valid(token) {
			node.Value = string(token[1 : len(token)-1])
		} else {
			_ = json.Unmarshal(token, &node.Value) // cannot fail: the text is valid
		}
	case 't', 'f', 'n':
		node.Value = string(token)
	default:
		node.Tag, node.Value = jsonNumberTag, string(token)
	}
	w.advance(end)
	return node
}

// advance moves to the first token from end on.
func (w *jsonWalker) advance(end int) {
	w.at = skipJSONSeparators(w.text, end)
	w.line += countLines(w.text[end:w.at])
}
