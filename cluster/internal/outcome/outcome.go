// Package outcome says what an object looks like once its controller has finished, and all went
// well. It writes what clients wait for, and is no model of those controllers.
package outcome

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Of returns what gives a defaulted object of a kind its final status, in place, or nil if the kind
// has no such thing. A Deployment has a [Rollout].
func Of(kind runtimeschema.GroupKind) func(obj object.Map, now time.Time) { return byKind[kind] }

var byKind = map[runtimeschema.GroupKind]func(object.Map, time.Time){
	{Kind: "PersistentVolumeClaim"}:                bindClaim,
	{Kind: "Pod"}:                                  runPod,
	{Kind: "ReplicationController"}:                readyReplicaSet,
	{Kind: "Service"}:                              exposeService,
	{Group: "apps", Kind: "DaemonSet"}:             readyDaemonSet,
	{Group: "apps", Kind: "ReplicaSet"}:            readyReplicaSet,
	{Group: "apps", Kind: "StatefulSet"}:           readyStatefulSet,
	{Group: "batch", Kind: "Job"}:                  completeJob,
	{Group: "policy", Kind: "PodDisruptionBudget"}: keepObserving,
}

// count sets counters in a status. One at zero is left out, as the server does with most.
func count(obj object.Map, n int64, names ...string) {
	status := obj.Ensure("status")
	for _, name := range names {
		if status.Int(name) != n {
			status[name] = n
		}
	}
}

func observe(obj object.Map) { count(obj, obj.Int("metadata", "generation"), "observedGeneration") }

// keepObserving is for a status that is not made up. Helm 4 waits while it is of an older generation.
func keepObserving(obj object.Map, _ time.Time) {
	if obj.Has("status", "observedGeneration") {
		observe(obj)
	}
}

// hashOf has the form of a controller's hash, and not its value.
func hashOf(values ...any) string {
	data, _ := json.Marshal(values) // stored content always encodes
	return rand.SafeEncodeString(strconv.FormatUint(uint64(crc32.ChecksumIEEE(data)), 10))
}

func readyReplicaSet(set object.Map, _ time.Time) {
	observe(set)
	count(set, set.Int("spec", "replicas"), "replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas")
}

func readyStatefulSet(set object.Map, _ time.Time) {
	status := set.Ensure("status")
	if status.Int("observedGeneration") != set.Int("metadata", "generation") || !status.Has("updateRevision") {
		status["updateRevision"] = set.ID().Name + "-" + hashOf(set.Get("spec", "template"))
	}
	status["currentRevision"] = status["updateRevision"]
	observe(set)
	count(set, set.Int("spec", "replicas"), "replicas", "readyReplicas", "availableReplicas", "currentReplicas", "updatedReplicas")
}

// readyDaemonSet takes there to be one node, unless the status knows of more.
func readyDaemonSet(set object.Map, _ time.Time) {
	observe(set)
	count(set, max(1, set.Int("status", "desiredNumberScheduled")),
		"desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable")
	count(set, 0, "numberMisscheduled", "numberUnavailable")
}

func completeJob(job object.Map, now time.Time) {
	const ownController = "kubernetes.io/job-controller"
	spec := job.Map("spec")
	completions := spec.Int("parallelism")
	if spec.Has("completions") {
		completions = spec.Int("completions")
	}
	switch {
	case spec.Bool("suspend"), spec.Int("parallelism") == 0 && spec["completions"] != int64(0), cmp.Or(spec.String("managedBy"), ownController) != ownController,
		conditions.Holds(job, "Complete"), conditions.Holds(job, "Failed"), conditions.Holds(job, "FailureTarget"):
		return
	case spec.String("completionMode") == "Indexed" && completions == 1:
		job.Ensure("status")["completedIndexes"] = "0"
	case spec.String("completionMode") == "Indexed" && completions > 1:
		job.Ensure("status")["completedIndexes"] = fmt.Sprintf("0-%d", completions-1)
	}
	status := job.Ensure("status")
	status["startTime"] = cmp.Or(status.String("startTime"), conditions.Timestamp(now))
	status["completionTime"] = max(status.String("startTime"), conditions.Timestamp(now))
	status["ready"], status["terminating"], status["uncountedTerminatedPods"] = int64(0), int64(0), map[string]any{}
	count(job, 0, "active")
	count(job, max(completions, status.Int("succeeded")), "succeeded")
	if conditions.Holds(job, "Suspended") {
		conditions.Set(job, object.Map{"type": "Suspended", "status": "False", "reason": "JobResumed"}, now)
	}
	for _, name := range []string{"SuccessCriteriaMet", "Complete"} {
		conditions.Set(job, object.Map{"type": name, "status": "True", "reason": "CompletionsReached", "message": madeUp, "lastProbeTime": conditions.Timestamp(now)}, now)
	}
}

// madeUp is the message of a condition, for whoever wonders why it holds.
const madeUp = "Set by kubeapply's stand-in. No container has run."

func bindClaim(claim object.Map, _ time.Time) {
	status := claim.Ensure("status")
	if status.String("phase") == "Lost" {
		return
	}
	if status.String("phase") != "Bound" {
		status["phase"] = "Bound"
		status.Take(claim.Map("spec"), "accessModes")
	}
	requests := claim.Map("spec", "resources", "requests")
	if size := rules.AmountsOf(requests)["storage"]; size.Cmp(rules.AmountsOf(status.Map("capacity"))["storage"]) > 0 {
		status.Ensure("capacity").Take(requests, "storage")
	}
}

// exposeService gives a load balancer a name that leads nowhere.
func exposeService(service object.Map, _ time.Time) {
	if id := service.ID(); service.String("spec", "type") == "LoadBalancer" && !service.Has("status", "loadBalancer", "ingress") {
		service.Ensure("status", "loadBalancer")["ingress"] = []any{map[string]any{"hostname": id.Name + "." + id.Namespace + ".invalid"}}
	}
}
