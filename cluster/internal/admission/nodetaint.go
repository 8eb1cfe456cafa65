package admission

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// taintNewNode keeps Pods off a new Node until a controller finds it ready.
func taintNewNode(r *Request) error {
	if !r.Stock || !r.creates(coreKind("Node")) {
		return nil
	}
	spec := r.Object.Ensure("spec")
	if !slices.ContainsFunc(spec.Maps("taints"), func(taint object.Map) bool {
		return taint.String("key") == notReadyTaint && taint.String("effect") == "NoSchedule"
	}) {
		spec["taints"] = append(spec.List("taints"), map[string]any{"key": notReadyTaint, "effect": "NoSchedule"})
	}
	return nil
}
