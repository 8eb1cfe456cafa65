package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// tools/writes compares the reviews and the answers with a real server's. These tests need none.

// scriptedWebhooks reaches https://here/ACTION/NAME, and notes the names that it is asked for.
type scriptedWebhooks struct {
	mu     sync.Mutex
	called []string
	// meanwhile may be nil.
	meanwhile func(request object.Map)
}

func (*scriptedWebhooks) Reaches(address string) bool {
	return strings.HasPrefix(address, "https://here/")
}

func (s *scriptedWebhooks) Post(_ context.Context, address string, _, body []byte) ([]byte, error) {
	parsed, urlErr := url.Parse(address)
	content, err := object.ParseJSON(body)
	if err := errors.Join(urlErr, err); err != nil {
		return nil, err
	}
	action, name, _ := strings.Cut(parsed.Path[1:], "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.called = append(s.called, name)
	review := object.AsMap(content)
	if s.meanwhile != nil {
		s.meanwhile(review.Map("request"))
	}
	response := object.Map{"uid": review.Get("request", "uid"), "allowed": action != "deny"}
	switch action {
	case "fail":
		return nil, errors.New("no answer")
	case "label":
		response["patchType"], response["patch"] = "JSONPatch", fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/labels/%s", "value": ""}]`, name)
	case "garble":
		response["patchType"], response["patch"] = "JSONPatch", []byte(`[{"op": "add", "path": "/data/a", "value": 1}]`)
	}
	review["response"] = response
	return json.Marshal(review)
}

// configuration takes webhooks as "ACTION/NAME", which more fields may follow.
func configuration(kind string, webhooks ...string) string {
	for i, webhook := range webhooks {
		path, more, _ := strings.Cut(webhook, " ")
		fields := parse(fmt.Sprintf(`{name: w%d.example.com, clientConfig: {url: "https://here//%s"}, sideEffects: None, admissionReviewVersions: [v1],
			rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}`, i, path)).Object
		for name, value := range parse("{" + more + "}").Object {
			fields[name] = value
		}
		data, _ := json.Marshal(fields)
		webhooks[i] = string(data)
	}
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: c}, webhooks: [%s]}`, kind, strings.Join(webhooks, ", "))
}

func startCalling(t *testing.T, configurations ...string) (*harness, *scriptedWebhooks) {
	h, webhooks := start(t, cluster.Options{}), &scriptedWebhooks{}
	h.Cluster = inside.Of(h.Cluster).CallingWebhooks(webhooks)
	for _, text := range configurations {
		h.apply(parse(text))
	}
	return h, webhooks
}

const labelled = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {a: b}}, data: {a: "1"}}`

func TestWebhooksAreCalledAsTheServerWould(t *testing.T) {
	const again = " reinvocationPolicy: IfNeeded"
	for _, c := range []struct {
		why                  string
		mutating, validating []string
		called, warning      string
		code                 int32
	}{
		{why: "mutating ones go first", mutating: []string{"label/a", "label/b"}, validating: []string{"allow/v"}, called: "a b v", code: 200},
		{why: "a later change brings a second call", mutating: []string{"label/x" + again, "allow/y", "label/z" + again}, called: "x y z x", code: 200},
		{why: "no change brings none", mutating: []string{"label/x" + again, "allow/y" + again}, called: "x y", code: 200},
		{why: "a selector sees earlier patches", mutating: []string{"label/x", `allow/y objectSelector: {matchLabels: {x: ""}}`}, called: "x y", code: 200},
		{why: "a denial ends it", mutating: []string{"deny/a failurePolicy: Ignore", "allow/b"}, validating: []string{"allow/v"}, called: "a", code: 400},
		{why: "all validating ones are asked", validating: []string{"deny/v", "fail/v"}, called: "v v", code: 400},
		{why: "a failure refuses", validating: []string{"fail/v"}, called: "v", code: 500},
		{why: "an ignored failure is told", mutating: []string{"fail/a failurePolicy: Ignore", "allow/b"}, called: "a b", code: 200, warning: `failed calling webhook "w0.example.com"`},
		{why: "a result of the wrong type is never ignored", mutating: []string{"garble/a failurePolicy: Ignore"}, called: "a", code: 500},
		{why: "a validating one may not patch", validating: []string{"label/v"}, called: "v", code: 500},
		{why: "a false condition", validating: []string{`deny/v matchConditions: [{name: c, expression: "object.data.a == '2'"}]`}, code: 200},
		{why: "a condition that fails", validating: []string{`allow/v matchConditions: [{name: c, expression: "object.data.b == '2'"}]`}, code: 403},
		{why: "a Service is out of reach", mutating: []string{"deny/a clientConfig: {service: {namespace: ns, name: s}}", "allow/b"}, called: "b", code: 200,
			warning: "not checked: the server may change or refuse ConfigMap default/settings by the webhook w0.example.com"},
		{why: "so is another host", validating: []string{`deny/v clientConfig: {url: "https://elsewhere.invalid/"}`}, code: 200, warning: "only a webhook with an https URL on loopback"},
	} {
		t.Run(c.why, func(t *testing.T) {
			h, webhooks := startCalling(t, configuration("Mutating", c.mutating...), configuration("Validating", c.validating...))
			_, err := h.Create(h.ctx, parse(labelled), metav1.CreateOptions{})
			if called := strings.Join(webhooks.called, " "); called != c.called || codeOf(err) != c.code {
				t.Errorf("it called %q and answered %v; want %q and %d", called, err, c.called, c.code)
			}
			if h.warningsWith(c.warning) != min(1, len(c.warning)) {
				t.Errorf("the warnings are %q, want %q", h.warnings, c.warning)
			}
		})
	}
}

