package reference

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	peerfields "k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
)

// eachState calls visit with each object that random games on both versions of Widget pass through.
func eachState(t *testing.T, visit func(kind *openapi.Kind, live *unstructured.Unstructured, game *managertest.Game)) {
	kinds := []*openapi.Kind{managertest.Kind(t, "widgets.v1.example.com"), managertest.Kind(t, "widgets.v2.example.com")}
	for seed := range *games {
		game := managertest.NewGame(seed)
		live := managertest.Parse(t, "metadata: {name: x}")
		for n := range 20 {
			kind := kinds[game.IntN(4)/3]
			live.SetGroupVersionKind(kind.GroupVersionKind())
			next, err := ours(kind, live, game.Next(schema.Of(kind), live.Object), epoch.Add(time.Duration(n)*time.Second))
			if err == nil && len(next.GetManagedFields()) > 0 {
				live = next
				visit(kind, live.DeepCopy(), game)
			}
		}
	}
}

func content(entries []metav1.ManagedFieldsEntry) []any {
	list, _ := must(object.ParseJSON(must(json.Marshal(entries)))).([]any)
	return list
}

func TestEncodeUndoesDecode(t *testing.T) {
	eachState(t, func(_ *openapi.Kind, live *unstructured.Unstructured, _ *managertest.Game) {
		entries := must(managedfields.Decode(live))
		slices.Reverse(entries)
		encoded := must(managedfields.Encode(entries))
		if err := peerfields.ValidateManagedFields(encoded); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(content(live.GetManagedFields()), content(encoded)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestUpgradeEqualsCSAUpgrade(t *testing.T) {
	eachState(t, func(_ *openapi.Kind, live *unstructured.Unstructured, game *managertest.Game) {
		from, to := []string{"a", "u0", "u1"}[game.IntN(3)], []string{"a", "kubectl"}[game.IntN(2)]
		subresource := []string{"", "", "status"}[game.IntN(3)]
		got := must(managedfields.Upgrade(live, []string{from}, to, subresource))
		if err := csaupgrade.UpgradeManagedFields(live, sets.New(from), to, csaupgrade.Subresource(subresource)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(content(live.GetManagedFields()), content(got.GetManagedFields())); diff != "" {
			t.Fatalf("from %q to %q: -csaupgrade +ours:\n%s", from, to, diff)
		}
	})
}

func TestScaleEqualsScaleHandler(t *testing.T) {
	mappings := peerfields.ResourcePathMappings{"example.com/v1": fieldpath.MakePathOrDie("spec", "size"), "example.com/v2": nil}
	eachState(t, func(kind *openapi.Kind, live *unstructured.Unstructured, game *managertest.Game) {
		if kind.GroupVersionKind().Version != "v1" {
			return
		}
		handler := peerfields.NewScaleHandler(live.GetManagedFields(), kind.GroupVersionKind().GroupVersion(), mappings)
		scale := must(handler.ToSubresource())
		written := writeScale(game, slices.Clone(scale))
		got := must(fieldmanager.Manager{Kind: schema.Of(kind)}.Scale(live.Object, []string{"spec", "size"}, func(entries []any) ([]any, error) {
			if diff := cmp.Diff(content(scale), entries); diff != "" {
				t.Fatalf("the Scale's entries: -ScaleHandler +ours:\n%s", diff)
			}
			return content(written), nil
		}))
		if diff := cmp.Diff(asTexts(content(must(handler.ToParent(written)))), asTexts(got)); diff != "" {
			t.Fatalf("the parent's entries: -ScaleHandler +ours:\n%s", diff)
		}
	})
}

// writeScale does to a Scale's entries what a write may: nothing, share replicas, or take them.
func writeScale(game *managertest.Game, entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	if game.Chance(4) {
		return entries
	}
	if game.Chance(2) {
		entries = nil
	}
	return append(entries, metav1.ManagedFieldsEntry{
		Manager: "a", Operation: []metav1.ManagedFieldsOperationType{"Apply", "Update"}[game.IntN(2)],
		APIVersion: "autoscaling/v1", Subresource: "scale", Time: &metav1.Time{Time: epoch},
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{}}}`),
	})
}

// asTexts leaves out the order, which the peer leaves to chance for two entries with one identity.
func asTexts(entries []any) []string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, string(must(json.Marshal(entry))))
	}
	slices.SortFunc(texts, strings.Compare)
	return texts
}
