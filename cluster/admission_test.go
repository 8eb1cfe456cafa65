package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

func TestHooksRunInOrderForEachVerb(t *testing.T) {
	var calls []string
	note := func(name string) cluster.Hook {
		return func(_ context.Context, a *cluster.Admission) error {
			calls = append(calls, fmt.Sprintf("%s %s new=%t old=%t %s", name, a.Operation, a.Object != nil, a.Old != nil, a.Subresource))
			return nil
		}
	}
	h := start(t, cluster.Options{Mutating: []cluster.Hook{note("mutate")}, Validating: []cluster.Hook{note("validate")}})
	stored := h.apply(parse(web))
	h.must(h.merge(stored, `{"spec":{"replicas":2}}`, "scale"))
	h.check(h.remove(stored, metav1.DeleteOptions{}))

	want := []string{
		"mutate CREATE new=true old=false ", "validate CREATE new=true old=false ",
		"mutate UPDATE new=true old=true scale", "validate UPDATE new=true old=true scale",
		"mutate DELETE new=false old=true ", "validate DELETE new=false old=true ",
	}
	if diff := cmp.Diff(want, calls); diff != "" {
		t.Error(diff)
	}
}

func TestWhatAHookDoesIsChecked(t *testing.T) {
	denied := errors.New("no")
	set := func(value any, path ...string) cluster.Hook {
		return func(_ context.Context, a *cluster.Admission) error {
			object.Map(a.Object.Object).Ensure(path[:len(path)-1]...)[path[len(path)-1]] = value
			return nil
		}
	}
	tests := []struct {
		reason               string
		mutating, validating cluster.Hook
		code                 int32
		replicas             int64
	}{
		{"a mutation is stored", set(7, "spec", "replicas"), nil, 200, 7},
		{"a mutation is defaulted", set(nil, "spec", "replicas"), nil, 200, 1},
		{"a mutation is validated", set(-1, "spec", "replicas"), nil, 422, 0},
		{"a mutation must decode", set("many", "spec", "replicas"), nil, 500, 0},
		{"a mutation cannot rename", set("other", "metadata", "name"), nil, 400, 0},
		{"a validating hook cannot mutate", nil, set(7, "spec", "replicas"), 200, 3},
		{"an error refuses", nil, func(context.Context, *cluster.Admission) error { return denied }, 403, 0},
	}
	for _, test := range tests {
		t.Run(test.reason, func(t *testing.T) {
			h := start(t, cluster.Options{Mutating: []cluster.Hook{test.mutating}, Validating: []cluster.Hook{test.validating}})
			_, err := h.Create(h.ctx, parse(web), metav1.CreateOptions{})
			if codeOf(err) != test.code || errors.Is(err, denied) != (test.code == 403) {
				t.Fatalf("got %d %v, want %d", codeOf(err), err, test.code)
			}
			var replicas int64
			if stored, err := h.get(parse(web)); err == nil {
				replicas = object.Map(stored.Object).Int("spec", "replicas")
			}
			if replicas != test.replicas {
				t.Errorf("stored %d replicas, want %d", replicas, test.replicas)
			}
		})
	}
}

func TestAHookMayReadTheClusterAndOwnsNothing(t *testing.T) {
	var h *harness
	h = start(t, cluster.Options{Mutating: []cluster.Hook{func(_ context.Context, a *cluster.Admission) error {
		namespace, err := h.get(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: default}}`))
		if err == nil {
			a.Object.SetLabels(map[string]string{"injected": namespace.GetName()})
		}
		return err
	}}})
	stored := h.apply(parse(settings))
	owned := fmt.Sprint(object.Map(stored.Object).List("metadata", "managedFields"))
	if stored.GetLabels()["injected"] != "default" || strings.Contains(owned, "injected") {
		t.Errorf("stored %v", stored)
	}
}
