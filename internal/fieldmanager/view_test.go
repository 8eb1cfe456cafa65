package fieldmanager

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

var games = flag.Uint64("games", 12, "how many random games to play on each kind")

func (m Manager) play(live map[string]any, turn managertest.Turn) (map[string]any, error) {
	if live == nil {
		live = Empty(m.Kind)
	}
	if turn.Apply {
		return m.Apply(live, turn.Content, turn.Manager, turn.Force)
	}
	return m.Update(live, turn.Content, turn.Manager)
}

// TestFastPathsEqualStructuredMergeDiff covers the view, the skipped pruning, the order of items, the sorted
// values and fieldset.TreeOf.
func TestFastPathsEqualStructuredMergeDiff(t *testing.T) {
	for _, name := range []string{"widgets.v1.example.com", "deployment", "service", "resourceclaim"} {
		kind := schema.Of(managertest.Kind(t, name))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range *games {
				playBothWays(t, kind, seed)
			}
		})
	}
}

// disturb does what happens to stored objects between writes: someone edits the entries, or the
// definition of a custom resource changes its topology. It returns the kind from then on.
func disturb(game *managertest.Game, kind *schema.Kind, live object.Map) (*schema.Kind, map[string]any) {
	entries, _ := fieldset.RawEntries(live)
	if len(entries) == 0 || !game.Chance(5) {
		return kind, live
	}
	if kind.Custom != nil && game.Chance(2) {
		other := map[string]string{"v1": "v2", "v2": "v1"}[kind.GVK.Version]
		kind, live = kind.Custom.Version(other), maps.Clone(live)
		live["apiVersion"] = kind.GVK.GroupVersion().String()
		for i := range entries {
			entries[i].APIVersion = live.String("apiVersion")
		}
		return kind, fieldset.WithEntries(live, entries)
	}
	if !game.Chance(3) {
		return kind, live
	}
	edited := &entries[game.IntN(len(entries))]
	for path := range edited.Fields.All() {
		if game.Chance(12) {
			edited.Fields = edited.Fields.Disown(path)
		}
	}
	return kind, fieldset.WithEntries(live, entries)
}

func playBothWays(t *testing.T, kind *schema.Kind, seed uint64) {
	game := managertest.NewGame(seed)
	var live map[string]any
	for n := range 25 {
		kind, live = disturb(game, kind, live)
		turn := game.Next(kind, live)
		fast := Manager{Kind: kind, Subresource: turn.Subresource, Now: time.Unix(int64(1e9+n), 0)}
		whole := fast
		whole.whole = true
		liveBefore, sentBefore := object.CopyMap(live), object.CopyMap(turn.Content)
		got, gotErr := fast.play(live, turn)
		want, wantErr := whole.play(live, turn)
		fail := func(problem string) {
			state, _ := json.Marshal(map[string]any{"live": liveBefore, "turn": turn})
			t.Fatalf("seed %d, turn %d: %s\n%s", seed, n, problem, state)
		}
		if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			fail(fmt.Sprintf("got error %v, want %v", gotErr, wantErr))
		}
		if !object.Equal(got, want) {
			fail("-whole +fast:\n" + cmp.Diff(want, got))
		}
		if !object.Equal(live, liveBefore) || !object.Equal(turn.Content, sentBefore) {
			fail("an input was changed")
		}
		if gotErr != nil {
			continue
		}
		if turn.Apply {
			set, err := fieldset.Typed(kind, value.NewValueInterface(turn.Content)).ToFieldSet()
			if tree := fieldset.TreeOf(kind.Root, turn.Content); err != nil || !cmp.Equal(fieldset.FromSet(set), tree) {
				fail(fmt.Sprintf("error %v, or -ToFieldSet +TreeOf:\n%s", err, cmp.Diff(fieldset.FromSet(set), tree)))
			}
		}
		live = got
	}
}

func FuzzFastPaths(f *testing.F) {
	kinds := []*schema.Kind{schema.Of(managertest.Kind(f, "widgets.v1.example.com")), schema.Of(managertest.Kind(f, "pod"))}
	f.Add(uint64(1000), false)
	f.Add(uint64(1001), true)
	f.Fuzz(func(t *testing.T, seed uint64, builtin bool) {
		if builtin {
			playBothWays(t, kinds[1], seed)
		} else {
			playBothWays(t, kinds[0], seed)
		}
	})
}
