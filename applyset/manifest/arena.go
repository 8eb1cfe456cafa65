package manifest

import "go.yaml.in/yaml/v3"

// An arena lends nodes to one document after another, and shares the short strings that the
// objects of a dump repeat.
type arena struct {
	nodes   []*yaml.Node
	lent    int
	strings map[string]string
}

// reset takes back every node.
func (a *arena) reset() { a.lent = 0 }

func (a *arena) node(kind yaml.Kind, line int) *yaml.Node {
	if a.lent == len(a.nodes) {
		a.nodes = append(a.nodes, new(yaml.Node))
	}
	node := a.nodes[a.lent]
	a.lent++
	*node = yaml.Node{Kind: kind, Line: line, Content: node.Content[:0]}
	return node
}

func (a *arena) intern(text []byte) string {
	const longest, most = 64, 1 << 14
	if len(text) > longest {
		return string(text)
	}
	if s, ok := a.strings[string(text)]; ok {
		return s
	}
	if a.strings == nil || len(a.strings) == most {
		a.strings = map[string]string{}
	}
	s := string(text)
	a.strings[s] = s
	return s
}
