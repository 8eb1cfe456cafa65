package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
)

// workloadWith returns one whose container has more fields.
func workloadWith(kind, name, spec, container string) string {
	pod := "containers: [{name: web, " + container + " image: web}]"
	selected := "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {" + pod + "}}"
	job := "template: {spec: {restartPolicy: Never, " + pod + "}}"
	switch kind {
	case "Job":
		return made("batch/v1", kind, name, "", "spec: {"+spec+job+"}")
	case "CronJob":
		return made("batch/v1", kind, name, "", "spec: {schedule: '@daily', jobTemplate: {spec: {"+spec+job+"}}}")
	case "ReplicationController":
		return made("v1", kind, name, "", "spec: {"+spec+strings.Replace(selected, "{matchLabels: {a: b}}", "{a: b}", 1)+"}")
	default:
		return made("apps/v1", kind, name, "", "spec: {"+spec+selected+"}")
	}
}

func quota(resource, used, hard string) string {
	limits := fmt.Sprintf("hard: {%s: '%s'}", resource, hard)
	return made("v1", "ResourceQuota", "budget", "namespace: default", fmt.Sprintf("spec: {%s}, status: {%s, used: {%s: '%s'}}", limits, limits, resource, used))
}

func TestWillThePodsBeAdmitted(t *testing.T) {
	type texts = []string
	web := func(name string, replicas int, container string) string {
		return workloadWith("Deployment", name, fmt.Sprintf("replicas: %d,", replicas), container)
	}
	cpu := func(amount string) string { return "resources: {requests: {cpu: " + amount + "}}," }
	const (
		edited   = "args: [new],"
		recreate = "replicas: 3, strategy: {type: Recreate},"
		claims   = "volumeClaimTemplates: [{metadata: {name: data}, " + claimSpec + "}],"
		mount    = "volumeMounts: [{name: data, mountPath: /data}],"
	)
	baseline := made("v1", "Namespace", "default", "labels: {pod-security.kubernetes.io/enforce: baseline}", "")
	limits := made("v1", "LimitRange", "limits", "namespace: default", "spec: {limits: [{type: Container, default: {cpu: 200m}}]}")
	type test struct {
		reason, rule string
		last, next   texts
		// refused is the one workload whose Pods are, and because is in the reason.
		refused, because string
	}
	tests := []test{
		{"a harmless Pod", baseline, nil, texts{web("a", 1, "")}, "", ""},
		{"no Pod is made", baseline, nil, texts{web("a", 0, "securityContext: {privileged: true},")}, "", ""},
		{"a default limit below the request", limits, nil, texts{web("a", 1, cpu("1"))}, "a", "limit"},
		{"a rule that the plan brings", "", nil, texts{web("a", 1, cpu("1")), limits}, "a", "limit"},
		{"a name too long for the revision label", "", nil, texts{workloadWith("StatefulSet", strings.Repeat("n", 53), "", "")}, strings.Repeat("n", 53), "63"},
		{"the longest name, and a claim's volume", "", nil, texts{workloadWith("StatefulSet", strings.Repeat("n", 52), claims, mount)}, "", ""},
		{"a claim too large", quota("requests.storage", "0", "2Gi"), nil, texts{workloadWith("StatefulSet", "a", "replicas: 3,"+claims, mount)}, "a", "3Gi"},
		{"a quota wants requests", quota("requests.cpu", "0", "1"), nil, texts{web("a", 1, "")}, "a", "must specify"},
		{"a new label in a full namespace", quota("pods", "3", "3"), texts{web("a", 3, "")},
			texts{strings.Replace(web("a", 3, ""), "name: a,", "name: a, labels: {new: label}", 1)}, "", ""},
		{"one more fits", quota("pods", "3", "4"), texts{web("a", 3, "")}, texts{web("a", 4, "")}, "", ""},
		{"27 more do not", quota("pods", "3", "4"), texts{web("a", 3, "")}, texts{web("a", 30, "")}, "a", "27 more of pods"},
		{"the surge fits", quota("pods", "3", "4"), texts{web("a", 3, "")}, texts{web("a", 3, edited)}, "", ""},
		{"the surge does not", quota("pods", "3", "3"), texts{web("a", 3, "")}, texts{web("a", 3, edited)}, "a", "surge"},
		{"no surge", quota("pods", "3", "3"), texts{workloadWith("Deployment", "a", recreate, "")}, texts{workloadWith("Deployment", "a", recreate, edited)}, "", ""},
		{"larger Pods", quota("requests.cpu", "3", "5"), texts{workloadWith("StatefulSet", "a", "replicas: 3,", cpu("1"))},
			texts{workloadWith("StatefulSet", "a", "replicas: 3,", cpu("2"))}, "a", "3 more of requests.cpu"},
		{"smaller Pods still surge", quota("requests.cpu", "6", "6"), texts{web("a", 3, cpu("2"))}, texts{web("a", 3, cpu("1"))}, "a", "surge"},
		{"each fits, and both do not", quota("pods", "0", "3"), nil, texts{web("a", 2, ""), web("b", 2, "")}, "b", "other workloads"},
		{"another makes room", quota("pods", "4", "4"), texts{web("a", 1, ""), web("b", 3, "")}, texts{web("a", 3, ""), web("b", 1, "")}, "", ""},
		{"a renamed one takes its own place", quota("pods", "3", "3"), texts{web("a", 3, "")}, texts{web("b", 3, "")}, "", ""},
		{"a Job runs no more than it must complete", quota("pods", "0", "2"), nil, texts{workloadWith("Job", "a", "parallelism: 5, completions: 2,", "")}, "", ""},
	}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"} {
		tests = append(tests, test{"a privileged " + kind, baseline, nil, texts{workloadWith(kind, "a", "", "securityContext: {privileged: true},")}, "a", "baseline"})
	}
	for _, tt := range tests {
		t.Run(tt.reason, func(t *testing.T) {
			chart := func(objects texts) string { return documents(append(texts{configMap("")}, objects...)...) }
			w := newWorld(t).mustPlay(helm3(explain.HelmInstall, chart(tt.last)))
			if err := w.cluster.Load(t.Context(), objects("---\n"+tt.rule)...); err != nil {
				t.Fatal(err)
			}
			report := w.plan(helm3(explain.HelmUpgrade, chart(tt.next)))
			switch found := report.Findings(explain.Refusal); {
			case report.Refused():
				t.Fatalf("the plan is refused: %+v", report)
			case tt.refused == "" && len(found) == 0:
			case len(found) != 1 || found[0].Object.Name != tt.refused || !found[0].Surprising || !strings.Contains(found[0].Reason, tt.because):
				t.Errorf("got %+v, want a refusal of the Pods of %q that says %q", found, tt.refused, tt.because)
			case !slices.ContainsFunc(report.Warnings, func(text string) bool { return strings.Contains(text, found[0].Reason) }):
				t.Errorf("the warnings lack it: %q", report.Warnings)
			}
		})
	}
}
