package explain

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// This file asks whether the Pods of a written workload will be admitted. The server stores a
// workload without a look at that, and only its controller hears the answer.

// podChange is what a plan does to the Pods of one workload.
type podChange struct {
	e *explanation
	// before is nil for a new workload, and after for a deleted one.
	before, after *workload
	// oldUse and newUse are what one Pod of each takes from the quotas.
	oldUse, newUse usage
	// refusal says why its Pods would be refused.
	refusal string
}

// tryPods adds a finding to each workload whose Pods would be refused, and returns a warning for each.
func (p *planner) tryPods(ctx context.Context, explanations []*explanation, lost map[object.ID]bool) (warnings []string) {
	var changes []*podChange
	var trial *podTrial
	for _, e := range explanations {
		id := e.Ref.id()
		if !e.Written || e.dryRun || e.Outcome == Refused || lost[id] || !isWorkload(id) {
			continue
		}
		if trial == nil {
			trial = p.newPodTrial(ctx)
		}
		if !trial.mayRefuse(ctx, id) {
			continue
		}
		result := p.reread(ctx, e.result)
		if e.scene != nil { // a rehearsed script may write it twice
			changes = slices.DeleteFunc(changes, func(earlier *podChange) bool { return earlier.e.Ref == e.Ref })
		}
		change := &podChange{e: e, before: workloadOf(contentOf(result.Before)), after: workloadOf(contentOf(result.After))}
		if e.Outcome == Deleted {
			change.after = nil
		}
		trial.measure(ctx, change)
		changes = append(changes, change)
	}
	if len(changes) > 0 {
		trial.quotas.charge(changes)
	}
	for _, change := range changes {
		if change.refusal != "" && change.after.kind != podKind { // the server has judged a Pod itself
			warnings = append(warnings, change.report())
		}
	}
	return warnings
}

// tryHookPods returns an item for each hook whose Pods would be refused, since the rest of the plan
// takes it to succeed. Hooks run one at a time, so each has the quotas to itself.
func (p *planner) tryHookPods(ctx context.Context, results []applyset.Result) (items []Unchecked) {
	var trial *podTrial
	for _, result := range results {
		if result.Hook == "" || result.Err != nil {
			continue
		}
		change := &podChange{e: &explanation{Object: Object{Ref: refOf(result)}}, after: workloadOf(contentOf(result.Sent))}
		if change.after == nil || change.after.kind != jobKind {
			continue
		}
		if trial == nil {
			trial = p.newPodTrial(ctx)
		}
		if trial.mayRefuse(ctx, change.e.Ref.id()) {
			trial.measure(ctx, change)
			trial.quotas.charge([]*podChange{change})
		}
		if change.refusal != "" {
			reason := "the hook is taken to succeed, but its Pods would be refused: " + change.refusal
			items = append(items, Unchecked{Name: "hook-pods", Reason: reason, Objects: []Ref{change.e.Ref}})
		}
	}
	return items
}

// report adds the finding, and returns the warning.
func (c *podChange) report() string {
	path := c.after.templatePath()
	finding := Finding{
		Object: c.e.Ref, Path: path, Cause: Refusal, Surprising: true, Managers: []string{},
		Reason: display.Text("it is stored, but its Pods would be refused: " + c.refusal), Position: c.e.result.Manifest.Locate(path),
	}
	c.e.Findings = append(c.e.Findings, finding)
	return display.Text(c.e.Ref.String()) + ": " + finding.Reason
}

// podTrial is the cluster as the plan leaves it, with room in every quota.
type podTrial struct {
	cluster *cluster.Cluster
	quotas  quotas
	planner *planner
	// guarded says, of each namespace that was looked at, whether it has a rule for Pods. An admission
	// policy may guard all of them.
	guarded     map[string]bool
	hasPolicies bool
}

func (p *planner) newPodTrial(ctx context.Context) *podTrial {
	return &podTrial{
		cluster: inside.Of(p.fork).ForkAsReal(), quotas: quotas{}, planner: p, guarded: map[string]bool{},
		hasPolicies: len(list(ctx, p.fork, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "")) > 0,
	}
}

// enter makes a namespace ready for the trial. The user may have the right to read no other.
func (t *podTrial) enter(ctx context.Context, name string) {
	if _, entered := t.guarded[name]; entered {
		return
	}
	namespace := read(ctx, t.cluster, runtimeschema.GroupVersionKind{Version: "v1", Kind: namespaceKind}, types.NamespacedName{Name: name})
	level := namespace.String("metadata", "labels", "pod-security.kubernetes.io/enforce")
	t.guarded[name] = level != "" && level != "privileged" ||
		len(list(ctx, t.cluster, "v1", "LimitRange", name))+len(list(ctx, t.cluster, "v1", quotaKind, name)) > 0
	t.quotas[name] = t.planner.liftQuotas(ctx, t.cluster, name)
}

func list(ctx context.Context, c *cluster.Cluster, apiVersion, kind, namespace string) []*unstructured.Unstructured {
	found, _ := c.List(ctx, runtimeschema.FromAPIVersionAndKind(apiVersion, kind), namespace, metav1.ListOptions{}) // a kind that is not served has none
	return found
}

// mayRefuse spares most plans the trial. Only a StatefulSet can be valid and make invalid Pods.
func (t *podTrial) mayRefuse(ctx context.Context, id object.ID) bool {
	t.enter(ctx, id.Namespace)
	return t.hasPolicies || t.guarded[id.Namespace] || id.GroupKind.String() == statefulSetKind
}

func (t *podTrial) measure(ctx context.Context, c *podChange) {
	// A StatefulSet makes claims only for Pods that it never had.
	withClaims := c.after.pods() > c.before.pods()
	if c.after.pods() > 0 {
		c.newUse, c.refusal = t.try(ctx, c.after, withClaims)
	}
	if c.before.pods() > 0 && len(t.quotas[c.e.Ref.Namespace]) > 0 {
		var refusal string
		if c.oldUse, refusal = t.try(ctx, c.before, withClaims); refusal != "" {
			c.oldUse = c.newUse // they were admitted under other rules, so this is the best guess
		}
	}
}

// try creates one Pod of a workload on a fork. It returns what that takes, or why it is refused.
func (t *podTrial) try(ctx context.Context, w *workload, withClaims bool) (used usage, refusal string) {
	var unchecked []string
	ctx = warning.WithListener(ctx, func(heard warning.Warning) {
		if heard.Name != "" {
			unchecked = union(unchecked, []string{heard.Name})
		}
	})
	var objects []object.Map
	if withClaims {
		objects = w.claims()
	}
	fork := t.cluster.Fork()
	for _, content := range append(objects, w.pod()) {
		inside.Of(fork).KnowAbsent(content.ID()) // its name is made up
		if _, err := fork.Create(ctx, wrap(content), metav1.CreateOptions{}); err != nil {
			if refusal = err.Error(); len(unchecked) > 0 {
				refusal += fmt.Sprintf(" (%s, which is not checked, may change that)", listed(unchecked))
			}
			return nil, refusal
		}
	}
	return usageIn(ctx, fork, w.content.ID().Namespace), ""
}
