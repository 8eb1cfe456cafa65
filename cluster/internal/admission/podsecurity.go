package admission

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/pod-security-admission/api"

	"github.com/kubeapply/kubeapply/internal/object"
)

// enforcePodSecurity refuses a Pod that is below its namespace's level, warns of a workload whose
// Pods would be, and checks the labels that set the level.
func enforcePodSecurity(r *Request) error {
	if r.Operation == Delete || r.Subresource != "" && !r.addsEphemeralContainers() {
		return nil
	}
	switch r.ID.GroupKind {
	case namespaceKind.GroupKind():
		return r.checkSecurityLabels()
	case podKind.GroupKind():
		return r.checkPodSecurity()
	}
	if template := podTemplateOf(r.ID.GroupKind, r.Object); template != nil {
		home, _ := r.Namespace()
		levels, _ := securityLevels(home)
		r.warnOfViolations(levels.Warn, template)
	}
	return nil
}

func podTemplateOf(kind runtimeschema.GroupKind, obj object.Map) object.Map {
	switch kind.String() {
	case "PodTemplate":
		return obj.Map("template")
	case "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch":
		return obj.Map("spec", "template")
	case "CronJob.batch":
		return obj.Map("spec", "jobTemplate", "spec", "template")
	default:
		return nil
	}
}

// securityLevels reads a namespace's labels. Without them, everything is allowed.
func securityLevels(namespace object.Map) (api.Policy, field.ErrorList) {
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	return api.PolicyToEvaluate(namespace.StringMap("metadata", "labels"), api.Policy{Enforce: open, Audit: open, Warn: open})
}

func (r *Request) checkPodSecurity() error {
	images := func(pod object.Map) []string {
		return namesAt(slices.Concat(containersOf(pod.Map("spec")), pod.Maps("spec", "ephemeralContainers")), "image")
	}
	if r.Operation == Update && slices.Equal(images(r.Object), images(r.Old)) {
		return nil
	}
	home, presence := r.Namespace()
	if presence == Unknown {
		r.noteUnknownLevel()
		return nil
	}
	levels, _ := securityLevels(home)
	switch found := r.judge(levels.Enforce, r.Object); {
	case found.unsure != "":
		r.NotChecked("pod-security-version", fmt.Sprintf("the server may refuse %s by PodSecurity %q: %s", r.ID, levels.Enforce, found.unsure))
	case !found.Allowed:
		return r.forbidden("violates PodSecurity %q: %s", levels.Enforce, found.ForbiddenDetail())
	case levels.Warn != levels.Enforce:
		r.warnOfViolations(levels.Warn, r.Object)
	}
	return nil
}

// noteUnknownLevel names the lowest level that would refuse the Pod, if any would.
func (r *Request) noteUnknownLevel() {
	for _, level := range []api.Level{api.LevelBaseline, api.LevelRestricted} {
		if !r.judge(api.LevelVersion{Level: level, Version: api.LatestVersion()}, r.Object).Allowed {
			r.Assumed(fmt.Sprintf("%s lacks Namespace %s, which refuses %s if it enforces the Pod security level %q", r.Seen(), r.ID.Namespace, r.ID, level))
			return
		}
	}
}

func (r *Request) warnOfViolations(level api.LevelVersion, pod object.Map) {
	switch found := r.judge(level, pod); {
	case found.unsure != "":
		r.NotChecked("pod-security-version", fmt.Sprintf("whether %s would violate PodSecurity %q: %s", r.ID, level, found.unsure))
	case !found.Allowed:
		r.Warn(fmt.Sprintf("would violate PodSecurity %q: %s", level, found.ForbiddenDetail()))
	}
}

// checkSecurityLabels lets an update keep the faults that a namespace has, and only those.
func (r *Request) checkSecurityLabels() error {
	levels, faults := securityLevels(r.Object)
	before, faultsBefore := securityLevels(r.Old)
	if len(faults) > 0 && !reflect.DeepEqual(faults, faultsBefore) {
		return apierrors.NewInvalid(r.ID.GroupKind, r.ID.Name, faults)
	}
	level := levels.Enforce
	stricter := level.Version != before.Enforce.Version || api.CompareLevels(level.Level, before.Enforce.Level) > 0
	if r.Operation == Update && level.Level != api.LevelPrivileged && stricter {
		r.warnOfExistingPods(level)
	}
	return nil
}

// warnOfExistingPods gives one warning for the Pods that violate a new level in the same way.
func (r *Request) warnOfExistingPods(level api.LevelVersion) {
	const mostNamed = 3
	violators := map[string][]string{}
	for _, pod := range r.List(podKind, r.ID.Name) {
		switch found := r.judge(level, pod); {
		case found.unsure != "":
			r.NotChecked("pod-security-version", fmt.Sprintf("whether the Pods of %s violate PodSecurity %q: %s", r.ID, level, found.unsure))
		case !found.Allowed:
			violators[found.ForbiddenReason()] = append(violators[found.ForbiddenReason()], pod.ID().Name)
		}
	}
	for _, reason := range sortedKeys(violators) {
		names := violators[reason]
		if rest := len(names) - mostNamed; rest > 0 {
			names = append(names[:mostNamed], fmt.Sprintf("%d more", rest))
		}
		r.Warn(fmt.Sprintf("existing pods in namespace %q violate the new PodSecurity enforce level %q: %s (%s)",
			r.ID.Name, level, strings.Join(names, ", "), reason))
	}
}
