package custom

import (
	"math/rand/v2"
	"testing"

	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
)

const ruled = `
type: object
x-kubernetes-validations: [{rule: "!has(self.a) || !has(self.keyed) || self.a >= self.keyed.size()"}]
properties:
  a: &number {type: integer, x-kubernetes-validations: [{rule: "self != 3"}]}
  atomic: {type: array, items: *number, x-kubernetes-validations: [{rule: "self.isSorted()"}]}
  map: {type: object, additionalProperties: &growing {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf"}]}}
  keyed:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      x-kubernetes-validations: [{rule: "oldSelf.hasValue() || self.a < 2", optionalOldSelf: true}]
      properties: {name: {type: string}, a: *growing}`

func randomObject(random *rand.Rand) map[string]any {
	number := func() any {
		if random.IntN(20) == 0 {
			return float64(random.IntN(4)) // a rule fails on it, though it looks like an integer
		}
		return int64(random.IntN(4))
	}
	name := func() string { return string(rune('a' + random.IntN(2))) }
	obj := map[string]any{
		"a": number(), "atomic": []any{number(), number()}, "map": map[string]any{name(): number()},
		"keyed": []any{map[string]any{"name": name(), "a": number()}, map[string]any{"name": name(), "a": number()}},
	}
	for _, key := range []string{"a", "atomic", "map", "keyed"} {
		if random.IntN(2) == 0 {
			delete(obj, key)
		}
	}
	return obj
}

func TestThePrecheckPassesWhatTheValidatorFindsNothingIn(t *testing.T) {
	var s node
	if err := yaml.Unmarshal([]byte(ruled), &s); err != nil {
		t.Fatal(err)
	}
	rules, random, passed := compileRules(s, 34), rand.New(rand.NewPCG(1, 2)), 0
	const writes = 1000
	for range writes {
		obj, old := randomObject(random), randomObject(random)
		if random.IntN(4) == 0 {
			old = nil
		}
		budget := int64(celconfig.RuntimeCELCostBudget)
		passes := rules.precheck.passes(t.Context(), obj, storedValue{old, old != nil}, &budget)
		verdict := rules.runnable().run(t.Context(), object.Map(obj), object.Map(old))
		if passes != (len(verdict.Faults)+len(verdict.Spared) == 0) {
			t.Fatalf("from %v to %v: the precheck says %t, and the validator %v", old, obj, passes, verdict)
		}
		if passes {
			passed++
		}
	}
	if passed < writes/10 || passed > writes*9/10 {
		t.Errorf("%d of %d writes passed, which says little of one answer", passed, writes)
	}
}
