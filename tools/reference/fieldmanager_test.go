package reference

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

var games = flag.Uint64("games", 16, "how many random games to play on each kind")

// peerRelease is the Kubernetes release of the client-go in go.mod.
const peerRelease = "1.37"

// epoch is when each game starts: before any time that the peer, which reads the clock, can give.
var epoch = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

func TestSSAEqualsFieldManager(t *testing.T) {
	catalog := must(must(openapi.Release(peerRelease)).WithCRDs(managertest.Definition(t)))
	for _, names := range [][]string{
		{"deployment"}, {"service"}, {"configmap"}, {"pod"}, {"cronjob"}, {"resourceclaim"},
		{"widgets.v1.example.com"},
		{"widgets.v1.example.com", "widgets.v2.example.com"},
	} {
		t.Run(strings.Join(names, "+"), func(t *testing.T) {
			t.Parallel()
			tb := table{T: t, outcomes: map[string]int{}}
			for _, name := range names {
				tb.kinds = append(tb.kinds, must(catalog.Find(name)))
			}
			tb.types = typeConverter(t, tb.kinds[0])
			for seed := range *games {
				tb.play(seed)
			}
			t.Log(tb.outcomes)
			if tb.outcomes["conflict"] == 0 || tb.outcomes["done"] < tb.outcomes["refused"] {
				t.Errorf("the games show too little: %v", tb.outcomes)
			}
		})
	}
}

// table is where the games on one kind are played, at one or more of its versions.
type table struct {
	*testing.T
	kinds    []*openapi.Kind
	types    managedfields.TypeConverter
	outcomes map[string]int
}

func (tb table) play(seed uint64) {
	game := managertest.NewGame(seed)
	var live *unstructured.Unstructured
	for n := range 30 {
		kind, now := tb.kinds[game.IntN(len(tb.kinds))], epoch.Add(time.Duration(n)*time.Second)
		var content map[string]any
		if live != nil {
			live.SetGroupVersionKind(kind.GroupVersionKind())
			content = live.Object
		}
		turn := game.Next(schema.Of(kind), content)
		got, gotErr := ours(kind, live, turn, now)
		want, wantErr := tb.theirs(kind, live, turn, now)
		problem := compareErrors(gotErr, wantErr)
		if problem == "" && gotErr == nil && !object.Equal(want.Object, got.Object) {
			problem = "-FieldManager +ssa:\n" + cmp.Diff(want.Object, got.Object)
		}
		if problem != "" {
			tb.Fatalf("seed %d, turn %d: %s\nlive: %s\nturn: %s", seed, n, problem, must(json.Marshal(content)), must(json.Marshal(turn)))
		}
		switch {
		case apierrors.IsConflict(gotErr):
			tb.outcomes["conflict"]++
		case gotErr != nil:
			tb.outcomes["refused"]++
		default:
			tb.outcomes["done"]++
			live = store(game, got)
		}
	}
}

// store gives an object a uid, and at times makes all its entries equally old.
func store(game *managertest.Game, obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj.SetUID("1")
	if game.Chance(10) {
		for _, entry := range object.Map(obj.Object).Maps("metadata", "managedFields") {
			entry["time"] = epoch.Add(-time.Second).Format(time.RFC3339)
		}
	}
	return obj
}

func ours(kind *openapi.Kind, live *unstructured.Unstructured, turn managertest.Turn, now time.Time) (*unstructured.Unstructured, error) {
	write := ssa.Update
	if turn.Apply {
		write = ssa.Apply
	}
	return write(kind, live, &unstructured.Unstructured{Object: turn.Content}, ssa.Options{
		Manager: turn.Manager, ForceConflicts: turn.Force, Subresource: turn.Subresource, Now: func() time.Time { return now },
	})
}

func (tb table) theirs(kind *openapi.Kind, live *unstructured.Unstructured, turn managertest.Turn, now time.Time) (*unstructured.Unstructured, error) {
	start := &unstructured.Unstructured{}
	switch {
	case live != nil:
		start = live.DeepCopy()
	case turn.Apply:
		start.SetGroupVersionKind(kind.GroupVersionKind())
	default:
		start = must(plain{}.New(kind.GroupVersionKind())).(*unstructured.Unstructured)
	}
	peer, sent := newPeer(tb.types, kind, turn.Subresource), &unstructured.Unstructured{Object: object.CopyMap(turn.Content)}
	var result runtime.Object
	var err error
	if turn.Apply {
		result, err = peer.Apply(start, sent, turn.Manager, turn.Force)
	} else {
		result, err = peer.Update(start, sent, turn.Manager)
	}
	if err != nil {
		return nil, err
	}
	out := object.Map(result.(*unstructured.Unstructured).Object)
	entries := out.List("metadata", "managedFields")
	for _, entry := range entries {
		if fields := object.AsMap(entry); fields.String("time") > now.Format(time.RFC3339) {
			fields["time"] = now.Format(time.RFC3339)
		}
	}
	// It is the server's storage that puts reset fields back, after its FieldManager.
	var stored object.Map
	if live != nil {
		stored = live.Object
	}
	fieldmanager.Restore(schema.Of(kind), turn.Subresource, out, stored)
	return &unstructured.Unstructured{Object: out}, nil
}

// compareErrors wants conflicts to be the same, line for line. Other errors are in our own words.
func compareErrors(got, want error) string {
	if (got == nil) != (want == nil) || apierrors.IsConflict(got) != apierrors.IsConflict(want) {
		return fmt.Sprintf("got error %v, want %v", got, want)
	}
	var gotStatus, wantStatus apierrors.APIStatus
	if !apierrors.IsConflict(want) || !errors.As(got, &gotStatus) || !errors.As(want, &wantStatus) {
		return ""
	}
	return cmp.Diff(sortedStatus(wantStatus.Status()), sortedStatus(gotStatus.Status()))
}

// sortedStatus orders the causes by manager, where the server's order is that of a Go map.
func sortedStatus(status metav1.Status) metav1.Status {
	slices.SortStableFunc(status.Details.Causes, func(a, b metav1.StatusCause) int { return strings.Compare(a.Message, b.Message) })
	return status
}
