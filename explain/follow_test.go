package explain_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/threeway"
)

// followRemedy does what a remedy says, as its reader would: from the report alone, to the whole
// set of manifests, on the cluster as it was. It returns an error unless the outcome is as stated.
func followRemedy(w *world, step fixtures.Step, o explain.Object, f explain.Finding, remedy explain.Remedy) error {
	set, options := setOf(step), w.options(step)
	live := w.get(f.Object)
	r := reader{w: w, root: w.rootType(f.Object), live: live, paths: remedy.Fields, target: manifestOf(set, f.Object)}
	if r.paths == nil {
		r.paths = []string{f.Path}
	}
	if err := r.run(remedy.Commands, f.Object); err != nil {
		return err
	}
	switch remedy.Action {
	case explain.DropField, explain.HandOver:
		r.editAll(r.target, func(fieldset.Path) (any, bool) { return nil, false })
	case explain.MatchLive:
		r.editAll(r.target, func(path fieldset.Path) (any, bool) { return path.Value(r.root, live.Object) })
	case explain.SetNull:
		r.editAll(r.target, func(fieldset.Path) (any, bool) { return nil, true })
	case explain.KeepParent:
		for _, match := range regexp.MustCompile(`(\.\S+): (\{}|\[])`).FindAllStringSubmatch(remedy.Summary, -1) {
			put(r.root, r.target.Object, r.resolve(match[1]), must(object.ParseJSON([]byte(match[2]))), true)
		}
	case explain.Rename:
		r.target.SetName(o.Ref.Name + "-new")
		o.Ref.Name, f.Object.Name = r.target.GetName(), r.target.GetName()
	case explain.UseServerSide:
		options.Kubectl.ServerSide, options.Kubectl.Force = true, false
	case explain.ApplyTwice:
		_, _ = w.apply(set, options) // the second one counts
	case explain.Force:
		options.Kubectl.ForceConflicts, options.Kubectl.NoOverwrite = options.Kubectl.ServerSide, false
		if options.Helm != nil {
			options.Helm.Options.ForceConflicts = true
		}
	}
	report, _ := w.apply(set, options) // other objects may be refused, as they were
	at := slices.IndexFunc(report.Results, func(result applyset.Result) bool {
		return result.GVK.Kind == o.Ref.Kind && result.Key.Name == o.Ref.Name && result.Key.Namespace == o.Ref.Namespace
	})
	if at < 0 || report.Results[at].Err != nil {
		return fmt.Errorf("the object was not accepted: %+v", report.Results)
	}
	return r.check(f, remedy)
}

func manifestOf(set *manifest.Set, ref explain.Ref) (found *unstructured.Unstructured) {
	for _, obj := range set.Unstructured() {
		if obj.GetKind() == ref.Kind && obj.GetName() == ref.Name && (ref.Namespace == "" || obj.GetNamespace() == "" || obj.GetNamespace() == ref.Namespace) {
			found = obj
		}
	}
	return found
}

// reader is someone who follows one remedy.
type reader struct {
	w            *world
	root         *schema.Type
	live, target *unstructured.Unstructured
	paths        []string
}

func (r reader) check(f explain.Finding, remedy explain.Remedy) error {
	if f.Path == "." || f.Path == ".metadata.resourceVersion" {
		return nil // all that is stated is that the object is accepted
	}
	after := r.w.get(f.Object).Object
	var actual json.RawMessage
	if path, err := fieldset.Parse(f.Path, r.root, after); err == nil {
		value, _ := path.Value(r.root, after)
		actual = must(json.Marshal(value))
	}
	// Items that share a key are stated as a list, and a path finds the first.
	if len(actual) > 0 && actual[0] == '{' && len(remedy.After) > 0 && remedy.After[0] == '[' {
		remedy.After = must(json.Marshal(must(object.ParseJSON(remedy.After)).([]any)[0]))
	}
	if (actual == nil) != (remedy.After == nil) || actual != nil && !sameJSON(remedy.After, string(actual)) {
		return fmt.Errorf("the field is said to become %s, and becomes %s", remedy.After, actual)
	}
	if actual == nil || f.Object.Kind == "Secret" { // whose owners may be those of its stringData
		return nil
	}
	return r.checkOwners(f, remedy)
}

func (r reader) checkOwners(f explain.Finding, remedy explain.Remedy) error {
	catalog, after := must(r.w.cluster.Catalog(r.w.t.Context())), r.w.get(f.Object)
	fields, err := managedfields.Fields(must(catalog.Kind(after.GroupVersionKind())), after, f.Path)
	if err != nil {
		return err
	}
	var managers []string
	for _, field := range fields {
		for _, owner := range field.Owners {
			managers = append(managers, owner.Manager)
		}
	}
	if managers = slices.Compact(slices.Sorted(slices.Values(managers))); !slices.Equal(managers, remedy.Managers) {
		return fmt.Errorf("the field is said to be owned by %v, and is owned by %v", remedy.Managers, managers)
	}
	return nil
}

