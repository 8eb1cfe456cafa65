package explain_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
)

var seeds = flag.Int("seeds", 60, "how many runs of random turns to check")

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, default: 1}
              colour: {type: string}
              plain: {type: array, items: {type: string}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              whole: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string}, value: {type: string, default: z}}
`

func TestPropertiesOfRandomTurns(t *testing.T) {
	leaves, causes, remedies := 0, map[explain.Cause]int{}, map[explain.RemedyAction]int{}
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			counted := checkRandomTurns(t, uint64(seed))
			leaves += counted.leaves
			for cause, n := range counted.causes {
				causes[cause] += n
			}
			for action, n := range counted.remedies {
				remedies[action] += n
			}
		})
	}
	t.Logf("checked %d changed leaves, findings %v and remedies %v", leaves, causes, remedies)
	if len(causes) < len(explain.Causes()) || len(remedies) < 6 {
		t.Errorf("the turns reach too little: findings %v, remedies %v", causes, remedies)
	}
}

func FuzzRandomTurns(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Fuzz(func(t *testing.T, seed uint64) { checkRandomTurns(t, seed) })
}

func checkRandomTurns(t *testing.T, seed uint64) tally {
	w, d := newWorld(t), diceOf(seed)
	w.forgetful = d.IntN(2) == 0
	w.play(fixtures.Step{Op: fixtures.Apply, Manifest: widgets})
	steps := d.turns([]func() tree{d.deployment, d.service, d.secret, d.widget}[seed%4])
	counted := checkProperties(w, steps)
	if t.Failed() {
		for i, step := range steps {
			t.Logf("step %d: %s %s%s", i+1, step, step.Manifest, step.Patch)
		}
	}
	return counted
}

type (
	tree = map[string]any
	dice struct{ *rand.Rand }
)

func diceOf(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1))} }

func (d dice) turns(draw func() tree) (steps []fixtures.Step) {
	manifest, installed := draw(), false
	target := fixtures.Target{APIVersion: manifest["apiVersion"].(string), Kind: manifest["kind"].(string), Name: "x"}
	for range 8 {
		if d.IntN(3) > 0 {
			manifest = draw()
		}
		step := fixtures.Step{Op: fixtures.Apply, Manifest: string(must(json.Marshal(manifest)))}
		switch d.IntN(8) {
		case 0, 1:
			step.Force, step.NoOverwrite = d.IntN(6) == 0, d.IntN(6) == 0
		case 2, 3:
			step.ServerSide, step.ForceConflicts, step.Manager = fixtures.On, d.IntN(2) == 0, pick(d, "", "", "gitops")
		case 4, 5:
			step.Op, step.Release, step.Version, step.TakeOwnership = fixtures.Helm, "shop", pick(d, 3, 4), true
			if step.Action = pick(d, explain.HelmUpgrade, "upgrade", "upgrade", "rollback"); !installed {
				step.Action, installed = "install", true
			}
			if step.Version == 4 {
				step.ServerSide = pick(d, "", fixtures.On, fixtures.Off)
				step.ForceConflicts = step.ServerSide == fixtures.On && d.IntN(2) == 0
			}
		default:
			step = fixtures.Step{Op: fixtures.Patch, Target: target, Manager: "operator", Patch: string(must(json.Marshal(draw())))}
			if target.Kind == "Widget" || d.IntN(3) == 0 {
				step.PatchType = "merge"
			}
			if target.Kind == "Deployment" && d.IntN(3) == 0 {
				step = fixtures.Step{Op: fixtures.Scale, Target: target, Replicas: d.IntN(9)}
			}
		}
		steps = append(steps, step)
	}
	// The object ends by leaving an ApplySet or its release.
	member := fixtures.Step{Op: fixtures.Apply, Manifest: string(must(json.Marshal(manifest))), ApplySet: "set"}
	without := fixtures.Step{Op: fixtures.Apply, Manifest: configMap(""), ApplySet: "set"}
	if installed && d.IntN(2) == 0 {
		return append(steps, fixtures.Step{Op: fixtures.Helm, Release: "shop", Version: pick(d, 3, 4), Action: explain.HelmUninstall})
	}
	return append(steps, member, without)
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some keeps about half of the optional fields, and sets a few to null.
func (d dice) some(always tree, optional ...any) tree {
	for i := 0; i < len(optional); i += 2 {
		if roll := d.IntN(30); roll < 15 {
			always[optional[i].(string)] = optional[i+1]
		} else if roll == 15 {
			always[optional[i].(string)] = nil
		}
	}
	return always
}

func (d dice) list(item func(name string) any, names ...string) []any {
	items := []any{}
	for _, i := range d.Perm(len(names))[:d.IntN(len(names)+1)] {
		items = append(items, item(names[i]))
	}
	return items
}

func (d dice) strings(values ...string) tree {
	entries := tree{}
	for _, key := range d.list(asIs, "a", "b", "example.com/c") {
		entries[key.(string)] = pick(d, values...)
	}
	return entries
}

func asIs(name string) any { return name }

func (d dice) named(name string) any {
	return d.some(tree{"name": name}, "value", pick(d, "1", "2", ""))
}

func (d dice) object(apiVersion, kind string, rest tree) tree {
	rest["apiVersion"], rest["kind"] = apiVersion, kind
	rest["metadata"] = d.some(tree{"name": "x"}, "labels", d.strings("x", "y"), "annotations", d.strings("x", "y"),
		"finalizers", d.list(asIs, "example.com/a", "example.com/b"))
	return rest
}

func (d dice) deployment() tree {
	container := func(name string) any {
		return d.some(tree{"name": name, "image": pick(d, "web:1", "web:2", "web")},
			"env", d.list(d.named, "A", "B", "C", pick(d, "D", "D", "D", "A")), "args", d.list(asIs, "-a", "-b"),
			"resources", d.some(tree{}, "limits", d.some(tree{}, "cpu", pick[any](d, 0.5, "500m", 1))))
	}
	app := tree{"app": "x"}
	pod := d.some(tree{"containers": append(d.list(container, "logs"), container("web"))},
		"tolerations", d.list(func(key string) any { return tree{"key": key, "operator": "Exists"} }, "spot", "gpu"),
		"nodeSelector", d.strings("x", "y"), "hostNetwork", false, "serviceAccountName", pick(d, "one", "two"))
	spec := d.some(tree{"selector": tree{"matchLabels": app}, "template": tree{"metadata": tree{"labels": app}, "spec": pod}},
		"replicas", d.IntN(4), "strategy", tree{"type": pick(d, "RollingUpdate", "RollingUpdate", "Recreate")})
	return d.object("apps/v1", "Deployment", d.some(tree{"spec": spec}, "status", tree{"replicas": 2}))
}

func (d dice) service() tree {
	port := func(name string) any {
		return d.some(tree{"name": name, "port": 53, "protocol": map[string]string{"tcp": "TCP", "udp": "UDP"}[name]}, "targetPort", 5353)
	}
	ports := append(d.list(port, "tcp", "udp"), tree{"name": "http", "port": 80})
	return d.object("v1", "Service", tree{"spec": d.some(tree{"ports": ports}, "selector", d.strings("x", "y"), "type", pick(d, "ClusterIP", "NodePort"))})
}

func (d dice) secret() tree {
	keys := func(values ...string) tree {
		return d.some(tree{}, "a", pick(d, values...), "b.txt", pick(d, values...))
	}
	return d.object("v1", "Secret", d.some(tree{}, "data", keys("aHVudGVyMg==", "c3dvcmRmaXNo"), "stringData", keys("hunter2", "swordfish")))
}

func (d dice) widget() tree {
	spec := d.some(tree{"colour": pick(d, "red", "blue")}, "size", d.IntN(3), "plain", d.list(asIs, "p", "q"), "tags", d.list(asIs, "s", "t"),
		"whole", d.strings("x", "y"), "parts", d.list(d.named, "A", "B"),
		"free", d.some(tree{}, "n", pick[any](d, 1, "one", []any{1}, tree{"m": fmt.Sprint(d.IntN(2))})))
	return d.object("example.com/v1", "Widget", tree{"spec": spec})
}