func TestAMutatingWebhookSeesNoGeneratedName(t *testing.T) {
	h, webhooks := startCalling(t, configuration("Mutating", "label/m"), configuration("Validating", "allow/v"))
	var names []string
	webhooks.meanwhile = func(request object.Map) {
		names = append(names, request.String("name"), request.String("object", "metadata", "name"))
	}
	stored := h.must(h.Create(h.ctx, parse(strings.Replace(labelled, "name:", "generateName:", 1)), metav1.CreateOptions{}))
	if _, patched := stored.GetLabels()["m"]; !patched || !slices.Equal(names, []string{"", "", stored.GetName(), stored.GetName()}) {
		t.Errorf("the webhooks saw %q, and %v was stored", names, stored)
	}
}

func TestAWebhookMayWriteWhatTheRequestHasRead(t *testing.T) {
	h, webhooks := startCalling(t, configuration("Validating", "allow/v"))
	webhooks.meanwhile = func(object.Map) {
		if len(webhooks.called) < 3 {
			if _, err := h.merge(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: default}}`), fmt.Sprintf(`{"metadata": {"labels": {"calls": "%d"}}}`, len(webhooks.called))); err != nil {
				t.Error(err)
			}
		}
	}
	if h.apply(parse(labelled)); len(webhooks.called) != 1 {
		t.Errorf("it was called %d times", len(webhooks.called))
	}
}

func TestWebhooksFromADump(t *testing.T) {
	for _, c := range []struct {
		why, fields, warning string
		code                 int32
	}{
		{"side effects refuse a dry run", "sideEffects: Some", "", 400},
		{"no version in common is a failure", "admissionReviewVersions: [v9]", "", 500},
		{"the dump lacks the Namespace", "namespaceSelector: {matchLabels: {team: a}}", "only if it is sure to match", 200},
	} {
		h, webhooks := startCalling(t)
		h.check(h.Load(t.Context(), parse(configuration("Validating", "deny/v "+c.fields)), with(settings, "shop", "metadata", "namespace")))
		_, err := h.Update(h.ctx, with(labelled, "shop", "metadata", "namespace"), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if codeOf(err) != c.code || len(webhooks.called) > 0 || h.warningsWith(c.warning) != min(1, len(c.warning)) {
			t.Errorf("%s: %v, after the calls %q and the warnings %q", c.why, err, webhooks.called, h.warnings)
		}
	}
}

func TestTheStandInDoesNotPassAWebhookInSilence(t *testing.T) {
	h := start(t, cluster.Options{ReadyWorkloads: true})
	h.Cluster = inside.Of(h.Cluster).CallingWebhooks(&scriptedWebhooks{})
	h.apply(parse(configuration("Validating", `deny/v clientConfig: {service: {namespace: ns, name: s}},
		rules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [replicasets]}]`)))
	if h.apply(parse(web)); h.warningsWith("not checked: the server may refuse ReplicaSet") != 1 {
		t.Errorf("the warnings are %q", h.warnings)
	}
}
