package cluster_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	coreEvent    = `{apiVersion: v1, kind: Event, metadata: {name: placed}}`
	groupedEvent = `{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: placed}, regarding: {kind: Pod, name: web}, reason: Placed,
  note: done, action: Bind, reportingController: example.com/placer, reportingInstance: one, eventTime: "2025-01-01T00:00:00.000001Z", type: Normal}`
)

func TestAnEventIsOneObjectInBothGroups(t *testing.T) {
	for name, store := range map[string]func(*harness){
		"written": func(h *harness) { h.apply(parse(groupedEvent)) },
		"loaded":  func(h *harness) { h.check(h.Load(h.ctx, parse(groupedEvent))) },
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t, cluster.Options{})
			store(h)
			core := object.Map(h.must(h.get(parse(coreEvent))).Object)
			if core.String("message") != "done" || core.String("involvedObject", "name") != "web" || core.String("reportingComponent") != "example.com/placer" {
				t.Errorf("the core group shows %v", core)
			}
			if _, err := h.Create(h.ctx, parse(coreEvent), metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
				t.Errorf("creating the same name in the other group gave %v", err)
			}
			h.must(h.merge(parse(coreEvent), `{"message":"again"}`))
			if note := h.must(h.get(parse(groupedEvent))).Object["note"]; note != "again" {
				t.Errorf("after a patch in the core group, the note is %q", note)
			}
			if entries := h.must(h.get(parse(coreEvent))).GetManagedFields(); len(entries) > 1 {
				t.Errorf("a server drops the entries of the other group, but there are %v", entries)
			}
			if _, err := h.merge(parse(groupedEvent), `{"note":"once more"}`); !apierrors.IsInvalid(err) {
				t.Errorf("events.k8s.io lets no note change, but the patch gave %v", err)
			}
			h.check(h.remove(parse(groupedEvent), metav1.DeleteOptions{}))
			if _, err := h.get(parse(coreEvent)); !apierrors.IsNotFound(err) {
				t.Errorf("after a delete in the other group, the get gave %v", err)
			}
		})
	}
}

func TestAPolicySeesAnEventInItsOwnGroup(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: quiet}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [events]}]},
  validations: [{expression: "object.message != 'done'"}]}}`))
	h.apply(parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: quiet},
  spec: {policyName: quiet, validationActions: [Deny]}}`))
	if _, err := h.Create(h.ctx, parse(groupedEvent), metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
		t.Errorf("the create gave %v", err)
	}
	h.apply(with(groupedEvent, "begun", "note"))
}
