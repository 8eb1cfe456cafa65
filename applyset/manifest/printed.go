package manifest

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A printedParser is a fast path for YAML as programs print it, which is what large files are:
// block maps and lists with one space after each indicator, and no anchors, tags or flow style.
// It gives up, with nil, at anything else, and so never has to report an error.
type printedParser struct {
	*arena
	rest   []byte // the lines after this one
	text   []byte // what is left of this line, without its line break
	line   int
	column int // of text; -1 at the end of the document
}

// parsePrinted returns the nodes that the YAML library would, or nil. text ends in a line feed.
func parsePrinted(a *arena, text []byte) *yaml.Node {
	const largest = 1 << 20 // bounds the work that giving up wastes
	if len(text) > largest || !isOrdinary(text) {
		return nil
	}
	p := printedParser{arena: a, rest: text}
	if p.nextLine(); p.column == 0 && string(p.text) == "---" {
		p.nextLine()
	}
	if root := p.block(0); p.column < 0 {
		return root
	}
	return nil
}

// isOrdinary reports whether text is free of tabs, odd line breaks and what YAML forbids.
func isOrdinary(text []byte) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c >= ' ' && c < 0x7f || c == '\n' {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError || !strconv.IsPrint(r) {
			return false
		}
		i += size - 1
	}
	return true
}

// takeLine returns the next line without its line break.
func (p *printedParser) takeLine() []byte {
	end := bytes.IndexByte(p.rest, '\n')
	line := p.rest[:end]
	p.rest, p.line = p.rest[end+1:], p.line+1
	return line
}

// nextLine moves to the next line with content.
func (p *printedParser) nextLine() {
	for len(p.rest) > 0 {
		line := p.takeLine()
		if p.column = indentOf(line); p.column < len(line) && line[p.column] != '#' {
			p.text = bytes.TrimRight(line[p.column:], " ")
			return
		}
	}
	p.text, p.column = nil, -1
}

func (p *printedParser) block(depth int) *yaml.Node {
	if depth > maxDepth || p.column < 0 {
		return nil
	}
	indent, node, entry := p.column, p.node(yaml.MappingNode, p.line), p.pair
	isList := startsItem(p.text)
	if isList {
		node.Kind, entry = yaml.SequenceNode, p.item
	}
	for p.column == indent && startsItem(p.text) == isList {
		if !entry(node, depth) {
			return nil
		}
	}
	if p.column > indent {
		return nil
	}
	return node
}

func (p *printedParser) item(list *yaml.Node, depth int) bool {
	if len(p.text) < 3 || p.text[2] == ' ' {
		return false
	}
	indent := p.column
	p.text, p.column = p.text[2:], indent+2
	var value *yaml.Node
	if startsItem(p.text) || endOfKey(p.text) > 0 {
		value = p.block(depth + 1)
	} else {
		value = p.scalar(indent)
	}
	list.Content = append(list.Content, value)
	return value != nil
}

func (p *printedParser) pair(m *yaml.Node, depth int) bool {
	const longestKey = 1000 // YAML allows 1024 characters
	end, indent := endOfKey(p.text), p.column
	if end <= 0 || end > longestKey || p.text[end-1] == ' ' || string(p.text[:end]) == "<<" ||
		bytes.HasPrefix(p.text, []byte("...")) || bytes.HasPrefix(p.text, []byte("---")) {
		return false
	}
	key := p.flowScalar(p.text[:end], p.line)
	var value *yaml.Node
	if end+1 < len(p.text) {
		p.text = p.text[end+2:]
		value = p.scalar(indent)
	} else if line := p.line; p.nextBelow(indent) {
		value = p.block(depth + 1)
	} else {
		value = p.node(yaml.ScalarNode, line)
	}
	m.Content = append(m.Content, key, value)
	return key != nil && value != nil
}

// nextBelow moves to the next line, and reports whether that is the value of a key at indent.
func (p *printedParser) nextBelow(indent int) bool {
	p.nextLine()
	return p.column > indent || p.column == indent && startsItem(p.text)
}

// endOfKey returns the place of the first colon that ends a key, or -1.
func endOfKey(text []byte) int {
	from := 0
	if text[0] == '"' || text[0] == '\'' {
		from = 1 + bytes.IndexByte(text[1:], text[0])
		if from == 0 {
			return -1
		}
	}
	for i := from; i < len(text); i++ {
		if text[i] == ':' && (i+1 == len(text) || text[i+1] == ' ') {
			return i
		}
	}
	return -1
}

// scalar parses a value that starts on this line, in a map or list at indent.
func (p *printedParser) scalar(indent int) (node *yaml.Node) {
	switch line := p.line; string(p.text) {
	case "{}":
		node = p.node(yaml.MappingNode, line)
	case "[]":
		node = p.node(yaml.SequenceNode, line)
	case "|", "|-":
		node = p.literal(indent)
	default:
		node = p.flowScalar(p.unfolded(indent), line)
	}
	p.nextLine()
	return node
}

// unfolded joins this line and those that continue it.
func (p *printedParser) unfolded(indent int) []byte {
	text := p.text[:len(p.text):len(p.text)]
	for own := indentOf(p.rest); own > indent && p.rest[own] != '\n'; own = indentOf(p.rest) {
		text = append(append(text, ' '), bytes.Trim(p.takeLine(), " ")...)
	}
	return text
}

func (p *printedParser) literal(indent int) *yaml.Node {
	node := p.node(yaml.ScalarNode, p.line)
	own := indentOf(p.rest)
	if own <= indent || p.rest[own] == '\n' {
		return nil
	}
	var text strings.Builder
	for len(p.rest) > 0 {
		if spaces := indentOf(p.rest); spaces < own && p.rest[spaces] != '\n' {
			break
		}
		line := p.takeLine()
		text.Write(line[min(own, len(line)):])
		text.WriteByte('\n')
	}
	size := len(strings.TrimRight(text.String(), "\n"))
	if string(p.text) == "|" {
		size++
	}
	node.Style, node.Value = yaml.LiteralStyle, text.String()[:size]
	return node
}

// flowScalar parses text if it is exactly one plain or quoted scalar.
func (p *printedParser) flowScalar(text []byte, line int) *yaml.Node {
	node := p.node(yaml.ScalarNode, line)
	var ok bool
	switch quote := text[0]; {
	case quote != '"' && quote != '\'':
		node.Value, ok = p.intern(text), isPlain(text)
	case len(text) < 2 || text[len(text)-1] != quote:
	case quote == '"':
		node.Style = yaml.DoubleQuotedStyle
		node.Value, ok = unescape(p.intern(text))
	default:
		inside := p.intern(text[1 : len(text)-1])
		node.Style, node.Value = yaml.SingleQuotedStyle, strings.ReplaceAll(inside, "''", "'")
		ok = strings.Count(inside, "'") == 2*strings.Count(inside, "''")
	}
	if !ok {
		return nil
	}
	return node
}

func isPlain(text []byte) bool {
	return strings.IndexByte(" ?:,[]{}#&*!|>%@`", text[0]) < 0 && !startsItem(text) && endOfKey(text) < 0 && !bytes.Contains(text, []byte(" #"))
}

// unescape unquotes a string whose escapes mean the same in YAML and in Go.
func unescape(quoted string) (string, bool) {
	for i := 0; i < len(quoted)-1; i++ {
		if quoted[i] == '\\' {
			if i++; strings.IndexByte(`"\ntr`, quoted[i]) < 0 {
				return "", false
			}
		}
	}
	text, err := strconv.Unquote(quoted)
	return text, err == nil
}
