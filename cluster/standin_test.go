package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

func TestTheStandInWritesWhatClientsWaitFor(t *testing.T) {
	const (
		containers = `containers: [{name: c, image: i}]`
		selected   = `selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {` + containers + `}}`
		runOnce    = `template: {spec: {restartPolicy: Never, ` + containers + `}}`
	)
	for _, c := range []struct {
		why, apiVersion, kind, spec string
		// status has some fields of the status, and holds the conditions that are true.
		status, holds string
	}{
		{"a Deployment", "apps/v1", "Deployment", "replicas: 2, " + selected,
			`{observedGeneration: 1, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}`, "Available Progressing"},
		{"a Deployment without replicas", "apps/v1", "Deployment", "replicas: 0, " + selected, `{observedGeneration: 1, replicas: null}`, "Available Progressing"},
		{"a Deployment that starts paused", "apps/v1", "Deployment", "paused: true, " + selected, `{observedGeneration: 1, replicas: null}`, ""},
		{"a StatefulSet", "apps/v1", "StatefulSet", "replicas: 2, " + selected,
			`{observedGeneration: 1, replicas: 2, currentReplicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}`, ""},
		{"a DaemonSet", "apps/v1", "DaemonSet", selected, `{observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1, numberAvailable: 1}`, ""},
		{"a ReplicaSet", "apps/v1", "ReplicaSet", selected, `{observedGeneration: 1, readyReplicas: 1}`, ""},
		{"a Job", "batch/v1", "Job", runOnce, `{succeeded: 1}`, "SuccessCriteriaMet Complete"},
		{"a work queue", "batch/v1", "Job", "parallelism: 4, " + runOnce, `{succeeded: 4}`, "SuccessCriteriaMet Complete"},
		{"an indexed Job", "batch/v1", "Job", "completions: 3, completionMode: Indexed, " + runOnce, `{succeeded: 3, completedIndexes: 0-2}`, "SuccessCriteriaMet Complete"},
		{"a suspended Job", "batch/v1", "Job", "suspend: true, " + runOnce, `{succeeded: null, startTime: null}`, ""},
		{"another controller's Job", "batch/v1", "Job", "managedBy: example.com/queue, " + runOnce, `{succeeded: null}`, ""},
		{"a Pod that keeps running", "v1", "Pod", containers, `{phase: Running}`, "PodScheduled Initialized ContainersReady Ready"},
		{"a Pod that ends", "v1", "Pod", "restartPolicy: OnFailure, initContainers: [{name: i, image: i}], " + containers, `{phase: Succeeded}`, "PodScheduled Initialized"},
		{"a gated Pod", "v1", "Pod", "schedulingGates: [{name: wait}], " + containers, `{phase: Pending}`, ""},
		{"a claim", "v1", "PersistentVolumeClaim", "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}",
			`{phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}`, ""},
		{"a load balancer", "v1", "Service", "type: LoadBalancer, ports: [{port: 80}]", `{loadBalancer: {ingress: [{hostname: x.default.invalid}]}}`, ""},
		{"another Service", "v1", "Service", "ports: [{port: 80}]", `{loadBalancer: {}}`, ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			h := start(t, cluster.Options{ReadyWorkloads: true})
			answer := h.apply(parse(fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: x}, spec: {%s}}`, c.apiVersion, c.kind, c.spec)))
			stored := h.must(h.get(answer))
			status := object.AsMap(stored.Object["status"])
			for name, want := range parse(c.status).Object {
				if !object.Equal(status[name], want) {
					t.Errorf("status.%s is %v, want %v", name, status[name], want)
				}
			}
			if got := trueConditions(stored); got != c.holds {
				t.Errorf("the conditions %q hold, want %q", got, c.holds)
			}
			if !object.Equal(stored.Object["spec"], answer.Object["spec"]) || len(h.warnings) > 0 {
				t.Errorf("the spec became %v, with the warnings %q", stored.Object["spec"], h.warnings)
			}
			end := inside.Of(h.Cluster).LogEnd()
			if inside.Of(h.Cluster).MakeReady(h.ctx, object.Map(stored.Object).ID()); inside.Of(h.Cluster).LogEnd() != end {
				t.Error("a second look wrote again")
			}
		})
	}
}

func trueConditions(obj *unstructured.Unstructured) string {
	var names []string
	for _, condition := range object.Map(obj.Object).Maps("status", "conditions") {
		if condition["status"] == "True" {
			names = append(names, condition.String("type"))
		}
	}
	return strings.Join(names, " ")
}

func (h *harness) replicaSets() []*unstructured.Unstructured {
	h.t.Helper()
	sets, err := h.List(h.ctx, schema.FromAPIVersionAndKind("apps/v1", "ReplicaSet"), "", metav1.ListOptions{})
	h.check(err)
	return sets
}

// wantHistory compares each ReplicaSet's revision, image and ready replicas.
func (h *harness) wantHistory(want ...string) {
	h.t.Helper()
	var got []string
	for _, obj := range h.replicaSets() {
		set := object.Map(obj.Object)
		got = append(got, fmt.Sprint(obj.GetAnnotations()["deployment.kubernetes.io/revision"], " ",
			set.Maps("spec", "template", "spec", "containers")[0]["image"], " x", set.Int("status", "readyReplicas")))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		h.t.Fatalf("the ReplicaSets are %q, want %q; warnings: %q", got, want, h.warnings)
	}
}

func webWith(image string) *unstructured.Unstructured {
	return parse(strings.Replace(web, "web:1", image, 1))
}

func TestADeploymentKeepsItsHistoryInReplicaSets(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true, Stock: true})
	deployment := h.apply(parse(web))
	h.wantHistory("1 web:1 x3")
	h.apply(webWith("web:2"))
	h.wantHistory("1 web:1 x0", "2 web:2 x3")
	h.apply(parse(web))
	h.wantHistory("2 web:2 x0", "3 web:1 x3")
	h.must(h.merge(deployment, `{"spec": {"replicas": 5}}`, "scale"))
	h.wantHistory("2 web:2 x0", "3 web:1 x5")

	h.must(h.merge(deployment, `{"spec": {"paused": true, "replicas": 4, "template": {"spec": {"containers": [{"name": "web", "image": "web:3"}]}}}}`))
	h.wantHistory("2 web:2 x0", "3 web:1 x4")
	h.must(h.merge(deployment, `{"spec": {"paused": false, "revisionHistoryLimit": 1}}`))
	h.wantHistory("3 web:1 x0", "4 web:3 x4")

	for _, set := range h.replicaSets() {
		if set.GetAnnotations()["deployment.kubernetes.io/revision"] == "4" {
			h.must(h.merge(set, `{"metadata": {"ownerReferences": null}, "spec": {"replicas": 9}}`))
		}
	}
	h.wantHistory("3 web:1 x0", "4 web:3 x4")

	for _, set := range h.replicaSets() {
		h.check(h.remove(set, metav1.DeleteOptions{}))
	}
	h.wantHistory("4 web:3 x4")
	h.check(h.remove(deployment, metav1.DeleteOptions{}))
	h.wantHistory()
}

func TestTheStandInIsOffByDefault(t *testing.T) {
	h := start(t, cluster.Options{Stock: true})
	if answer := h.apply(parse(web)); !object.Equal(h.must(h.get(answer)).Object, answer.Object) {
		t.Error("the Deployment was written again")
	}
	h.wantHistory()
}

func TestTheStandInCollectsNoGarbage(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true})
	h.check(h.remove(h.apply(parse(web)), metav1.DeleteOptions{}))
	h.apply(parse(web))
	h.wantHistory("1 web:1 x3", "1 web:1 x3")
}

func TestTheStandInMarksItsWrites(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true})
	quota := h.apply(parse(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {count/replicasets.apps: "5"}}}`))
	h.must(h.merge(quota, `{"status": {"hard": {"count/replicasets.apps": "5"}, "used": {"count/replicasets.apps": "0"}}}`, "status"))
	from := inside.Of(h.Cluster).LogEnd()
	h.Cluster = inside.Of(h.Cluster).Telling(inside.Listener{Caused: func(change inside.Change) { t.Errorf("a plan would report %s", change.ID) }})
	h.apply(parse(web))

	changes, _ := inside.Of(h.Cluster).Changes(from)
	var got []string
	for _, change := range changes {
		got = append(got, fmt.Sprint(change.ID.Kind, "/", change.Subresource, " ", change.StandIn))
	}
	if want := []string{"Deployment/ false", "ResourceQuota/status true", "ReplicaSet/ true", "ReplicaSet/status true", "Deployment/status true"}; !slices.Equal(got, want) {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

func TestATestCanMakeAWorkloadFail(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true})
	deployment := h.apply(parse(web))
	failed := h.must(h.merge(deployment, `{"status": {"readyReplicas": 0, "availableReplicas": 0}}`, "status"))
	if !object.Equal(h.must(h.get(deployment)).Object, failed.Object) {
		t.Error("the status was put back")
	}
	h.apply(webWith("web:2"))
	if ready := object.Map(h.must(h.get(deployment)).Object).Int("status", "readyReplicas"); ready != 3 {
		t.Errorf("%d replicas are ready after the next rollout", ready)
	}
}

