package explain_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/threeway"
)

func TestPropertiesOfGoldenScenarios(t *testing.T) {
	files := slices.Concat(must(filepath.Glob("../fixtures/testdata/*/*.yaml")), must(filepath.Glob("../fixtures/replicas/*.yaml")))
	if len(files) == 0 {
		t.Fatal("found no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file))+"/"+filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			checkProperties(newWorld(t), must(fixtures.Load(file)).Steps)
		})
	}
}

// tally counts what a run has checked.
type tally struct {
	leaves   int
	causes   map[explain.Cause]int
	remedies map[explain.RemedyAction]int
}

// checkProperties plays steps, and holds the plan of each against what then really happens.
func checkProperties(w *world, steps []fixtures.Step) tally {
	counted := tally{causes: map[explain.Cause]int{}, remedies: map[explain.RemedyAction]int{}}
	var uids transcript.UIDs
	refersToUIDs := slices.ContainsFunc(steps, func(step fixtures.Step) bool { return strings.Contains(step.Manifest+step.Patch, "$(uid ") })
	for i, step := range steps {
		if refersToUIDs {
			w.fillUIDs(&uids, &step)
		}
		if !isApply(step) {
			w.play(step)
			continue
		}
		options := w.options(step)
		options.ShowSecrets = true
		report, before := must(explain.PlanOn(w.t.Context(), w.cluster, setOf(step), options)), w.fork()
		fail := func(format string, args ...any) {
			w.t.Helper()
			w.t.Errorf("step %d: %s", i+1, fmt.Sprintf(format, args...))
		}
		if accepted := w.play(step); accepted == report.Refused() {
			fail("accepted is %v, and so is Refused()", accepted)
		}
		if step.DryRun != "" {
			continue
		}
		counted.leaves += checkCoverage(before, w, report, fail)
		for _, o := range report.Objects {
			for _, f := range o.Findings {
				counted.causes[f.Cause]++
				for _, remedy := range f.Remedies {
					counted.remedies[remedy.Action]++
					remedied := before.fork()
					err := followRemedy(remedied, step, o, f, remedy)
					if err == nil && o.Outcome != explain.Refused {
						err = checkSpared(before.leaves(o.Ref), w.leaves(o.Ref), remedied.leaves(o.Ref), f, remedy)
					}
					if err != nil {
						fail("%s %s, remedy %s: %v", f.Object, f.Path, remedy.Action, err)
					}
				}
			}
		}
	}
	return counted
}

// checkSpared fails if a remedy costs a live value that the apply alone spares, and does not say so.
func checkSpared(live, applied, remedied map[string]leaf, f explain.Finding, remedy explain.Remedy) error {
	for _, path := range slices.Sorted(maps.Keys(live)) {
		isTreated := slices.ContainsFunc(slices.Concat(remedy.Fields, []string{f.Path}), func(field string) bool {
			item, _, _ := strings.Cut(field, "]")
			return strings.HasPrefix(path, field) || strings.Contains(remedy.Summary, "whole list item") && strings.HasPrefix(path, item)
		})
		if was := live[path]; !isTreated && !was.hollow && applied[path].json == was.json && remedied[path].json != was.json {
			return fmt.Errorf("it changes %s from %s to %s", path, was.json, remedied[path].json)
		}
	}
	return nil
}

// checkCoverage diffs two whole clusters, and returns how many leaves changed.
func checkCoverage(before, after *world, report *explain.Report, fail func(string, ...any)) (changed int) {
	refs, findings := map[string]explain.Ref{}, map[string][]explain.Finding{}
	replaced := map[string]bool{}
	name := func(ref explain.Ref) string {
		return runtimeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group + " " + ref.String()
	}
	for _, obj := range slices.Concat(before.cluster.Objects(), after.cluster.Objects()) {
		ref := explain.Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
		refs[name(ref)] = ref
	}
	for _, o := range report.Objects {
		if _, exists := refs[name(o.Ref)]; exists && o.Engine != "" && after.get(o.Ref) != nil {
			refs[name(o.Ref)] = o.Ref // findings are spelled at the version that was applied
		}
		for _, f := range o.Findings {
			// What a deletion takes along, and a refusal of Pods, is foreseen although no controller runs here.
			if f.Object == o.Ref && (f.Cause != explain.Refusal || o.Outcome == explain.Refused) {
				findings[name(o.Ref)] = append(findings[name(o.Ref)], f)
			} else if f.Object != o.Ref && after.get(f.Object) == nil {
				findings[name(f.Object)] = append(findings[name(f.Object)], f)
			}
		}
		replaced[name(o.Ref)] = o.Outcome == explain.Replaced
	}
	for _, hook := range report.Hooks {
		delete(refs, name(hook.Ref)) // it is listed apart, without findings
	}
	for key, ref := range refs {
		was, is := before.leaves(ref), after.leaves(ref)
		if findings[key] == nil && before.revision(ref) == after.revision(ref) {
			continue // it was not written, although a new definition may change how it reads
		}
		if _, applied := findings[key]; ref.Kind == "ResourceQuota" && !applied {
			// What the server charges for other objects is bookkeeping, like a resourceVersion.
			for _, leaves := range []map[string]leaf{was, is} {
				maps.DeleteFunc(leaves, func(path string, _ leaf) bool { return strings.HasPrefix(path, ".status.used.") })
			}
		}
		if replaced[key] { // its status starts afresh, without findings
			isStatus := func(path string, _ leaf) bool { return path == ".status" || strings.HasPrefix(path, ".status.") }
			maps.DeleteFunc(was, isStatus)
			maps.DeleteFunc(is, isStatus)
		}
		changed += checkObject(was, is, findings[key], func(format string, args ...any) { fail(ref.String()+": "+format, args...) })
	}
	return changed
}

