package manifest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"
	kubectlyaml "sigs.k8s.io/yaml/goyaml.v2"
)

// parsed is a document as content.
type parsed struct {
	value  any
	fields fields
	// itemFields stands in for the items' part of fields in a list that was parsed in parts.
	itemFields []fields
	warnings   []Warning
	secret     bool
}

// A syntaxTree is a document as a parser gives it, or the reason why there is none.
type syntaxTree struct {
	root *yaml.Node
	// unread is set if more follows the document's end.
	unread *Warning
	err    *Error
}

func (c *collector) parse(s source) (*parsed, *Error) {
	var tree syntaxTree
	if s.ahead != nil {
		tree = <-s.ahead
	} else {
		tree = parseSyntax(s)
	}
	if tree.err != nil {
		return nil, tree.err
	}
	document, err := c.builder.build(tree.root, s)
	if err == nil && tree.unread != nil {
		document.warnings = append(document.warnings, *tree.unread)
	}
	return document, err
}

func parseSyntax(s source) (tree syntaxTree) {
	if tree.err = checkSize("document", s.text, s.line, maxDocumentBytes, maxDocumentMarks); tree.err != nil {
		return tree
	}
	if s.json {
		tree.root, tree.err = parseJSON(s.text, s.line)
		return tree
	}
	s.text = withLineFeeds(s.text)
	tree.root, tree.unread, tree.err = parseYAML(s)
	if tree.err != nil && s.notJSON != nil && looksLikeJSON(s.text) {
		tree.err = s.notJSON
	}
	return tree
}

// withLineFeeds ends every line of text as kubectl's line reader does.
func withLineFeeds(text []byte) []byte {
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	return text
}

func looksLikeJSON(text []byte) bool {
	inside, braced := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	inside = bytes.TrimSpace(inside)
	return braced && len(inside) > 0 && (inside[0] == '"' || inside[0] == '/')
}

// parseYAML returns the first YAML document of s, which is all that kubectl reads of it, and a
// warning if there is more.
//
// kubectl's parser, go-yaml v2, keeps no positions, so the nodes come from go-yaml v3. The two differ
// over tabs and comments; there, and on every error, kubectl's has the last word.
func parseYAML(s source) (root *yaml.Node, unread *Warning, failure *Error) {
	decoder := yaml.NewDecoder(bytes.NewReader(s.text))
	var document, next yaml.Node
	err := decoder.Decode(&document)
	refused := err != nil && !errors.Is(err, io.EOF)
	if refused || bytes.IndexByte(s.text, '\t') >= 0 {
		if verdict := kubectlyaml.Unmarshal(s.text, new(anyDocument)); verdict != nil {
			return nil, nil, syntaxError(s, verdict)
		}
	}
	switch {
	case refused:
		return parseWithoutLines(s, err)
	case len(document.Content) == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Line: 1}, nil, nil
	}
	root = document.Content[0]
	restoreBareTags(root, s.text)
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		unread = unreadWarning(s, next.Line, err)
	}
	return root, unread, nil
}

// parseWithoutLines is for a document that go-yaml v2 accepts and v3 does not,
// because that looks further ahead and finds a fault after the document's end. Every field of the
// result is on the document's first line.
func parseWithoutLines(s source, refusal error) (*yaml.Node, *Warning, *Error) {
	if bytes.IndexByte(s.text, '&') >= 0 && bytes.IndexByte(s.text, '*') >= 0 {
		err := syntaxError(s, refusal)
		err.limit = true
		err.Problem += "; kubectl would read only what comes before the fault, and here that is not tried, since aliases could pass their limit"
		return nil, nil, err
	}
	text, err := sigsyaml.YAMLToJSON(s.text)
	if err != nil {
		return nil, nil, syntaxError(s, refusal)
	}
	root, failure := parseJSON(text, s.line)
	return root, unreadWarning(s, 0, refusal), failure
}

// anyDocument lets a parser check the syntax without building a value.
type anyDocument struct{}

func (*anyDocument) UnmarshalYAML(func(any) error) error { return nil }

// endMarker returns where the first line of text that is "..." starts, or -1.
func endMarker(text []byte) int {
	at := 0
	for line := range bytes.Lines(text) {
		if after, ok := bytes.CutPrefix(line, []byte("...")); ok && len(after) > 0 && isJSONSpace(after[0]) {
			return at
		}
		at += len(line)
	}
	return -1
}

// lineStart returns where a line of text starts, counting from 1.
func lineStart(text []byte, number int) int {
	at := 0
	for ; number > 1 && at < len(text); number-- {
		at += len(firstLine(text[at:]))
	}
	return at
}

// unreadWarning is for text after a document's end: the document at line, or what gave err.
func unreadWarning(s source, line int, err error) *Warning {
	if err != nil {
		line = parserLine(err)
	}
	message := `the document ends before this, and the rest up to the next "---" is not read; ` +
		`put "---" between documents, and indent all top-level keys alike`
	if end := endMarker(s.text); end >= 0 {
		line = 1 + countLines(s.text[:end])
		message = `what follows this "..." up to the next "---" is not read; write "---" in its place`
	} else if bytes.IndexByte(s.text, '\r') >= 0 {
		message = `only the first document is read, because lines end in a bare carriage return; save the file with LF or CRLF line ends`
	}
	return &Warning{Position{Line: s.line + max(line, 1) - 1}, message}
}

// restoreBareTags puts back each "!" that stands alone before a scalar. kubectl takes it for a
// tag, which makes the scalar a string, and the nodes have no trace of it.
func restoreBareTags(root *yaml.Node, text []byte) {
	if bytes.IndexByte(text, '!') < 0 {
		return
	}
	at := cursor{rest: bytes.TrimPrefix(text, []byte(byteOrderMark)), line: 1, column: 1}
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 {
			written := at.seek(node.Line, node.Column)
			if node.Anchor != "" {
				written = bytes.TrimLeft(bytes.TrimPrefix(written, []byte("&"+node.Anchor)), " \t")
			}
			if bytes.HasPrefix(written, []byte("!")) {
				node.Tag, node.Style = "!", node.Style|yaml.TaggedStyle
			}
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	visit(root)
}

// A cursor moves forward through text, counting lines and columns as a YAML parser does.
type cursor struct {
	rest         []byte
	line, column int
}

func (c *cursor) seek(line, column int) []byte {
	for len(c.rest) > 0 && (c.line < line || c.line == line && c.column < column) {
		r, size := utf8.DecodeRune(c.rest)
		c.rest, c.column = c.rest[size:], c.column+1
		if strings.ContainsRune("\n\r\u0085\u2028\u2029", r) && (r != '\r' || !bytes.HasPrefix(c.rest, []byte("\n"))) {
			c.line, c.column = c.line+1, 1
		}
	}
	return c.rest
}
