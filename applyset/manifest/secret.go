package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/yamlalias"
)

// SecretFields returns the top-level fields that were written for a Secret which ran into this
// object, for want of a "---" between them. Whoever shows the object should mask them.
func (o Object) SecretFields() []string {
	if o.outline == nil || o.Unstructured == nil {
		return nil
	}
	var names []string
	for name := range o.Object {
		if tree := o.outline.fields.child(name); len(tree) > 0 && tree[0].ofSecret {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// entriesOfSecret says which entries of a map may be a Secret's, if the map is several objects and
// one of them is. Otherwise it returns nil.
func entriesOfSecret(node *yaml.Node) []bool {
	var kinds []int
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == "kind" {
			kinds = append(kinds, i/2)
		}
	}
	if len(kinds) < 2 {
		return nil
	}
	// Nothing shows where one object ends, so a Secret reaches to the kinds on either side.
	entries := make([]bool, len(node.Content)/2)
	bounds := slices.Concat([]int{-1}, kinds, []int{len(entries)})
	for n, kind := range kinds {
		if namesSecret(node.Content[2*kind+1]) {
			for i := bounds[n] + 1; i < bounds[n+2]; i++ {
				entries[i] = !display.IsPublic(node.Content[2*i].Value, false)
			}
		}
	}
	return entries
}

func namesSecret(kind *yaml.Node) bool {
	return strings.HasPrefix(strings.ToLower(yamlalias.Target(kind).Value), "secret")
}

// lacksKind reports whether a document may be the part of a Secret that a stray "---" cut off.
func lacksKind(root *yaml.Node) bool {
	return root.Kind == yaml.MappingNode && !slices.ContainsFunc(root.Content, func(node *yaml.Node) bool { return node.Value == "kind" })
}

// maybeSecret reports whether any part of a document looks like a Secret, however broken.
func maybeSecret(node *yaml.Node) bool {
	hasData, isConfigMap := false, false
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key := node.Content[i-1].Value
			if strings.EqualFold(key, "stringData") || strings.EqualFold(key, "kind") && namesSecret(child) {
				return true
			}
			hasData = hasData || key == "data"
			isConfigMap = isConfigMap || key == "kind" && child.Value == "ConfigMap"
		}
		if maybeSecret(child) {
			return true
		}
	}
	return hasData && !isConfigMap
}

// shown returns a piece of a value for a message, unless it may be a Secret's.
func (b *builder) shown(text string) string {
	if b.secret {
		return display.Masked
	}
	return printable(text)
}

// shownKey quotes a key for a message, unless it may be a piece of a Secret's value.
func (b *builder) shownKey(key string, value any) string {
	if b.secret && display.MayBeValue(key, value) {
		return quoted(display.Masked)
	}
	return quoted(key)
}