func checkObject(was, is map[string]leaf, findings []explain.Finding, fail func(string, ...any)) (changed int) {
	at := map[string]int{}
	for _, f := range findings {
		if at[f.Path]++; at[f.Path] > 1 {
			fail("%s has two findings", f.Path)
		}
		for _, side := range []struct {
			stated json.RawMessage
			actual leaf
		}{{f.Before, was[f.Path]}, {f.After, is[f.Path]}} {
			if side.actual.json != "" && !side.actual.hollow && !sameJSON(side.stated, side.actual.json) {
				fail("%s is said to be %s, and is %s", f.Path, side.stated, side.actual.json)
			}
		}
		reportsChange := !slices.Contains([]explain.Cause{explain.Conflict, explain.Refusal, explain.Forced, explain.LeftBehind, explain.Normalized, explain.Ignored}, f.Cause)
		if f.Path != "." && f.Cause != explain.Forced && reportsChange == (string(f.Before) == string(f.After)) {
			fail("%s is %s, and goes from %s to %s", f.Path, f.Cause, f.Before, f.After)
		}
	}
	all := map[string]leaf{}
	maps.Copy(all, was)
	maps.Copy(all, is)
	for path, l := range all {
		if was[path].json == is[path].json {
			continue
		}
		covering := at[path]
		for _, parent := range l.parents {
			covering += at[parent]
		}
		// An empty map that is filled, or a list that only a patch can tell apart, is explained from within.
		inside := slices.ContainsFunc(findings, func(f explain.Finding) bool {
			return strings.HasPrefix(f.Path, path+".") || strings.HasPrefix(f.Path, path+"[")
		})
		if changed++; covering > 1 || covering == 0 && !inside {
			fail("%s goes from %s to %s, and has %d findings", path, was[path].json, is[path].json, covering)
		}
	}
	return changed
}

func sameJSON(stated json.RawMessage, actual string) bool {
	a, errA := object.ParseJSON(stated)
	b, errB := object.ParseJSON([]byte(actual))
	return errA == nil && errB == nil && object.Equal(a, b)
}

func (w *world) get(ref explain.Ref) *unstructured.Unstructured {
	gvk := runtimeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	obj, _ := w.cluster.Get(w.t.Context(), gvk, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})
	return obj
}

func (w *world) revision(ref explain.Ref) string {
	for _, obj := range w.cluster.Objects() {
		if obj.GetKind() == ref.Kind && obj.GetNamespace() == ref.Namespace && obj.GetName() == ref.Name {
			return obj.GetResourceVersion()
		}
	}
	return ""
}

func (w *world) rootType(ref explain.Ref) *schema.Type {
	catalog := must(w.cluster.Catalog(w.t.Context()))
	return schema.Of(must(catalog.Kind(runtimeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)))).Root
}

// leaf is a value that has no parts with paths of their own.
type leaf struct {
	json    string
	parents []string
	hollow  bool // an empty map or list
}

// leaves flattens an object without its bookkeeping. It shares no code with the package's walk.
func (w *world) leaves(ref explain.Ref) map[string]leaf {
	obj := w.get(ref)
	if obj == nil {
		return nil
	}
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "uid"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", name)
	}
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", threeway.LastAppliedAnnotation)
	if len(obj.GetAnnotations()) == 0 {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations")
	}
	found := map[string]leaf{}
	flatten(found, w.rootType(ref), "", []string{"."}, obj.Object)
	return found
}

func flatten(found map[string]leaf, t *schema.Type, path string, parents []string, value any) {
	below := append(slices.Clip(parents), path)
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case t != nil && (t.Shape == schema.Time || t.Shape == schema.MicroTime):
	case len(entries) > 0:
		for name, entry := range entries {
			flatten(found, t.Child(name), path+"."+name, below, entry)
		}
	case len(items) > 0 && t != nil && (t.Topology == schema.Keyed || t.Topology == schema.Set):
		byKey := map[string][]any{}
		for i, item := range items {
			key := strings.Replace(selector(t, item), "[]", fmt.Sprintf("[%d]", i), 1)
			byKey[key] = append(byKey[key], item)
		}
		for key, sameKey := range byKey {
			if len(sameKey) > 1 {
				flatten(found, nil, path+key, below, sameKey)
			} else {
				flatten(found, t.Elem, path+key, below, sameKey[0])
			}
		}
	default:
		found[path] = leaf{string(must(json.Marshal(value))), parents, object.IsEmpty(value)}
	}
}

func selector(list *schema.Type, item any) string {
	if list.Topology == schema.Set {
		return fmt.Sprintf("[=%#v]", item)
	}
	var pairs []string
	for _, name := range slices.Sorted(slices.Values(list.Keys)) {
		value, set := object.AsMap(item)[name]
		if !set {
			value = list.Elem.Fields[name].Default
		}
		if value != nil {
			pairs = append(pairs, fmt.Sprintf("%s=%#v", name, value))
		}
	}
	return "[" + strings.Join(pairs, ",") + "]"
}