func TestLoadedWorkloadsBecomeReady(t *testing.T) {
	for uid, history := range map[string][]string{"": nil, "1234": {"1 web:1 x3"}} {
		h := start(t, cluster.Options{ReadyWorkloads: true})
		deployment := parse(web)
		if uid != "" {
			deployment = with(web, uid, "metadata", "uid")
		}
		h.check(h.Load(h.ctx, deployment))
		h.wantHistory(history...)
		if got := trueConditions(h.must(h.get(deployment))); got != "Available Progressing" {
			t.Errorf("with the uid %q, the conditions %q hold; warnings: %q", uid, got, h.warnings)
		}
	}
}

func TestADeletedClaimGoesWithItsLastPod(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true, Stock: true})
	claim := h.apply(parse(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`))
	pod := h.apply(parse(`{apiVersion: v1, kind: Pod, metadata: {name: db},
  spec: {nodeName: node-1, containers: [{name: c, image: i}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`))
	h.check(h.remove(claim, metav1.DeleteOptions{}))
	h.must(h.get(claim))
	h.check(h.remove(pod, metav1.DeleteOptions{}))
	for _, obj := range []*unstructured.Unstructured{pod, claim} {
		if _, err := h.get(obj); !apierrors.IsNotFound(err) {
			t.Errorf("the %s is still there: %v", obj.GetKind(), err)
		}
	}
}

func TestARefusedReplicaSetLeavesItsDeploymentUnready(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true, Validating: []cluster.Hook{func(_ context.Context, a *cluster.Admission) error {
		if a.Object.GetKind() == "ReplicaSet" {
			return errors.New("no sets here")
		}
		return nil
	}}})
	if got := trueConditions(h.must(h.get(h.apply(parse(web))))); got != "" || h.warningsWith("no sets here") != 1 {
		t.Errorf("the conditions %q hold, with the warnings %q", got, h.warnings)
	}
}

func TestConcurrentRolloutsEndInOneReadyReplicaSet(t *testing.T) {
	h := &harness{Cluster: cluster.New(cluster.Options{ReadyWorkloads: true}), t: t, ctx: t.Context()}
	ctx := cluster.WithWarnings(t.Context(), func(text string) { t.Error(text) })
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Add(1)
		go func() {
			defer writers.Done()
			if _, err := h.Apply(ctx, webWith(fmt.Sprint("web:", i)), metav1.ApplyOptions{FieldManager: "test"}); err != nil {
				t.Error(err)
			}
		}()
	}
	writers.Wait()
	deployment := object.Map(h.must(h.get(parse(web))).Object)
	if deployment.Int("status", "observedGeneration") != deployment.Int("metadata", "generation") {
		t.Errorf("the status is %v", deployment["status"])
	}
	for _, obj := range h.replicaSets() {
		set, want := object.Map(obj.Object), int64(0)
		if object.Equal(set.Get("spec", "template", "spec"), deployment.Get("spec", "template", "spec")) {
			want = 3
		}
		if got := set.Int("status", "readyReplicas"); got != want {
			t.Errorf("%s has %d ready replicas, want %d", obj.GetName(), got, want)
		}
	}
}
