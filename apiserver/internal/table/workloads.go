package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/schema"
)

func workloadColumns(kind *schema.Kind) []column {
	replicas := []column{name(), integer("Desired", "spec.replicas"), integer("Current", "status.replicas"), integer("Ready", "status.readyReplicas"), age()}
	ready := slashed("Ready", "status.readyReplicas", "spec.replicas")
	switch kind.GVK.GroupKind().String() {
	case "Pod":
		return podColumns()
	case "PodTemplate":
		return []column{name(), containers("Containers", "template", "name"), containers("Images", "template", "image"), labelsAt("Pod Labels", "template.metadata.labels")}
	case "ReplicationController":
		return slices.Concat(replicas, templateColumns("spec")[:2], []column{labelsAt("Selector", "spec.selector").wide()})
	case "ReplicaSet.apps":
		return append(replicas, templateColumns("spec")...)
	case "Deployment.apps":
		return append([]column{name(), ready, number("Up-to-date", "status.updatedReplicas"), number("Available", "status.availableReplicas"), age()}, templateColumns("spec")...)
	case "StatefulSet.apps":
		return append([]column{name(), ready, age()}, templateColumns("spec")[:2]...)
	case "DaemonSet.apps":
		return append([]column{
			name(), integer("Desired", "status.desiredNumberScheduled"), integer("Current", "status.currentNumberScheduled"), integer("Ready", "status.numberReady"),
			integer("Up-to-date", "status.updatedNumberScheduled"), integer("Available", "status.numberAvailable"), labelsAt("Node Selector", "spec.template.spec.nodeSelector"), age(),
		}, templateColumns("spec")...)
	case "ControllerRevision.apps":
		return []column{name(), derived("Controller", controller), number("Revision", "revision"), age()}
	case "Job.batch":
		return append([]column{name(), derived("Status", jobStatus), derived("Completions", completions), derived("Duration", jobDuration), age()}, templateColumns("spec")...)
	case "CronJob.batch":
		return append([]column{
			name(), text("Schedule", "spec.schedule"), text("Timezone", "spec.timeZone").or(none), derived("Suspend", suspended).typed("boolean"),
			count("Active", "status.active").typed("integer"), elapsed("Last Schedule", "status.lastScheduleTime").or(none), age(),
		}, templateColumns("spec.jobTemplate.spec")...)
	case "HorizontalPodAutoscaler.autoscaling":
		return []column{
			name(), slashed("Reference", "spec.scaleTargetRef.kind", "spec.scaleTargetRef.name"), derived("Targets", targets).or(none),
			text("MinPods", "spec.minReplicas").or(unset), number("MaxPods", "spec.maxReplicas"), number("Replicas", "status.currentReplicas"), age(),
		}
	case "PodDisruptionBudget.policy":
		return []column{
			name(), text("Min Available", "spec.minAvailable").or("N/A"), text("Max Unavailable", "spec.maxUnavailable").or("N/A"),
			integer("Allowed Disruptions", "status.disruptionsAllowed"), age(),
		}
	default:
		return nil
	}
}

// templateColumns are the wide ones of a spec that has a Pod template and a selector.
func templateColumns(spec string) []column {
	return []column{containers("Containers", spec+".template", "name").wide(), containers("Images", spec+".template", "image").wide(), selector("Selector", spec+".selector").wide()}
}

func containers(title, template, field string) column {
	return derived(title, func(r row) string { return strings.Join(r.each(template+".spec.containers", field), ",") })
}

func controller(r row) string {
	owner := r.find("metadata.ownerReferences", "controller", "true")
	if owner.Map == nil {
		return none
	}
	kind := runtimeschema.FromAPIVersionAndKind(owner.text("apiVersion"), owner.text("kind")).GroupKind()
	return strings.ToLower(kind.String()) + "/" + owner.text("name")
}

func jobStatus(r row) string {
	for _, state := range [...]string{"Complete", "Failed", "Terminating", "Suspended", "FailureTarget", "SuccessCriteriaMet"} {
		if r.is(state) || state == "Terminating" && r.deleted() {
			return state
		}
	}
	return "Running"
}

func completions(r row) string {
	done := fmt.Sprintf("%d/%s", r.Int("status", "succeeded"), cmp.Or(r.text("spec.completions"), "1"))
	if parallelism := r.Int("spec", "parallelism"); parallelism > 1 && !r.Has("spec", "completions") {
		return fmt.Sprintf("%s of %d", done, parallelism)
	}
	return done
}

func jobDuration(r row) string {
	if end, err := time.Parse(time.RFC3339, r.text("status.completionTime")); err == nil {
		r.now = end
	}
	return r.since(r.text("status.startTime"))
}

func suspended(r row) string {
	if r.Bool("spec", "suspend") {
		return "True"
	}
	return "False"
}

// targets has an autoscaler's metrics. At autoscaling/v1 only that of CPU is a field.
func targets(r row) string {
	if r.Has("spec", "targetCPUUtilizationPercentage") {
		return "cpu: " + percent(r.text("status.currentCPUUtilizationPercentage"), unknown) + "/" + percent(r.text("spec.targetCPUUtilizationPercentage"), "")
	}
	var shown []string
	measured := r.items("status.currentMetrics")
	for i, metric := range r.items("spec.metrics") {
		var current row
		if i < len(measured) {
			current = measured[i]
		}
		shown = append(shown, target(metric, current))
	}
	return few(shown, ", ", 2, len(shown))
}

func target(metric, measured row) string {
	source := metric.text("type")
	source = strings.ToLower(source[:min(1, len(source))]) + source[min(1, len(source)):]
	ratio := func(field string) string {
		return cmp.Or(measured.text(source+".current."+field), unknown) + "/" + metric.text(source+".target."+field)
	}
	resource, averaged := metric.text(source+".name"), metric.Has(source, "target", "averageValue")
	switch {
	case resource != "" && averaged:
		return resource + ": " + ratio("averageValue")
	case resource != "":
		return resource + ": " + percent(measured.text(source+".current.averageUtilization"), unknown) + "/" + percent(metric.text(source+".target.averageUtilization"), "<auto>")
	case source == "pods":
		return ratio("averageValue")
	case averaged:
		return ratio("averageValue") + " (avg)"
	default:
		return ratio("value")
	}
}

func percent(value, instead string) string {
	if value == "" {
		return instead
	}
	return value + "%"
}
