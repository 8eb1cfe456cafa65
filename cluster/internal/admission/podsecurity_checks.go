package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/kubeapply/kubeapply/internal/object"
)

// sinceProbeHosts is the one version of the standards that we supply where pod-security-admission
// is older, because it is the default release's.
const sinceProbeHosts = 34

// standards are the checks of the pod-security-admission in the importer's go.mod, in the server's order.
type standards struct {
	checks []policy.Check
	// newest is the last minor version that changed one of them.
	newest int
}

var securityStandards = sync.OnceValue(func() standards {
	s := standards{checks: policy.DefaultChecks()}
	for _, check := range s.checks {
		s.newest = max(s.newest, check.Versions[len(check.Versions)-1].MinimumVersion.Minor())
	}
	if s.newest < sinceProbeHosts {
		s.newest = sinceProbeHosts
		s.checks = append(s.checks, policy.Check{ID: "hostProbesAndHostLifecycle", Level: api.LevelBaseline, Versions: []policy.VersionedCheck{
			{MinimumVersion: api.MajorMinorVersion(1, sinceProbeHosts), CheckPod: checkProbeHosts},
		}})
	}
	slices.SortFunc(s.checks, func(a, b policy.Check) int {
		return cmp.Or(api.CompareLevels(a.Level, b.Level), cmp.Compare(a.ID, b.ID))
	})
	return s
})

// at returns the checks of a level at a minor version.
func (s standards) at(level api.Level, minor int) (checks []policy.CheckPodFn) {
	chosen := map[policy.CheckID]policy.CheckPodFn{}
	for _, check := range s.checks {
		var current policy.VersionedCheck
		for _, version := range check.Versions {
			if version.MinimumVersion.Minor() <= minor && api.CompareLevels(check.Level, level) <= 0 {
				current = version
			}
		}
		chosen[check.ID] = current.CheckPod
		for _, weaker := range current.OverrideCheckIDs {
			delete(chosen, weaker)
		}
	}
	for _, check := range s.checks {
		if run := chosen[check.ID]; run != nil {
			checks = append(checks, run)
		}
	}
	return checks
}

// verdict is what the standards say of a Pod.
type verdict struct {
	policy.AggregateCheckResult
	// unsure says why the server's verdict may be another, if it may.
	unsure string
}

// judge takes a Pod or a template. A server reads a version beyond its own as its own.
func (r *Request) judge(level api.LevelVersion, pod object.Map) (found verdict) {
	if level.Level == api.LevelPrivileged {
		found.Allowed = true
		return found
	}
	minor := r.Kind.Minor
	if !level.Latest() {
		minor = min(minor, level.Minor())
	}
	var typed corev1.PodTemplateSpec
	content := map[string]any{"metadata": map[string]any{"annotations": pod.Get("metadata", "annotations")}, "spec": pod.Get("spec")}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &typed); err != nil {
		return verdict{unsure: fmt.Sprintf("its spec cannot be read: %v", err)}
	}
	known := securityStandards()
	var results []policy.CheckResult
	for _, check := range known.at(level.Level, minor) {
		results = append(results, check(&typed.ObjectMeta, &typed.Spec))
	}
	found.AggregateCheckResult = policy.AggregateCheckResults(results)
	if minor > known.newest {
		found.unsure = fmt.Sprintf("this build has the standards up to v1.%d, not v1.%d; by those, nothing is wrong", known.newest, minor)
		if !found.Allowed {
			found.unsure = fmt.Sprintf("this build has the standards up to v1.%d, not v1.%d; those forbid: %s", known.newest, minor, found.ForbiddenDetail())
		}
	}
	return found
}

// checkProbeHosts forbids a probe or a lifecycle handler to make the node call another host.
func checkProbeHosts(_ *metav1.ObjectMeta, spec *corev1.PodSpec) policy.CheckResult {
	var uses []string
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		note := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
			for _, host := range []string{cmp.Or(get, &corev1.HTTPGetAction{}).Host, cmp.Or(socket, &corev1.TCPSocketAction{}).Host} {
				if host != "" {
					uses = append(uses, fmt.Sprintf("container %q uses host %q", container.Name, host))
				}
			}
		}
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
			if probe != nil {
				note(probe.HTTPGet, probe.TCPSocket)
			}
		}
		lifecycle := cmp.Or(container.Lifecycle, &corev1.Lifecycle{})
		for _, handler := range []*corev1.LifecycleHandler{lifecycle.PostStart, lifecycle.PreStop} {
			if handler != nil {
				note(handler.HTTPGet, handler.TCPSocket)
			}
		}
	}
	return policy.CheckResult{Allowed: len(uses) == 0, ForbiddenReason: "probe or lifecycle host", ForbiddenDetail: strings.Join(slices.Compact(uses), ", ")}
}
