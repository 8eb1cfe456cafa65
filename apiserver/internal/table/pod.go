package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

func podColumns() []column {
	return []column{
		name(), derived("Ready", readyContainers), derived("Status", podStatus), derived("Restarts", restarts), age(),
		text("IP", "status.podIP").or(none).wide(), text("Node", "spec.nodeName").or(none).wide(),
		text("Nominated Node", "status.nominatedNodeName").or(none).wide(), derived("Readiness Gates", readinessGates).wide(),
	}
}

// startup is how far a Pod's init containers have come.
type startup struct {
	// reached has the statuses up to the first that holds the Pod back, and sidecars those of them
	// that keep running.
	reached, sidecars []row
	// waitsFor is empty if none holds it back.
	waitsFor string
	// running has the statuses of the ordinary containers, which count only once over is set.
	running []row
	over    bool
}

func startupOf(pod row) (s startup) {
	for i, status := range pod.items("status.initContainerStatuses") {
		s.reached = append(s.reached, status)
		sidecar := pod.find("spec.initContainers", "name", status.text("name")).text("restartPolicy") == "Always"
		if sidecar {
			s.sidecars = append(s.sidecars, status)
		}
		if status.text("state.terminated.exitCode") == "0" || sidecar && status.Bool("started") {
			continue
		}
		if s.waitsFor = stopped(status); s.waitsFor == "" || s.waitsFor == "PodInitializing" {
			s.waitsFor = fmt.Sprintf("%d/%d", i, len(pod.items("spec.initContainers")))
		}
		break
	}
	if s.over = s.waitsFor == "" || pod.is("Initialized"); s.over {
		s.running = pod.items("status.containerStatuses")
	}
	return s
}

// stopped says why a container does not run, if its status tells.
func stopped(status row) string {
	switch signal := status.Int("state", "terminated", "signal"); {
	case !status.Has("state", "terminated"):
		return status.text("state.waiting.reason")
	case status.text("state.terminated.reason") != "":
		return status.text("state.terminated.reason")
	case signal != 0:
		return fmt.Sprint("Signal:", signal)
	default:
		return fmt.Sprint("ExitCode:", status.Int("state", "terminated", "exitCode"))
	}
}

func serving(status row) bool { return status.Bool("ready") && status.Has("state", "running") }

func readyContainers(pod row) string {
	s, ready, total := startupOf(pod), 0, len(pod.items("spec.containers"))
	for _, container := range pod.items("spec.initContainers") {
		if container.text("restartPolicy") == "Always" {
			total++
		}
	}
	for _, status := range slices.Concat(s.sidecars, s.running) {
		if serving(status) {
			ready++
		}
	}
	return fmt.Sprintf("%d/%d", ready, total)
}

func podStatus(pod row) string {
	phase, reason := pod.text("status.phase"), pod.text("status.reason")
	switch {
	case pod.deleted() && reason == "NodeLost":
		return "Unknown"
	case pod.deleted() && phase != "Succeeded" && phase != "Failed":
		return "Terminating"
	case pod.condition("PodScheduled").text("reason") == "SchedulingGated":
		reason = "SchedulingGated"
	}
	s := startupOf(pod)
	if s.waitsFor != "" {
		reason = "Init:" + s.waitsFor
	}
	if at := slices.IndexFunc(s.running, func(status row) bool { return stopped(status) != "" }); at >= 0 {
		reason = stopped(s.running[at])
	}
	switch {
	case reason != "Completed" || !slices.ContainsFunc(s.running, serving):
		return cmp.Or(reason, phase)
	case pod.is("Ready"):
		return "Running"
	default:
		return "NotReady"
	}
}

func restarts(pod row) string {
	s := startupOf(pod)
	counted := s.reached
	if s.over {
		counted = slices.Concat(s.sidecars, s.running)
	}
	var total int64
	var last string
	for _, status := range counted {
		total += status.Int("restartCount")
		last = max(last, status.text("lastState.terminated.finishedAt")) // all are in UTC, and so sort as text
	}
	if total == 0 || last == "" {
		return strconv.FormatInt(total, 10)
	}
	return fmt.Sprintf("%d (%s ago)", total, pod.since(last))
}

func readinessGates(pod row) string {
	gates := pod.each("spec.readinessGates", "conditionType")
	total := len(gates)
	if total == 0 {
		return none
	}
	return fmt.Sprintf("%d/%d", total-len(slices.DeleteFunc(gates, pod.is)), total)
}