// run carries out each kind of command that a remedy may have.
func (r reader) run(commands []string, ref explain.Ref) error {
	patch := fixtures.Step{Op: fixtures.Patch, Target: fixtures.Target(ref)}
	for _, command := range commands {
		_, quoted, _ := strings.Cut(command, " '{")
		step := patch
		switch {
		case strings.HasPrefix(command, "kubectl apply view-last-applied "):
			_, quoted, _ = strings.Cut(command, " --type=json --patch '")
			edit, _, _ := strings.Cut(quoted, "' | kubectl apply set-last-applied")
			last, err := must(jsonpatch.DecodePatch([]byte(edit))).Apply(must(json.Marshal(must(threeway.LastApplied(r.live)).Object)))
			if err != nil {
				return err
			}
			body := object.Map{}
			body.Ensure("metadata", "annotations")[threeway.LastAppliedAnnotation] = string(last) + "\n"
			step.PatchType, step.Patch, step.Manager = "merge", string(must(json.Marshal(body))), "kubectl"
		case strings.HasPrefix(command, "kubectl delete "):
			_, step.Target.Name, _ = strings.Cut(strings.Fields(command)[2], "/")
			step.Op = fixtures.Delete
		case strings.HasPrefix(command, "kubectl patch "):
			_, quoted, _ = strings.Cut(command, " --type=json --patch '")
			step.PatchType, step.Patch = "json", strings.TrimSuffix(quoted, "'")
		default:
			text, holder, _ := strings.Cut(strings.TrimSuffix(quoted, " -f -"), "' | kubectl apply --server-side --field-manager=")
			step = fixtures.Step{Op: fixtures.Apply, ServerSide: fixtures.On, Manager: holder, Manifest: "{" + text}
		}
		if !r.w.play(step) {
			return errors.New("this was refused: " + command)
		}
	}
	return nil
}

func (r reader) resolve(text string) fieldset.Path {
	for _, obj := range []*unstructured.Unstructured{r.live, r.target} {
		if obj == nil {
			continue // the object is new
		}
		if path, err := fieldset.Parse(text, r.root, obj.Object); err == nil {
			return path
		}
	}
	if key, found := strings.CutPrefix(text, ".data."); found {
		return fieldset.Fields("data", key)
	}
	return nil // a zero that is owned, and is in neither
}

func (r reader) editAll(obj *unstructured.Unstructured, valueAt func(fieldset.Path) (any, bool)) {
	var paths []fieldset.Path
	for _, text := range r.paths {
		paths = append(paths, r.resolve(text))
	}
	for _, path := range slices.DeleteFunc(paths, func(path fieldset.Path) bool { return path == nil }) {
		if obj.GetKind() == "Secret" && len(path) == 2 && path[0] == fieldset.Field("data") {
			put(r.root, obj.Object, fieldset.Path{fieldset.Field("stringData"), path[1]}, nil, false)
		}
		value, keep := valueAt(path)
		put(r.root, obj.Object, path, object.Copy(value), keep)
		if data, found := obj.Object["data"]; found && !keep && path[0] == fieldset.Field("data") && object.IsEmpty(data) {
			delete(obj.Object, "data")
		}
	}
}

// put sets or deletes the value at a path, and returns what becomes of parent. An item goes with its
// key, and a map or a list with its last entry.
func put(t *schema.Type, parent any, path fieldset.Path, value any, keep bool) (any, bool) {
	if len(path) == 0 {
		return value, keep
	}
	step := path[0]
	child, exists := step.Value(t, parent)
	if !exists && !keep {
		return parent, true
	}
	if name, named := step.Field(); named {
		entries := object.AsMap(parent)
		if entries == nil {
			entries = object.Map{}
		}
		if entries[name], exists = put(step.Type(t), child, path[1:], value, keep); !exists {
			delete(entries, name)
		}
		return map[string]any(entries), len(entries) > 0
	}
	items, _ := parent.([]any)
	at := step.Find(t, items)
	if !exists {
		at, items, child = len(items), append(items, nil), step.Keys()
	}
	items[at], exists = put(step.Type(t), child, path[1:], value, keep)
	if len(path) > 1 && !keep {
		name, _ := path[1].Field()
		exists = exists && step.Keys()[name] == nil
	}
	if !exists {
		items = slices.Delete(items, at, at+1)
	}
	return items, len(items) > 0
}
