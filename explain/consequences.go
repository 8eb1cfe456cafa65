package explain

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// consequences returns the notes on what follows from a write, beyond the stored object.
func (w *write) consequences(o Object, verdicts []verdict) (notes []string) {
	if o.Outcome == Configured {
		for _, note := range []string{rolloutNote(w.before, w.after), nodePortsNote(w.before, w.after)} {
			if note != "" {
				notes = append(notes, note)
			}
		}
	}
	if slices.ContainsFunc(verdicts, func(v verdict) bool { return v.cause == Normalized }) {
		notes = append(notes, "a normalized field never equals the manifest's, which is why a diff of the two never ends")
	}
	return notes
}

// rolloutNote says what a new Pod template does to the Pods that run.
func rolloutNote(before, after object.Map) string {
	was, is := workloadOf(before), workloadOf(after)
	if is == nil || !is.keepsPodsRunning() || was.pods() == 0 || is.pods() == 0 || object.Equal(was.template(), is.template()) {
		return ""
	}
	switch partition := is.spec.Int("updateStrategy", "rollingUpdate", "partition"); {
	case is.spec.Bool("paused"):
		return "the Pod template changes, and the Pods stay as they are while the Deployment is paused"
	case !is.replacesPods():
		return "the Pod template changes, and each Pod stays as it is until it is deleted"
	case is.spec.String("strategy", "type") == "Recreate":
		return "the Pod template changes, which rolls the Pods: all of them stop before the new ones start"
	case partition > 0:
		return "the Pod template changes, which rolls the Pods from the partition's ordinal up"
	default:
		return "the Pod template changes, which rolls the Pods"
	}
}

func nodePortsNote(before, after object.Map) string {
	const allocates = "allocateLoadBalancerNodePorts"
	hasNodePort := func(port object.Map) bool { return port.Has("nodePort") }
	if before.Bool("spec", allocates) && after.Get("spec", allocates) == false && slices.ContainsFunc(after.Maps("spec", "ports"), hasNodePort) {
		return "turning off " + allocates + " frees no node port: each stays open until a patch removes its nodePort"
	}
	return ""
}
