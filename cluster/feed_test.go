package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

var configMapKind = runtimeschema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

func TestOnlyAWatcherThatDoesNotReadIsDropped(t *testing.T) {
	c, large := New(Options{}), strings.Repeat("x", 512<<10)
	watchAll := func() *inside.SharedWatch {
		w, err := inside.Of(c).WatchShared(t.Context(), configMapKind, "", metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	idle, reading := watchAll(), watchAll()
	for turn, deadline := 0, time.After(time.Minute); ; turn++ {
		obj := copyOut(object.Map{"metadata": map[string]any{"name": "a"}, "data": map[string]any{"large": large, "turn": fmt.Sprint(turn)}})
		obj.SetGroupVersionKind(configMapKind)
		if _, err := c.Apply(t.Context(), obj, metav1.ApplyOptions{FieldManager: "test"}); err != nil {
			t.Fatal(err)
		}
		if event := <-reading.Events; event.Object == nil || event.Object.Content.String("data", "turn") != fmt.Sprint(turn) {
			t.Fatalf("the reader missed write %d", turn)
		}
		select {
		case <-deadline:
			t.Fatal("the idle watcher is still there")
		case <-idle.Dropped:
		default:
			continue
		}
		break
	}
	turn := 0
	for event := range idle.Events {
		if got := event.Object.Content.String("data", "turn"); got != fmt.Sprint(turn) {
			t.Fatalf("event %d is of write %s", turn, got)
		}
		turn++
	}
	idle.Stop()
	reading.Stop()
	if reading.Stop(); len(c.store.feeds) != 0 {
		t.Errorf("%d feeds outlive their watchers", len(c.store.feeds))
	}
}

func TestWhenAReaderIsGivenUp(t *testing.T) {
	few, aLog, many := volume{100, 1 << 20}, volume{100, maxReplacedBytes + 1}, volume{maxLoggedChanges + 1, 0}
	for reason, tt := range map[string]struct {
		waited          time.Duration
		missed, backlog volume
		want            bool
	}{
		"little waits for it":            {time.Hour, few, few, false},
		"it is far behind, and reads":    {2 * time.Second, few, many, false},
		"it is far behind, and stopped":  {aLongWhile, few, aLog, true},
		"a burst came between two reads": {time.Millisecond, many, many, false},
		"it sat through a whole log":     {aMoment, many, many, true},
		"its backlog fills the memory":   {0, few, volume{100, 2 << 30}, true},
	} {
		if givesUp(tt.waited, tt.missed, tt.backlog) != tt.want {
			t.Errorf("%s: want %v", reason, tt.want)
		}
	}
}
