// Package yamlalias follows the aliases and "<<" keys of a YAML syntax tree. Manifests and scenarios
// both call [Expand] first, after which it is safe to recurse through the tree.
package yamlalias

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubeapply/kubeapply/internal/object"
)

// MaxDepth leaves room for what managedFields nests around an object's deepest field.
const MaxDepth = object.MaxDepth / 2

// The reasons why a tree cannot be expanded.
var (
	ErrCycle   = errors.New("this alias is inside the value that it stands for, so that value contains itself; remove it")
	ErrTooDeep = fmt.Errorf("the document is nested deeper than the limit of %d levels", MaxDepth)
)

// Expand calls visit for each node that the tree would have with its aliases written out. visit
// bounds the work by returning an error, which Expand returns with the line at fault.
func Expand(root *yaml.Node, visit func(node *yaml.Node, aliased bool) error) (line int, err error) {
	var open []*yaml.Node // the aliases that are being expanded, outermost first
	var walk func(node *yaml.Node, depth int) error
	walk = func(node *yaml.Node, depth int) error {
		if line = node.Line; len(open) > 0 {
			line = open[0].Line
		}
		if depth > MaxDepth {
			return ErrTooDeep
		}
		if err := visit(node, len(open) > 0); err != nil {
			return err
		}
		if node.Kind == yaml.AliasNode {
			if slices.Contains(open, node) {
				line = node.Line
				return ErrCycle
			}
			open = append(open, node)
			defer func() { open = open[:len(open)-1] }()
			return walk(node.Alias, depth)
		}
		for i := 0; i < len(node.Content); i++ {
			children := node.Content[i : i+1]
			if node.Kind == yaml.MappingNode && i%2 == 0 && IsMergeKey(children[0]) {
				i++
				children = MergeSources(node.Content[i])
			}
			for _, child := range children {
				if err := walk(child, depth+1); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err = walk(root, 0)
	return line, err
}

// Target returns what node stands for, which is node itself unless it is an alias.
func Target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsMergeKey reports whether a map's key is a "<<" that brings in the keys of other maps.
func IsMergeKey(key *yaml.Node) bool {
	return key.Value == "<<" && key.Kind == yaml.ScalarNode && (key.Tag == "!!merge" || key.Tag == "!")
}

// MergeSources returns the maps that the value of a "<<" names. An earlier one wins over a later one.
func MergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}
