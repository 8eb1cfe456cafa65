package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// The recordings show what policies do. These tests show what becomes of that in a partial dump.
const (
	registered     = `{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: main}, `
	onConfigMaps   = `{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}`
	inProduction   = `namespaceSelector: {matchLabels: {env: prod}}`
	productionHome = `{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {env: prod}}}`
	plainHome      = `{apiVersion: v1, kind: Namespace, metadata: {name: default}}`
	takesLimits    = `paramKind: {apiVersion: example.com/v1, kind: Limit}`
	takesAccounts  = `paramKind: {apiVersion: v1, kind: ServiceAccount}`
	uncompilable   = `object.data.later(1)`
)

func policyWith(expression string, spec ...string) string {
	return fmt.Sprintf(registered+`kind: ValidatingAdmissionPolicy, spec: {matchConstraints: {resourceRules: [%s]}, validations: [{expression: %q, message: says no}], %s}}`,
		onConfigMaps, expression, strings.Join(spec, ", "))
}

func bindingWith(action string, spec ...string) string {
	return fmt.Sprintf(registered+`kind: ValidatingAdmissionPolicyBinding, spec: {policyName: main, validationActions: [%s], %s}}`, action, strings.Join(spec, ", "))
}

func webhookWith(rule string, fields ...string) string {
	return fmt.Sprintf(registered+`kind: ValidatingWebhookConfiguration, webhooks: [{name: other.example.com}, {name: a.example.com, rules: [%s], %s}]}`, rule, strings.Join(fields, ", "))
}

func onlyIf(expression string) string {
	return fmt.Sprintf(`matchConditions: [{name: a, expression: %q}]`, expression)
}

func paramRef(fields string) string {
	return `paramRef: {parameterNotFoundAction: Deny, ` + fields + `}`
}

type dumpCase struct {
	reason string
	dump   []string
	// want is a regular expression for the outcome: "passed", "refused: ..." or "not checked: ...".
	want string
}

// check applies manifest twice, since each write must hear of what is not checked.
func (test dumpCase) check(t *testing.T, manifest string) {
	t.Run(test.reason, func(t *testing.T) {
		h := start(t, cluster.Options{})
		for _, text := range test.dump {
			h.check(h.Load(t.Context(), parse(text)))
		}
		for range 2 {
			var outcomes []string
			ctx := warning.WithListener(t.Context(), func(w warning.Warning) {
				if w.NotChecked {
					outcomes = append(outcomes, w.Text)
				}
			})
			if _, err := h.Apply(ctx, parse(manifest), metav1.ApplyOptions{FieldManager: "test"}); err != nil {
				outcomes = append(outcomes, "refused: "+err.Error())
			}
			if outcomes == nil {
				outcomes = []string{"passed"}
			}
			if len(outcomes) != 1 || !regexp.MustCompile("^"+test.want).MatchString(outcomes[0]) {
				t.Fatalf("got %q, want %s", outcomes, test.want)
			}
		}
	})
}

