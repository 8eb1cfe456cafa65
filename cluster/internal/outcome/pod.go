package outcome

import (
	"time"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/object"
)

// runPod starts a pending Pod. Only its restart policy tells whether it is meant to end.
func runPod(pod object.Map, now time.Time) {
	spec, status := pod.Map("spec"), pod.Ensure("status")
	if phase := status.String("phase"); phase != "" && phase != "Pending" || spec.Has("schedulingGates") {
		keepObserving(pod, now)
		return
	}
	keepsRunning := spec.String("restartPolicy") == "Always"
	status["phase"], status["startTime"] = "Succeeded", conditions.Timestamp(now)
	ready := object.Map{"status": "False", "reason": "PodCompleted"}
	if keepsRunning {
		status["phase"], ready = "Running", object.Map{"status": "True"}
	}
	keepObserving(pod, now)
	for _, name := range []string{"PodScheduled", "Initialized"} {
		conditions.Set(pod, object.Map{"type": name, "status": "True"}, now)
	}
	for _, name := range []string{"ContainersReady", "Ready"} {
		condition := object.Map(object.CopyMap(ready))
		condition["type"], condition["message"] = name, madeUp
		conditions.Set(pod, condition, now)
	}

	var initial, main []any
	for _, container := range spec.Maps("initContainers") {
		initial = append(initial, containerStatus(container, keepsRunning && container.String("restartPolicy") == "Always", now))
	}
	for _, container := range spec.Maps("containers") {
		main = append(main, containerStatus(container, keepsRunning, now))
	}
	status["initContainerStatuses"], status["containerStatuses"] = initial, main
}

func containerStatus(container object.Map, running bool, now time.Time) map[string]any {
	at := conditions.Timestamp(now)
	state := map[string]any{"terminated": map[string]any{"exitCode": int64(0), "reason": "Completed", "startedAt": at, "finishedAt": at}}
	if running {
		state = map[string]any{"running": map[string]any{"startedAt": at}}
	}
	return map[string]any{
		"name": container["name"], "image": container["image"], "ready": running, "started": running, "state": state,
		"resources": object.Copy(container["resources"]), // a resize is refused without them
	}
}
