package explain_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
)

func TestAPlanTakesWhatADumpLacksToExist(t *testing.T) {
	const owners = "[{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: a}]"
	for _, manifest := range []string{
		"{apiVersion: v1, kind: Pod, metadata: {name: x, namespace: shop, ownerReferences: " + owners + "}, spec: {containers: [{name: a, image: a}]}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: shop, ownerReferences: [{apiVersion: v1, kind: Namespace, name: shop, uid: a}]}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}",
	} {
		report := must(explain.Plan(t.Context(), nil, read("---\n"+manifest), explain.Options{}))
		if obj := report.Objects[0]; obj.Outcome != explain.Created || strings.Contains(strings.Join(report.Warnings, "\n"), "garbage") {
			t.Errorf("%s is %s: %s %q", manifest, obj.Outcome, obj.Error, report.Warnings)
		}
	}
}

func TestAPlanWarnsOfAnOwnerWithAnotherUID(t *testing.T) {
	const dependent = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: restored%s}}"
	owner := "---\n{apiVersion: v1, kind: Secret, metadata: {name: lead, uid: new}}\n"
	next := read(strings.Replace(dependent, "%s", ", ownerReferences: [{apiVersion: v1, kind: Secret, name: lead, uid: old}]", 1))
	for _, dump := range []string{owner, owner + strings.Replace(dependent, "%s", "", 1)} {
		report := must(explain.Plan(t.Context(), objects(dump), next, explain.Options{}))
		if !strings.Contains(strings.Join(report.Warnings, "\n"), "names the owner Secret default/lead with uid old") {
			t.Errorf("warned %q", report.Warnings)
		}
	}
}

func TestAPlansHookSeesWhatThePlanHasWritten(t *testing.T) {
	needsFirst := func(ctx context.Context, a *cluster.Admission) error {
		if a.Object.GetName() == "first" {
			return nil
		}
		if _, err := a.Cluster.Get(ctx, a.Object.GroupVersionKind(), types.NamespacedName{Name: "first"}); err != nil {
			return errors.New("first comes first")
		}
		return nil
	}
	var text string
	for _, name := range []string{"early", "first", "late"} {
		text += "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
	}
	options := explain.Options{Validating: []cluster.Hook{needsFirst}}
	report := must(explain.Plan(t.Context(), nil, read(text), options))
	if early, late := report.Objects[0], report.Objects[2]; !strings.Contains(early.Error, "first comes first") || late.Outcome != explain.Created {
		t.Errorf("early: %s %s; late: %s %s", early.Outcome, early.Error, late.Outcome, late.Error)
	}
	if _, err := explain.PlanOn(t.Context(), cluster.New(cluster.Options{}), read(text), options); err == nil {
		t.Error("PlanOn ignored the hooks")
	}
}

func TestAnApplyAtAnotherVersionRewritesItsEntry(t *testing.T) {
	const dial = `{apiVersion: example.com/%s, kind: Dial, metadata: {name: d}, spec: {at: 1}}`
	const version = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	c, options := cluster.New(cluster.Options{}), applyset.Options{ServerSide: true, DependenciesFirst: true}
	must(applyset.Apply(t.Context(), c, read(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dials.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: Dial, plural: dials}, versions: [{name: v1, storage: true, `+version+`}, {name: v2, storage: false, `+version+`}]}}
---
`+fmt.Sprintf(dial, "v1")), options))
	for at, written := range map[string]bool{"v1": false, "v2": true} {
		if report := must(explain.PlanOn(t.Context(), c, read(fmt.Sprintf(dial, at)), explain.Options{Kubectl: options})); report.Changed() != written {
			t.Errorf("at %s it is %s", at, report.Objects[0].Outcome)
		}
	}
}
