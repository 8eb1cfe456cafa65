package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// isTrue reports whether a status has a condition of the type, and it holds.
func isTrue(status object.Map, conditionType string) bool {
	return slices.ContainsFunc(status.Maps("conditions"), func(condition object.Map) bool {
		return condition.String("type") == conditionType && condition.String("status") == "True"
	})
}

func validateJobStatus(w *Write, obj node) {
	status, spec := obj.at("status"), w.Object.Map("spec")
	status.noneNegative("active", "succeeded", "failed", "ready", "terminating")
	validateUncountedPods(status.at("uncountedTerminatedPods"))
	validateJobProgress(status, w.Old.Map("status"), spec)

	// Each of these is waived for a Job that already breaks it, so that its controller can go on.
	rule := func(name string, broken bool, report func(node, string), why string) {
		if broken {
			status.grandfathered(why, func() { report(status.at(name), why) })
		}
	}
	invalid := func(n node, why string) { n.invalid("%s", why) }
	now := status.fields()
	complete, failed := isTrue(now, "Complete"), isTrue(now, "Failed")
	succeeding, failing := isTrue(now, "SuccessCriteriaMet"), isTrue(now, "FailureTarget")
	finished := complete || failed
	rule("conditions", (complete || succeeding) && (failed || failing), invalid, "a Job cannot both succeed and fail")
	rule("conditions", failed && !failing, invalid, "Failed needs the condition FailureTarget")
	rule("conditions", complete && !succeeding, invalid, "Complete needs the condition SuccessCriteriaMet")
	rule("completionTime", complete && !now.Has("completionTime"), node.required, "a complete Job needs it")
	rule("completionTime", !complete && now.Has("completionTime"), invalid, "needs the condition Complete")
	rule("completionTime", now.Has("completionTime") && now.String("completionTime") < now.String("startTime"), invalid, "is before startTime")
	neverRuns := spec.Bool("suspend") && spec["completions"] == int64(0)
	rule("startTime", finished && !now.Has("startTime") && !neverRuns, node.required, "a finished Job needs it")
	rule("active", finished && now.Int("active") > 0, invalid, "a finished Job has no active pods")
	rule("terminating", finished && now.Int("terminating") > 0, invalid, "a finished Job has no terminating pods")
	rule("uncountedTerminatedPods", finished && len(now.Map("uncountedTerminatedPods")) > 0, invalid, "a finished Job has counted all its pods")
	rule("ready", now.Has("ready") && now.Int("ready") > now.Int("active"), invalid, "cannot be above active")
	rule("completedIndexes", now.Has("completedIndexes") && !isIndexed(spec), invalid, "needs completionMode: Indexed")
	rule("failedIndexes", now.Has("failedIndexes") && !spec.Has("backoffLimitPerIndex"), invalid, "needs backoffLimitPerIndex")
	for _, name := range []string{"completedIndexes", "failedIndexes"} {
		if spec.Has("completions") {
			status.grandfathered(name, func() { status.at(name).indexList(spec.Int("completions")) })
		}
	}
}

func validateUncountedPods(uncounted node) {
	seen := sets.New[string]()
	for _, list := range []string{"succeeded", "failed"} {
		uncounted.each(list, func(uid node) {
			if uid.zero() {
				uid.invalid("cannot be empty")
			} else {
				uid.unique(seen)
			}
		})
	}
}

// validateJobProgress reports a status that goes back on the stored one.
func validateJobProgress(status node, old, spec object.Map) {
	for _, final := range []string{"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"} {
		if isTrue(old, final) && !isTrue(status.fields(), final) {
			status.at("conditions").invalid("%s is final", final)
		}
	}
	canShrink := isIndexed(spec) && spec["completions"] == spec["parallelism"]
	for _, name := range []string{"failed", "succeeded"} {
		if count := status.at(name); count.number() < old.Int(name) && (name == "failed" || !canShrink) {
			count.invalid("can only go up")
		}
	}
	if end := status.at("completionTime"); end.present() && old.Has("completionTime") && !end.equals(old["completionTime"]) {
		end.invalid("cannot change once it is set")
	}
	resuming := isTrue(old, "Suspended") && !isTrue(status.fields(), "Suspended")
	if start := status.at("startTime"); old.Has("startTime") && !start.equals(old["startTime"]) && !spec.Bool("suspend") && !resuming {
		start.required("can only change while the Job is suspended")
	}
}
