package admission

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	notReadyTaint    = "node.kubernetes.io/not-ready"
	unreachableTaint = "node.kubernetes.io/unreachable"
)

// defaultTolerations lets a Pod stay five minutes on a node that has failed, unless it says
// otherwise. It runs for an update too.
func defaultTolerations(r *Request) error {
	if !r.Stock || !r.writes(podKind) {
		return nil
	}
	spec := r.Object.Ensure("spec")
	for _, taint := range []string{notReadyTaint, unreachableTaint} {
		if !slices.ContainsFunc(spec.Maps("tolerations"), func(toleration object.Map) bool {
			key, effect := toleration.String("key"), toleration.String("effect")
			return (key == "" || key == taint) && (effect == "" || effect == "NoExecute")
		}) {
			spec["tolerations"] = append(spec.List("tolerations"),
				map[string]any{"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(300)})
		}
	}
	return nil
}
