package argocd

import (
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// differingPaths returns the highest places at which only one object has a value, and the deepest at
// which they have different ones.
func differingPaths(root *schema.Type, a, b object.Map) (paths []string) {
	var walk func(t *schema.Type, path fieldset.Path, a, b any)
	walk = func(t *schema.Type, path fieldset.Path, a, b any) {
		if object.Equal(a, b) {
			return
		}
		found := len(paths)
		if inA, inB := maps.Collect(fieldset.Children(t, a)), maps.Collect(fieldset.Children(t, b)); correspond(t, a, b) {
			steps := slices.AppendSeq(slices.Collect(maps.Keys(inA)), maps.Keys(inB))
			slices.Sort(steps)
			for _, step := range slices.Compact(steps) {
				first, inFirst := inA[step]
				if second, inSecond := inB[step]; inFirst && inSecond {
					walk(step.Type(t), path.Child(step), first, second)
				} else {
					paths = append(paths, path.Child(step).String())
				}
			}
		}
		if len(paths) == found { // a scalar, or a list in another order
			paths = append(paths, path.String())
		}
	}
	walk(root, nil, map[string]any(a), map[string]any(b))
	return paths
}

// correspond reports whether the children of two values can be told to stand for each other.
func correspond(t *schema.Type, a, b any) bool {
	first, isList := a.([]any)
	second, alsoList := b.([]any)
	if isList && alsoList {
		return fieldset.Associative(t) || len(first) == len(second)
	}
	return object.AsMap(a) != nil && object.AsMap(b) != nil
}
