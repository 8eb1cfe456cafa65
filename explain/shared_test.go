package explain_test

import (
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
)

func settings(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {" + data + "}}"
}

var settingsTarget = fixtures.Target{APIVersion: "v1", Kind: "ConfigMap", Name: "settings"}

// withHotfix has a key that was patched in, and that the manifest is about to catch up with.
func withHotfix(t *testing.T) *world {
	w := newWorld(t)
	w.play(
		fixtures.Step{Op: fixtures.Apply, Manifest: settings("a: one")},
		fixtures.Step{Op: fixtures.Patch, Target: settingsTarget, Patch: `{"data": {"b": "two", "c": "three"}}`},
	)
	return w
}

func serverSideAs(manager, data string) fixtures.Step {
	return fixtures.Step{Op: fixtures.Apply, ServerSide: fixtures.On, Manager: manager, Manifest: settings(data)}
}

func TestSharedSaysWhetherTheNextChangeConflicts(t *testing.T) {
	for manager, conflicts := range map[string]bool{"ci": true, "kubectl": false} {
		w := withHotfix(t)
		shared := w.plan(serverSideAs(manager, "a: one, b: two")).Objects[0].Shared
		if shared == nil || !slices.Equal(shared.Managers, []string{"kubectl-patch"}) || !slices.Equal(shared.Fields, []string{".data.b"}) {
			t.Fatalf("%s: got %+v", manager, shared)
		}
		accepted := w.play(serverSideAs(manager, "a: one, b: two"), serverSideAs(manager, "a: one, b: new"))
		if shared.Conflicts != conflicts || accepted == conflicts {
			t.Errorf("%s: a conflict is foretold: %t, and the change is accepted: %t", manager, shared.Conflicts, accepted)
		}
	}
}

func TestThePatchThatRemovesAManagerWorksOnce(t *testing.T) {
	w := withHotfix(t)
	move := serverSideAs("ci", "a: one, b: two")
	remedy := w.plan(move).Objects[0].Shared.Remedy
	if remedy == nil || remedy.Action != explain.RemoveManager {
		t.Fatalf("got %+v", remedy)
	}
	_, quoted, _ := strings.Cut(remedy.Commands[0], "--patch ")
	patch := func(w *world) error {
		_, err := w.cluster.Patch(t.Context(), schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, types.NamespacedName{Name: "settings"},
			types.JSONPatchType, []byte(strings.Trim(quoted, "'")), metav1.PatchOptions{FieldManager: "kubectl-patch"})
		return err
	}
	late := w.fork()
	late.play(fixtures.Step{Op: fixtures.Patch, Target: settingsTarget, Manager: "another", Patch: `{"data": {"d": "four"}}`})
	if err := patch(late); !apierrors.IsConflict(err) {
		t.Errorf("on an object that has changed since: got %v", err)
	}
	if err := patch(w); err != nil {
		t.Fatal(err)
	}
	if shared := w.plan(move).Objects[0].Shared; shared != nil {
		t.Errorf("still shared: %+v", shared)
	}
	if !w.play(move, serverSideAs("ci", "a: one, b: new")) {
		t.Error("the next change is refused")
	}
}

func TestWhatIsNotSharing(t *testing.T) {
	for reason, step := range map[string]fixtures.Step{
		"the other manager has only other keys of the map": serverSideAs("ci", "a: one"),
		"client-side apply has no conflicts":               {Op: fixtures.Apply, Manifest: settings("a: one, b: two")},
		"a refused object has its conflict":                serverSideAs("ci", "a: one, b: new"),
	} {
		if shared := withHotfix(t).plan(step).Objects[0].Shared; shared != nil {
			t.Errorf("%s: got %+v", reason, shared)
		}
	}
}

// Without any entry, the apply would give every field to before-first-apply.
func TestTheOnlyManagerIsRemovedAfterTheApply(t *testing.T) {
	w := newWorld(t)
	w.play(fixtures.Step{Op: fixtures.Create, Manifest: settings("a: one")})
	step := serverSideAs("ci", "a: one")
	if shared := w.plan(step).Objects[0].Shared; shared == nil || !shared.Conflicts || shared.Remedy != nil {
		t.Errorf("before: got %+v", shared)
	}
	w.play(step)
	if shared := w.plan(step).Objects[0].Shared; shared == nil || shared.Remedy == nil {
		t.Errorf("after: got %+v", shared)
	}
}
