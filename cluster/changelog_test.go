package cluster_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
)

func logOf(c *cluster.Cluster, from inside.Position) (lines []string) {
	changes, _ := inside.Of(c).Changes(from)
	for _, change := range changes {
		lines = append(lines, fmt.Sprintf("%d {%s %s %s} %s: %q to %q", change.Revision, change.Verb, change.Manager, change.Subresource, change.ID,
			change.Old.String("metadata", "resourceVersion"), change.New.String("metadata", "resourceVersion")))
	}
	return lines
}

func TestTheLogSaysWhoChangedWhat(t *testing.T) {
	h := start(t, cluster.Options{})
	from := inside.Of(h.Cluster).LogEnd()
	h.apply(parse(web))
	h.apply(parse(web)) // changes nothing
	h.must(h.Create(h.ctx, parse(settings), metav1.CreateOptions{DryRun: []string{"All"}}))
	fork := h.Fork()
	h.must(h.merge(parse(web), `{"spec":{"replicas":1}}`, "scale"))
	h.must(h.Create(h.ctx, parse(widgets), metav1.CreateOptions{FieldManager: "installer"}))
	h.check(h.Load(h.ctx, parse(widget)))
	h.must(h.Update(h.ctx, parse(web), metav1.UpdateOptions{FieldManager: "editor"}))
	h.check(h.remove(parse(widgets), metav1.DeleteOptions{}))

	want := []string{
		`2 {apply test } Deployment default/web: "" to "2"`,
		`3 {patch kubeapply scale} Deployment default/web: "2" to "3"`,
		`4 {create installer } CustomResourceDefinition widgets.example.com: "" to "4"`,
		`4 {load  } Widget default/one: "" to ""`,
		`5 {update editor } Deployment default/web: "3" to "5"`,
		`6 {delete kube-apiserver } Widget default/one: "" to ""`,
		`7 {delete kubeapply } CustomResourceDefinition widgets.example.com: "4" to ""`,
	}
	if diff := cmp.Diff(want, logOf(h.Cluster, from)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(want[:1], logOf(fork, from)); diff != "" {
		t.Errorf("the fork: %s", diff)
	}
}

func TestUIDsRepeatBetweenRunsAndNotBetweenObjects(t *testing.T) {
	var runs [2]map[types.UID]int
	for i := range runs {
		h := start(t, cluster.Options{})
		runs[i] = map[types.UID]int{}
		for turn := range 5 {
			runs[i][h.apply(parse(settings)).GetUID()] = turn
			h.check(h.remove(parse(settings), metav1.DeleteOptions{}))
		}
	}
	if len(runs[0]) != 5 || !cmp.Equal(runs[0], runs[1]) {
		t.Errorf("the runs gave %v", runs)
	}
}

func TestAHookMayWriteWhatItsRequestRead(t *testing.T) {
	var h *harness
	calls := 0
	countInNamespace := func(_ context.Context, a *cluster.Admission) (err error) {
		if a.Object.GetKind() == "ConfigMap" && calls < 10 {
			calls++
			_, err = h.merge(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: default}}`), fmt.Sprintf(`{"metadata":{"labels":{"count":"%d"}}}`, calls))
		}
		return err
	}
	h = start(t, cluster.Options{Validating: []cluster.Hook{countInNamespace}})
	if h.apply(parse(settings)); calls != 1 {
		t.Errorf("the hook ran %d times", calls)
	}
}
