package main

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
)

// shrinker looks for fewer and smaller steps that disagree in the same way.
type shrinker struct {
	arena
	best    result
	replays int
	err     error
}

func (a arena) shrunk(ctx context.Context, r result, replays int) (result, error) {
	s := &shrinker{arena: a, best: r, replays: replays}
	s.dropSteps(ctx)
	// Shallow parts first: each that goes saves trying all that is in it.
	for depth, more := 1, true; more && s.replays > 0; depth++ {
		more = s.dropParts(ctx, depth)
	}
	s.dropSteps(ctx)
	return s.best, s.err
}

func (s *shrinker) try(ctx context.Context, steps []fixtures.Step) {
	if s.replays--; s.replays < 0 || s.err != nil {
		return
	}
	var r result
	if r, s.err = s.replay(ctx, steps); s.err == nil && r.signature() == s.best.signature() {
		s.best = r
	}
}

// dropSteps tries long runs of steps before short ones, and keeps the first and the last for last.
func (s *shrinker) dropSteps(ctx context.Context) {
	for length := len(s.best.steps) - 2; length > 0; length /= 2 {
		for end := len(s.best.steps) - 1; end > length; end = min(end-length, len(s.best.steps)-1) {
			s.try(ctx, slices.Delete(slices.Clone(s.best.steps), end-length, end))
		}
	}
	if len(s.best.steps) > 1 {
		s.try(ctx, s.best.steps[1:])
	}
}

// dropParts removes each part at one depth from all the steps that have it, since a part that goes
// from only one of them is a change of its own. It reports whether there are parts that deep.
func (s *shrinker) dropParts(ctx context.Context, depth int) bool {
	var paths [][]any
	for _, step := range slices.Backward(s.best.steps) {
		for _, path := range partsAt(contentOf(step), depth) {
			if !slices.ContainsFunc(paths, func(known []any) bool { return slices.Equal(known, path) }) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range slices.Backward(paths) { // so that an index does not move before its turn
		if isIdentity(path) {
			continue
		}
		steps := slices.Clone(s.best.steps)
		for i, step := range steps {
			steps[i] = withContent(step, without(contentOf(step), path))
		}
		if !slices.Equal(steps, s.best.steps) {
			s.try(ctx, steps)
		}
	}
	return len(paths) > 0
}

func isIdentity(path []any) bool {
	return slices.ContainsFunc([][]any{{"apiVersion"}, {"kind"}, {"metadata"}, {"metadata", "name"}, {"metadata", "namespace"}},
		func(identity []any) bool { return slices.Equal(identity, path) })
}

// partsAt gives paths of keys and indexes.
func partsAt(value any, depth int) [][]any {
	if depth == 0 {
		return [][]any{nil}
	}
	var paths [][]any
	add := func(step, child any) {
		for _, rest := range partsAt(child, depth-1) {
			paths = append(paths, append([]any{step}, rest...))
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			add(key, value[key])
		}
	case []any:
		for i, item := range value {
			add(i, item)
		}
	}
	return paths
}

// without changes value.
func without(value any, path []any) any {
	list, _ := value.([]any)
	switch step := path[0].(type) {
	case string:
		if entries := object.AsMap(value); len(path) == 1 {
			delete(entries, step)
		} else if entries.Has(step) {
			entries[step] = without(entries[step], path[1:])
		}
	case int:
		if step < len(list) && len(path) == 1 {
			return slices.Delete(list, step, step+1)
		} else if step < len(list) {
			list[step] = without(list[step], path[1:])
		}
	}
	return value
}

// contentOf and withContent handle generated steps only, which always parse and encode.
func contentOf(step fixtures.Step) any {
	data, _ := yaml.YAMLToJSON([]byte(step.Manifest + step.Patch))
	content, _ := object.ParseJSON(data)
	return content
}

func withContent(step fixtures.Step, content any) fixtures.Step {
	if step.Manifest != "" {
		data, _ := yaml.Marshal(content)
		step.Manifest = string(data)
	} else if step.Patch != "" {
		data, _ := json.Marshal(content)
		step.Patch = string(data)
	}
	return step
}

// writeScenario returns the file's path.
func writeScenario(folder, name string, r result, stock bool) (string, error) {
	var text strings.Builder
	text.WriteString("about: A generated case. Say here what it shows.\n")
	if stock {
		text.WriteString("cluster: stock\n")
	}
	text.WriteString("steps:\n")
	for _, step := range r.steps {
		keys := map[string]any{
			"manifest": step.Manifest, "manager": step.Manager, "subresource": step.Subresource,
			"serverSide": step.ServerSide == fixtures.On, "forceConflicts": step.ForceConflicts,
			"saveConfig": step.SaveConfig, "dryRun": string(step.DryRun), "validate": string(step.Validate), "type": string(step.PatchType), "patch": step.Patch,
		}
		maps.DeleteFunc(keys, func(_ string, value any) bool { return object.IsZero(value) })
		if step.Manifest == "" {
			keys["target"] = step.Target
		}
		if step.Op == fixtures.Scale {
			keys["replicas"] = step.Replicas
		}
		data, err := yaml.Marshal(keys)
		if err != nil {
			return "", err
		}
		text.WriteString("- op: " + string(step.Op) + "\n")
		for line := range strings.Lines(string(data)) {
			if line != "  namespace: \"\"\n" {
				text.WriteString("  " + line)
			}
		}
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(folder, name+".yaml")
	return path, os.WriteFile(path, []byte(text.String()), 0o644)
}
