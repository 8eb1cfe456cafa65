package lanes

import (
	"slices"
	"strconv"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

func someTargets() (targets []Target) {
	for i := range 400 {
		kind := []string{"ConfigMap", "Service", "Secret"}[i%3]
		if i%97 == 0 {
			kind = []string{"Namespace", "ResourceQuota"}[i%2]
		}
		targets = append(targets, Target{schema.GroupKind{Kind: kind}, types.NamespacedName{Name: strconv.Itoa(i % 20)}})
	}
	return targets
}

func TestDependentWritesKeepTheirOrder(t *testing.T) {
	targets, pool := someTargets(), &Pool{Workers: 8}
	var mutex sync.Mutex
	var order []int
	Each(WithPool(t.Context(), pool), targets, func(i int) bool {
		mutex.Lock()
		defer mutex.Unlock()
		order = append(order, i)
		return true
	})
	if len(order) != len(targets) || pool.Overran() {
		t.Fatalf("wrote %d of %d objects; overran: %v", len(order), len(targets), pool.Overran())
	}
	for at, i := range order {
		for _, j := range order[at+1:] {
			a, b := targets[i], targets[j]
			affectsAll := func(target Target) bool {
				return target.Kind.Kind == "Namespace" || target.Kind.Kind == "ResourceQuota"
			}
			dependent := a == b || affectsAll(a) || affectsAll(b) || a.Kind.Kind == "Service" && a.Kind == b.Kind
			if dependent && j <= i {
				t.Fatalf("write %d (%v) came before write %d (%v)", i, a, j, b)
			}
		}
	}
}

func TestStopping(t *testing.T) {
	var order []int
	Each(t.Context(), someTargets(), func(i int) bool {
		order = append(order, i)
		return i < 2
	})
	if !slices.Equal(order, []int{0, 1, 2}) {
		t.Errorf("without a pool, wrote %v", order)
	}
	pool := &Pool{Workers: 4}
	if Each(WithPool(t.Context(), pool), someTargets(), func(i int) bool { return i != 2 }); !pool.Overran() {
		t.Error("a parallel run that stopped does not ask to be done again")
	}
}
