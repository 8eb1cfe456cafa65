package manifest

import (
	"bytes"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Half of a dump is the blocks under "fieldsV1:" in managedFields. They name fields and hold no
// values, so objects of one shape have the same ones, and each is parsed only once.

const (
	fieldSetKey = "fieldsV1"
	// maxFieldSetBytes bounds the text of the blocks that are remembered at one time.
	maxFieldSetBytes = 1 << 20
)

// fieldSets holds the syntax tree of each block that it has seen, by its text. The trees are shared
// between documents, and never changed. It is safe for concurrent use.
type fieldSets struct {
	mutex sync.Mutex
	trees map[string]*yaml.Node
	size  int
}

// parseDocument returns what parseYAML would, or nil if s must be parsed as it is. It blanks out
// the blocks, parses the rest, and puts the blocks' trees in their places.
func (f *fieldSets) parseDocument(s source) *yaml.Node {
	var rest []byte
	blocks := map[int]*yaml.Node{} // by the line of their key
	for text, line := s.text, 1; ; {
		before, after, found := bytes.Cut(text, []byte(" "+fieldSetKey+":\n"))
		if !found {
			rest = append(rest, text...)
			break
		}
		column := len(before) - bytes.LastIndexByte(before, '\n')
		block := indentedLines(after, column)
		line += countLines(before)
		if blocks[line] = f.parseBlock(block); blocks[line] == nil {
			return nil
		}
		rest = append(rest, text[:len(text)-len(after)]...)
		rest = append(rest, bytes.Repeat([]byte{'\n'}, countLines(block))...)
		text, line = after[len(block):], line+1+countLines(block)
	}
	s.text = rest
	root, unread, err := parseYAML(s)
	if err != nil || unread != nil {
		return nil
	}
	// A block is left over if its key was none, as inside a text of several lines.
	if putBack(root, blocks); len(blocks) > 0 {
		return nil
	}
	return root
}

// indentedLines returns the lines at the start of text that are indented past column.
func indentedLines(text []byte, column int) []byte {
	size := 0
	for indentOf(text[size:]) > column {
		size += len(firstLine(text[size:]))
	}
	return text[:size]
}

// putBack deletes from blocks those that it finds a place for.
func putBack(node *yaml.Node, blocks map[int]*yaml.Node) {
	if node.Style&yaml.FlowStyle != 0 {
		return
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && child.Kind == yaml.ScalarNode && child.Value == "" && child.Style == 0 && child.Anchor == "" {
			if key := node.Content[i-1]; key.Value == fieldSetKey && key.Anchor == "" && key.Style == 0 && blocks[key.Line] != nil {
				node.Content[i] = blocks[key.Line]
				delete(blocks, key.Line)
			}
		}
		putBack(child, blocks)
	}
}

func (f *fieldSets) parseBlock(block []byte) *yaml.Node {
	f.mutex.Lock()
	tree, known := f.trees[string(block)]
	f.mutex.Unlock()
	if known {
		return tree
	}
	tree = parseOnItsOwn(block)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.size += len(block); f.trees == nil || f.size > maxFieldSetBytes {
		f.trees, f.size = map[string]*yaml.Node{}, len(block)
	}
	f.trees[string(block)] = tree
	return tree
}

// parseOnItsOwn returns nil unless the block means the same wherever it stands, and gives rise to no
// message, which would have the wrong line.
func parseOnItsOwn(block []byte) *yaml.Node {
	const reachesOutside = "&|>#!\t\r\u0085\u2028\u2029" + byteOrderMark
	if bytes.ContainsAny(block, reachesOutside) {
		return nil
	}
	s := source{text: block, line: 1}
	root, unread, err := parseYAML(s)
	if err != nil || unread != nil || root.Kind != yaml.MappingNode {
		return nil
	}
	if built, err := new(builder).build(root, s); err != nil || len(built.warnings) > 0 {
		return nil
	}
	return root
}
