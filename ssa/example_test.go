package ssa_test

import (
	"errors"
	"fmt"
	"log"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

func configMap(data map[string]string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}, "data": data,
	}}
}

// Each manager keeps its own fields, and what one leaves out of its manifest goes.
func ExampleApply() {
	kind, err := openapi.Builtin().Find("configmap")
	if err != nil {
		log.Fatal(err)
	}
	var live *unstructured.Unstructured
	apply := func(manager string, data map[string]string) {
		if live, err = ssa.Apply(kind, live, configMap(data), ssa.Options{Manager: manager}); err != nil {
			log.Fatal(err)
		}
		fmt.Println(live.Object["data"])
	}
	apply("gitops", map[string]string{"mode": "live", "debug": "off"})
	apply("operator", map[string]string{"leader": "pod-0"})
	apply("gitops", map[string]string{"mode": "live"})
	// Output:
	// map[debug:off mode:live]
	// map[debug:off leader:pod-0 mode:live]
	// map[leader:pod-0 mode:live]
}

// An update takes the fields that it changes, so that a later apply conflicts with it.
func ExampleUpdate() {
	kind, err := openapi.Builtin().Find("configmap")
	if err != nil {
		log.Fatal(err)
	}
	manifest := configMap(map[string]string{"mode": "live"})
	live, err := ssa.Apply(kind, nil, manifest, ssa.Options{Manager: "gitops"})
	if err != nil {
		log.Fatal(err)
	}
	live, err = ssa.Update(kind, live, configMap(map[string]string{"mode": "safe"}), ssa.Options{Manager: "kubectl-edit"})
	if err != nil {
		log.Fatal(err)
	}

	_, err = ssa.Apply(kind, live, manifest, ssa.Options{Manager: "gitops"})
	var conflict *ssa.ConflictError
	if errors.As(err, &conflict) {
		fmt.Println(conflict.Fields[0].Path, conflict.Fields[0].Manager, apierrors.IsConflict(err))
		fmt.Println(err)
	}
	// Output:
	// .data.mode kubectl-edit true
	// Apply failed with 1 conflict: conflict with "kubectl-edit" using v1: .data.mode
}