func TestAPolicyInADumpIsUncheckedOnlyWhereTheAnswerIsNotKnown(t *testing.T) {
	const (
		refused  = "refused: .*says no$"
		whoAsks  = "not checked: .* ConfigMap default/settings by ValidatingAdmissionPolicy 'main' with binding 'main'.*who makes the request"
		noHome   = "not checked: .*Namespace default, which the dump lacks"
		notHere  = "not checked: .*does not compile here"
		mayAct   = "authorizer.group('').resource('pods').check('get').allowed()"
		limit    = `{apiVersion: example.com/v1, kind: Limit, metadata: {name: cap}, max: 0}`
		account  = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: cap, labels: {a: b}}}`
		overCap  = "size(object.data) <= params.max"
		notNamed = "params.metadata.name != 'cap'"
	)
	deny := bindingWith("Deny")
	selecting := func(selector string) string { return bindingWith("Deny", "matchResources: {"+selector+"}") }
	for _, test := range []dumpCase{
		{"a plain refusal", []string{policyWith("false"), deny}, refused},
		{"nothing binds it", []string{policyWith("false")}, "passed"},
		{"only the binding is dumped", []string{deny}, "not checked: .*only its binding"},

		{"the user's name", []string{policyWith("request.userInfo.username == 'admin'"), deny}, whoAsks},
		{"the user's groups", []string{policyWith("!request.userInfo.groups.exists(g, g in ['a', 'b'])"), deny}, whoAsks},
		{"whether the user has a field", []string{policyWith("has(request.userInfo.extra)"), deny}, whoAsks},
		{"an optional field of the user", []string{policyWith("request.?userInfo.?uid.orValue('') == ''"), deny}, whoAsks},
		{"the user, through a variable", []string{policyWith("variables.who.startsWith('a')", "variables: [{name: who, expression: request.userInfo.username}]"), deny}, whoAsks},
		{"a variable that was read before", []string{strings.Replace(policyWith("variables.who == 'a'", "variables: [{name: who, expression: request.userInfo.uid}]"),
			"validations: [", `validations: [{expression: "variables.who == 'a' || true"}, `, 1), deny}, whoAsks},
		{"the authorizer", []string{policyWith(mayAct), deny}, whoAsks},
		{"the authorizer for the request", []string{policyWith("authorizer.requestResource.check('get').allowed()"), deny}, whoAsks},
		{"Ignore is for errors, not for unknowns", []string{policyWith(mayAct, "failurePolicy: Ignore"), deny}, whoAsks},
		{"an error or the user", []string{policyWith("object.absent == 1 || " + mayAct), deny}, whoAsks},
		{"it passes whoever asks", []string{policyWith(mayAct + " || has(object.data)"), deny}, "passed"},
		{"it fails whoever asks", []string{policyWith(mayAct + " && !has(object.data)"), deny}, refused},
		{"a condition on the user", []string{policyWith("false", onlyIf(mayAct)), deny}, whoAsks + ".*says no"},
		{"a condition on the user that does not matter", []string{policyWith("true", onlyIf(mayAct)), deny}, "passed"},
		{"a warning that depends on the user", []string{policyWith(mayAct), bindingWith("Warn")}, "not checked: the server may warn"},
		{"an audit changes no answer", []string{policyWith(mayAct), bindingWith("Audit")}, "passed"},

		{"a validation from a newer release", []string{policyWith(uncompilable), deny}, notHere},
		{"a condition from a newer release", []string{policyWith("false", onlyIf(uncompilable)), deny}, notHere},
		{"a variable from a newer release", []string{policyWith("variables.a == 1", "variables: [{name: a, expression: "+uncompilable+"}]"), deny}, notHere},
		{"an annotation from a newer release", []string{policyWith("true", "auditAnnotations: [{key: a, valueExpression: "+uncompilable+"}]"), deny}, notHere},
		{"a variable that reads itself", []string{policyWith("variables.a == 1", "variables: [{name: a, expression: dyn(variables).a}]"), deny}, "refused: .*depends on itself"},

		{"the namespace's labels are missing", []string{policyWith("false"), selecting(inProduction)}, noHome + ".*says no"},
		{"they are missing and do not matter", []string{policyWith("true"), selecting(inProduction)}, "passed"},
		{"they match", []string{policyWith("false"), selecting(inProduction), productionHome}, refused},
		{"they do not match", []string{policyWith("false"), selecting(inProduction), plainHome}, "passed"},
		{"its name is a label", []string{policyWith("false"), selecting("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}")}, refused},
		{"another name", []string{policyWith("false"), selecting("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop, env: prod}}")}, "passed"},
		{"a selector that cannot be read", []string{policyWith("false"), selecting("objectSelector: {matchExpressions: [{key: a, operator: Near}]}")}, "not checked: .*selector"},
		{"namespaceObject's labels", []string{policyWith("has(namespaceObject.metadata.labels) && 'env' in namespaceObject.metadata.labels"), deny}, noHome},
		{"whether it has annotations", []string{policyWith("has(namespaceObject.metadata.annotations)"), deny}, noHome},
		{"namespaceObject's name", []string{policyWith("namespaceObject.metadata.name != 'default'"), deny}, refused},

		{"a missing param", []string{policyWith(notNamed, takesAccounts), bindingWith("Deny", paramRef("name: cap"))}, "not checked: .*ServiceAccount default/cap, which the dump lacks$"},
		{"no param for a selector", []string{policyWith(notNamed, takesAccounts), bindingWith("Deny", paramRef("selector: {matchLabels: {a: c}}")), account}, `not checked: .*"a=c"`},
		{"a param for a selector", []string{policyWith(notNamed, takesAccounts), bindingWith("Deny", paramRef("selector: {matchLabels: {a: b}}")), account}, refused},
		{"a missing kind of param", []string{policyWith(overCap, takesLimits), bindingWith("Deny", paramRef("name: cap"))}, "not checked: .*Limit.example.com"},
		{"a param without its definition", []string{policyWith(overCap, takesLimits), bindingWith("Deny", paramRef("name: cap")), limit}, refused},
	} {
		test.check(t, settings)
	}
}

func TestWhatIsNotRunIsUncheckedAtTheWritesThatItMatches(t *testing.T) {
	const called = "not checked: .*ConfigMap default/settings by the webhook a.example.com of ValidatingWebhookConfiguration main"
	mutating := func(text string) string { return strings.ReplaceAll(text, "kind: Validating", "kind: Mutating") }
	changed := func(from, to string) string { return strings.Replace(onConfigMaps, from, to, 1) }
	for _, test := range []dumpCase{
		{"a webhook", []string{webhookWith(onConfigMaps)}, called + ", because webhooks are not called$"},
		{"a mutating one", []string{mutating(webhookWith(onConfigMaps))}, "not checked: the server may change .* MutatingWebhookConfiguration main"},
		{"one for everything", []string{webhookWith(changed("configmaps", `"*/*"`))}, called},
		{"one for a subresource", []string{webhookWith(changed("configmaps", "configmaps/status"))}, "passed"},
		{"one for another verb", []string{webhookWith(changed("CREATE, UPDATE", "DELETE"))}, "passed"},
		{"one for a version that there is not", []string{webhookWith(changed("v1", "v2"))}, "passed"},
		{"one for another scope", []string{webhookWith(changed("{", "{scope: Cluster, "))}, "passed"},
		{"one for other objects", []string{webhookWith(onConfigMaps, "objectSelector: {matchLabels: {a: b}}")}, "passed"},
		{"one for other namespaces", []string{webhookWith(onConfigMaps, inProduction), plainHome}, "passed"},
		{"one whose namespace is missing", []string{webhookWith(onConfigMaps, inProduction)}, called + ".*Namespace default"},
		{"a true condition", []string{webhookWith(onConfigMaps, onlyIf("has(object.data)"))}, called},
		{"a false condition", []string{webhookWith(onConfigMaps, onlyIf("!has(object.data)"))}, "passed"},
		{"a condition on the user", []string{webhookWith(onConfigMaps, onlyIf("request.userInfo.username == 'a'"))}, called + ".*who makes"},
		{"a broken condition", []string{webhookWith(onConfigMaps, onlyIf("object.absent == 1"))}, called + ".*no such key"},
		{"a broken condition that is ignored", []string{webhookWith(onConfigMaps, onlyIf("object.absent == 1"), "failurePolicy: Ignore")}, "passed"},
		{"a mutating policy", []string{mutating(policyWith("true")), mutating(bindingWith(""))}, "not checked: .*MutatingAdmissionPolicy 'main'"},
		{"one with a false condition", []string{mutating(policyWith("true", onlyIf("false"))), mutating(bindingWith(""))}, "passed"},
	} {
		test.check(t, settings)
	}
}

func TestOtherVersionsInADump(t *testing.T) {
	const (
		autoscaler = `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}`
		onV2       = `{operations: ["*"], apiGroups: ["*"], apiVersions: [v2], resources: ["*"]}`
	)
	dumpCase{"an equivalent version", []string{webhookWith(onV2)}, "not checked"}.check(t, autoscaler)
	dumpCase{"an exact one", []string{webhookWith(onV2, "matchPolicy: Exact")}, "passed"}.check(t, autoscaler)

	converted := widgets + "\n  - {name: v2, served: true, schema: {openAPIV3Schema: {type: object}}}\n  conversion: {strategy: Webhook}"
	policy := strings.Replace(policyWith("has(object.spec.length)"), onConfigMaps, onV2, 1)
	dumpCase{"a conversion webhook", []string{converted, policy, bindingWith("Deny")}, "not checked: .*as example.com/v2"}.check(t, widget)
}

func TestWarnRepeatsThePolicysMessage(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(policyWith("false")))
	h.apply(parse(bindingWith("Warn")))
	h.apply(parse(settings))
	if want := "Validation failed for ValidatingAdmissionPolicy 'main' with binding 'main': says no"; !slices.Equal(h.warnings, []string{want}) {
		t.Errorf("warned %q", h.warnings)
	}
}

func TestAStoredExpressionThatDoesNotCompileHereMayStay(t *testing.T) {
	h := start(t, cluster.Options{})
	policy := parse(policyWith("variables.a", "variables: [{name: a, expression: "+uncompilable+"}]"))
	h.check(h.Load(t.Context(), policy))
	h.must(h.merge(policy, `{"spec": {"validations": [{"expression": "variables.a"}, {"expression": "variables.a ? variables.a : false"}]}}`))
	if h.warningsWith("not checked: the server may refuse ValidatingAdmissionPolicy main by spec.variables[0].expression") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
	if _, err := h.merge(policy, `{"spec": {"validations": [{"expression": "object.other(1)"}]}}`); !apierrors.IsInvalid(err) {
		t.Errorf("a new expression: %v", err)
	}
}

func TestForksShareACompiledPolicy(t *testing.T) {
	original := cluster.New(cluster.Options{})
	if err := original.Load(t.Context(), parse(policyWith("variables.size > 1", "variables: [{name: size, expression: size(object.data)}]")), parse(bindingWith("Deny"))); err != nil {
		t.Fatal(err)
	}
	obj := parse(settings)
	write := func() {
		if _, err := original.Fork().Create(t.Context(), obj, metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
			t.Errorf("got %v", err)
		}
	}
	var writers sync.WaitGroup
	for range 4 {
		writers.Add(1)
		go func() {
			defer writers.Done()
			write()
		}()
	}
	writers.Wait()
	if allocations := testing.AllocsPerRun(5, write); allocations > 2000 { // compiling takes over ten thousand
		t.Errorf("a write on a new fork made %.0f allocations", allocations)
	}
}

func TestAnEndedContextIsNoErrorForAPolicyToIgnore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ending := false
	h := start(t, cluster.Options{Mutating: []cluster.Hook{func(context.Context, *cluster.Admission) error {
		if ending {
			cancel()
		}
		return nil
	}}})
	h.apply(parse(policyWith("object.data.a.split('').all(letter, letter == 'x')", "failurePolicy: Ignore")))
	h.apply(parse(bindingWith("Deny")))
	ending = true
	if _, err := h.Create(ctx, with(settings, strings.Repeat("x", 1000)+"y", "data", "a"), metav1.CreateOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
