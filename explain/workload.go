package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The kinds that Pods come from.
const (
	deploymentKind  = "Deployment.apps"
	statefulSetKind = "StatefulSet.apps"
	daemonSetKind   = "DaemonSet.apps"
	replicaSetKind  = "ReplicaSet.apps"
	controllerKind  = "ReplicationController"
	jobKind         = "Job.batch"
	cronJobKind     = "CronJob.batch"
	podKind         = "Pod"
)

// someHash stands for a hash of the Pod template. Most are this long, and none is longer.
const someHash = "xxxxxxxxxx"

// longestPrefix is how much of a workload's name is left in a Pod's generated one.
const longestPrefix = 57

// workload is a stored object that stands for Pods. A Pod stands for itself.
type workload struct {
	content object.Map
	kind    string
	// spec has the Pod template. For a CronJob it is that of its Jobs.
	spec object.Map
}

func isWorkload(id object.ID) bool {
	return slices.Contains([]string{
		deploymentKind, statefulSetKind, daemonSetKind, replicaSetKind, controllerKind, jobKind, cronJobKind, podKind,
	}, id.GroupKind.String())
}

// workloadOf returns nil for any other object.
func workloadOf(content object.Map) *workload {
	id := content.ID()
	if !isWorkload(id) {
		return nil
	}
	w := &workload{content, id.GroupKind.String(), content.Map("spec")}
	if w.kind == cronJobKind {
		w.spec = w.spec.Map("jobTemplate", "spec")
	}
	return w
}

func (w *workload) template() map[string]any {
	if w.kind == podKind {
		return w.content
	}
	return w.spec.Map("template")
}

func (w *workload) templatePath() string {
	if w.kind == cronJobKind {
		return ".spec.jobTemplate.spec.template"
	}
	return ".spec.template"
}

func (w *workload) keepsPodsRunning() bool {
	return w.kind != jobKind && w.kind != cronJobKind && w.kind != podKind
}

// pods is how many run at once. w may be nil.
func (w *workload) pods() int64 {
	if w == nil {
		return 0
	}
	count := func(path ...string) int64 {
		if !w.spec.Has(path...) {
			return 1
		}
		return w.spec.Int(path...)
	}
	switch w.kind {
	case daemonSetKind: // a new one has no status, and some node will run it
		return max(1, w.content.Int("status", "desiredNumberScheduled"))
	case jobKind, cronJobKind:
		if w.spec.Bool("suspend") || w.content.Bool("spec", "suspend") || w.hasFinished() {
			return 0
		}
		if w.spec.Has("completions") {
			return min(count("parallelism"), count("completions"))
		}
		return count("parallelism")
	default:
		return count("replicas")
	}
}

func (w *workload) hasFinished() bool {
	return conditions.Holds(w.content, "Complete") || conditions.Holds(w.content, "Failed")
}

// replacesPods reports whether the controller replaces the Pods of an older template.
func (w *workload) replacesPods() bool {
	switch w.kind {
	case deploymentKind:
		return !w.spec.Bool("paused")
	case statefulSetKind, daemonSetKind:
		return w.spec.String("updateStrategy", "type") != "OnDelete" && w.spec.Int("updateStrategy", "rollingUpdate", "partition") < w.pods()
	default:
		return w.kind == cronJobKind
	}
}

// surge is how many more Pods there may be while they are replaced.
func (w *workload) surge() int64 {
	strategy := w.spec.Map("strategy")
	if w.kind == daemonSetKind {
		strategy = w.spec.Map("updateStrategy")
	}
	most := intstr.Parse(fmt.Sprint(strategy.Get("rollingUpdate", "maxSurge")))
	surge, _ := intstr.GetScaledValueFromIntOrPercent(&most, int(w.pods()), true) // without one, there is none
	return int64(surge)
}

// pod returns a Pod as the controller makes it. Its name is one that no stored Pod has.
func (w *workload) pod() object.Map {
	id, template := w.content.ID(), object.Map(object.CopyMap(w.template()))
	pod := object.Map{"apiVersion": "v1", "kind": podKind, "spec": map[string]any(template.Ensure("spec"))}
	metadata := pod.Ensure("metadata")
	metadata["namespace"], metadata["name"] = id.Namespace, strings.TrimRight(id.Name[:min(len(id.Name), longestPrefix)], ".")+"-"+someHash[:5]
	metadata.Take(template.Map("metadata"), "labels")
	metadata.Take(template.Map("metadata"), "annotations")
	labels := metadata.Ensure("labels")
	switch w.kind {
	case deploymentKind:
		labels["pod-template-hash"] = someHash
	case daemonSetKind:
		labels["controller-revision-hash"], labels["pod-template-generation"] = someHash, "1"
	case statefulSetKind:
		w.giveIdentity(pod)
	case cronJobKind:
		job := id.Name + "-29000000" // the minute that it is due
		labels["job-name"], labels["batch.kubernetes.io/job-name"] = job, job
	}
	if w.spec.String("completionMode") == "Indexed" {
		labels["batch.kubernetes.io/job-completion-index"] = "0"
	}
	return pod
}

// giveIdentity makes a Pod the last of a StatefulSet, which has the longest name.
func (w *workload) giveIdentity(pod object.Map) {
	set, ordinal := w.content.ID().Name, strconv.FormatInt(w.spec.Int("ordinals", "start")+max(w.pods(), 1)-1, 10)
	name, labels, spec := set+"-"+ordinal, pod.Map("metadata", "labels"), pod.Map("spec")
	labels["controller-revision-hash"], labels["statefulset.kubernetes.io/pod-name"] = set+"-"+someHash, name
	labels["apps.kubernetes.io/pod-index"] = ordinal
	spec["hostname"], spec["subdomain"] = name, w.spec.String("serviceName")

	var volumes []any
	claimed := map[string]bool{}
	for _, claim := range w.spec.Maps("volumeClaimTemplates") {
		volume := claim.String("metadata", "name")
		claimed[volume] = true
		volumes = append(volumes, map[string]any{"name": volume, "persistentVolumeClaim": map[string]any{"claimName": volume + "-" + name}})
	}
	for _, volume := range spec.Maps("volumes") {
		if !claimed[volume.String("name")] {
			volumes = append(volumes, map[string]any(volume))
		}
	}
	spec["volumes"] = volumes
}

// claims returns those that a StatefulSet makes before each Pod, under names that no stored claim has.
func (w *workload) claims() (claims []object.Map) {
	for _, template := range w.spec.Maps("volumeClaimTemplates") {
		metadata := map[string]any{"namespace": w.content.ID().Namespace, "name": template.String("metadata", "name") + "-" + someHash[:5]}
		claims = append(claims, object.Map{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": template.Get("spec")})
	}
	return claims
}
