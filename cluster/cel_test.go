package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/openapi"
)

// The recordings in fixtures/testdata/cel hold what the server does with rules. These tests hold
// what a recording cannot: loaded definitions, other releases and our own warnings.

// widgetsWith returns the definition of Widget with more properties beside size, which must be positive.
func widgetsWith(properties string) *unstructured.Unstructured {
	return parse(strings.Replace(widgets, "size: {type: integer}", `size: {type: integer, x-kubernetes-validations: [{rule: "self > 0", message: too small}]}, `+properties, 1))
}

func widgetOf(spec string) *unstructured.Unstructured {
	return parse(strings.Replace(widget, "size: 1", spec, 1))
}

// create returns what a dry run of obj did not check, and its refusal.
func create(t *testing.T, c *cluster.Cluster, obj *unstructured.Unstructured) (notChecked string, err error) {
	ctx := warning.WithListener(t.Context(), func(w warning.Warning) {
		if w.NotChecked {
			notChecked += w.Text + "\n"
		}
	})
	_, err = c.Create(ctx, obj, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return notChecked, err
}

const futureRule = `tags: {type: array, maxItems: 9, items: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: "self.fromTheFuture()"}]}}`

func clustersThatHave(t *testing.T, definition *unstructured.Unstructured) map[string]*cluster.Cluster {
	loaded := start(t, cluster.Options{})
	loaded.check(loaded.Load(t.Context(), definition))
	catalog, err := openapi.Builtin().WithCRDs(definition)
	loaded.check(err)
	return map[string]*cluster.Cluster{"loaded": loaded.Cluster, "in the catalog": cluster.New(cluster.Options{Catalog: catalog})}
}

func TestARuleThatDoesNotCompileIsNotCheckedAtEachWriteThatItConcerns(t *testing.T) {
	for source, c := range clustersThatHave(t, widgetsWith(futureRule)) {
		for _, test := range []struct{ reason, spec, notChecked, refusal string }{
			{"the object has no value for the rule", "size: 1, tags: []", "", ""},
			{"it has one", "size: 1, tags: [a, b]", `Widget default/one by the CEL rule "self.fromTheFuture()" on .spec.tags[*]`, ""},
			{"and is told again", "size: 2, tags: [a]", "fromTheFuture", ""},
			{"the other rules run", "size: 0, tags: [a]", "fromTheFuture", "too small"},
		} {
			notChecked, err := create(t, c, widgetOf(test.spec))
			if !holds(notChecked, test.notChecked) || strings.Count(notChecked, "\n") > 1 || !holds(textOf(err), test.refusal) {
				t.Errorf("%s, %s: got %v, and did not check %q", source, test.reason, err, notChecked)
			}
		}
	}
}

// holds reports whether text has the part or, for no part, is empty.
func holds(text, part string) bool { return strings.Contains(text, part) && (part != "" || text == "") }

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestRulesOfALoadedDefinitionThatNoServerWouldTake(t *testing.T) {
	for _, test := range []struct{ reason, schema, value, notChecked, refusal string }{
		{"a value without a type", `{x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "false"}]}`, "1", "no type", ""},
		{"a fieldPath that leads nowhere", `{type: object, additionalProperties: true, x-kubernetes-validations: [{rule: "false", fieldPath: .a.b}]}`, "{}", "", "spec.odd: Invalid"},
		{"a messageExpression that does not compile", `{type: integer, x-kubernetes-validations: [{rule: "false", messageExpression: "(", message: plain}]}`, "1", "", "plain"},
	} {
		for source, c := range clustersThatHave(t, widgetsWith("odd: "+test.schema)) {
			notChecked, err := create(t, c, widgetOf("odd: "+test.value))
			if !holds(notChecked, test.notChecked) || !holds(textOf(err), test.refusal) {
				t.Errorf("%s, %s: got %v, and did not check %q", source, test.reason, err, notChecked)
			}
		}
	}
}

func TestAStoredRuleThatDoesNotCompileNeverRefusesItsDefinition(t *testing.T) {
	for _, test := range []struct{ reason, properties, warns, refusal string }{
		{"the definition is applied as it is", futureRule, "", ""},
		{"another field is added", futureRule + ", color: {type: string}", "not checked", ""},
		{"a new rule is still compiled", futureRule + `, color: {type: string, x-kubernetes-validations: [{rule: "self.typo()"}]}`, "not checked", "typo"},
	} {
		h := start(t, cluster.Options{})
		h.check(h.Load(t.Context(), widgetsWith(futureRule)))
		_, err := h.Apply(h.ctx, widgetsWith(test.properties), metav1.ApplyOptions{FieldManager: "test", Force: true})
		if !holds(textOf(err), test.refusal) || strings.Contains(textOf(err), "fromTheFuture") || !holds(strings.Join(h.warnings, ""), test.warns) {
			t.Errorf("%s: got %v, and the warnings %q", test.reason, err, h.warnings)
		}
	}
}

func startRelease(t *testing.T, release string) *cluster.Cluster {
	catalog, err := openapi.Release(release)
	if err != nil {
		t.Fatal(err)
	}
	return cluster.New(cluster.Options{Catalog: catalog})
}

func TestWhatANewRuleMayDoFollowsTheRelease(t *testing.T) {
	const (
		list      = `odd: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-validations: [{rule: %q}]}`
		either    = `odd: {x-kubernetes-int-or-string: true, maxLength: 9, x-kubernetes-validations: [{rule: "self.contains(self)"}]}`
		version   = `odd: {type: string, x-kubernetes-validations: [{rule: "isSemver(self)"}]}`
		templated = `odd: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true,
			x-kubernetes-validations: [{rule: "self.metadata.name.contains(self.metadata.name)"}]}`
	)
	for _, test := range []struct{ release, property, refusal string }{
		{"1.33", version, "undeclared reference"},
		{"1.34", version, ""},
		{"1.34", fmt.Sprintf(list, "self.sort() == self"), "undeclared reference"},
		{"1.35", fmt.Sprintf(list, "self.sort() == self"), ""},
		{"1.35", fmt.Sprintf(list, "lists.range(2) == self"), ""},
		{"1.35", fmt.Sprintf(list, "self.sorted() == self"), "undeclared reference"},
		{"1.33", either, "exceeds budget"},
		{"1.34", either, ""},
		{"1.36", templated, "exceeds budget"},
		{"1.37", templated, ""},
	} {
		if _, err := create(t, startRelease(t, test.release), widgetsWith(strings.ReplaceAll(test.property, "\n\t\t\t", " "))); !holds(textOf(err), test.refusal) {
			t.Errorf("%s, %s: got %v, want %q", test.release, test.property, err, test.refusal)
		}
	}
}

// Whether this build has sort depends on the importer's k8s.io. Either way the write is not passed in silence.
func TestARuleOfALaterReleaseIsRunOrReported(t *testing.T) {
	c := startRelease(t, "1.35")
	definition := widgetsWith(`odd: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-validations: [{rule: "self.sort() == self"}]}`)
	if _, err := c.Create(t.Context(), definition, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	if notChecked, err := create(t, c, widgetOf("odd: [2, 1]")); strings.Contains(textOf(err), "failed rule") == (notChecked != "") {
		t.Errorf("got %v, and did not check %q", err, notChecked)
	}
}

func TestASparedValueIsWarnedOf(t *testing.T) {
	h := start(t, cluster.Options{})
	h.check(h.Load(t.Context(), widgetsWith(""), widgetOf("size: 0")))
	h.must(h.merge(parse(widget), `{"metadata": {"labels": {"a": "b"}}}`))
	if h.warningsWith("too small") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
}

func TestEndingTheContextEndsARule(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := cluster.New(cluster.Options{NewUID: func() types.UID { cancel(); return "a" }}) // after the request has begun
	definition := widgetsWith(`odd: {type: array, items: {type: integer}, x-kubernetes-validations: [{rule: "self.all(x, x > 0)"}]}`)
	if err := c.Load(t.Context(), definition); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Create(ctx, widgetOf("odd: [1"+strings.Repeat(", 1", 1000)+"]"), metav1.CreateOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestForksRunTheSameRulesAtOnce(t *testing.T) {
	c := clustersThatHave(t, widgetsWith(futureRule))["in the catalog"] // the other has a clock for one goroutine
	var group sync.WaitGroup
	for writer := range 8 {
		fork := c.Fork()
		group.Add(1)
		go func() {
			defer group.Done()
			for size := range 20 {
				if _, err := create(t, fork, widgetOf(fmt.Sprint("size: ", size-writer))); (err == nil) != (size > writer) {
					t.Errorf("size %d: got %v", size-writer, err)
				}
			}
		}()
	}
	group.Wait()
}
