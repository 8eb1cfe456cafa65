package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/openapi"
)

func TestAdmissionThatIsNotRunIsNamedOnce(t *testing.T) {
	const (
		rule    = `[{operations: [%s], apiGroups: ["*"], apiVersions: [v1], resources: [%s]}]`
		webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: main}, webhooks: [{name: a, rules: ` + rule + `}]}`
		policy  = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: main}, spec: {matchConstraints: {resourceRules: ` + rule + `}}}`
		binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: a}, spec: {policyName: main}}`
	)
	of := fmt.Sprintf
	tests := []struct {
		reason, loaded, manifest, part string
		want                           int
	}{
		{"a webhook", of(webhook, "CREATE", "deployments"), web, "MutatingWebhookConfiguration main", 1},
		{"a webhook for everything", of(webhook, `"*"`, `"*/*"`), web, "MutatingWebhookConfiguration main", 1},
		{"a webhook for a subresource", of(webhook, `"*"`, "deployments/scale"), web, "not run", 0},
		{"a webhook for another verb", of(webhook, "DELETE", "deployments"), web, "not run", 0},
		{"a bound policy", of(policy, "UPDATE", "configmaps") + "\n" + binding, settings, "ValidatingAdmissionPolicy main", 1},
		{"a policy that nothing binds", of(policy, "UPDATE", "configmaps"), settings, "not run", 0},
	}
	for _, test := range tests {
		t.Run(test.reason, func(t *testing.T) {
			h := start(t, cluster.Options{})
			for line := range strings.Lines(test.loaded) {
				h.check(h.Load(t.Context(), parse(line)))
			}
			h.apply(parse(test.manifest))
			h.apply(parse(test.manifest))
			h.apply(with(test.manifest, "second", "metadata", "name"))
			if got := h.warningsWith(test.part); got != test.want {
				t.Errorf("%d warnings have %q, want %d: %q", got, test.part, test.want, h.warnings)
			}
		})
	}
}

func TestACatalogWithoutNamespacesOrDefinitions(t *testing.T) {
	catalog, err := openapi.FromDocuments([]byte(`{"openapi": "3.0.0",
		"paths": {"/apis/example.com/v1/namespaces/{namespace}/widgets/{name}": {"patch": {
			"requestBody": {"content": {"application/merge-patch+json": {}}},
			"x-kubernetes-action": "patch", "x-kubernetes-group-version-kind": {"group": "example.com", "version": "v1", "kind": "Widget"}}}},
		"components": {"schemas": {"com.example.v1.Widget": {"type": "object",
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
			"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"},
				"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	h := start(t, cluster.Options{Catalog: catalog})
	stored := h.apply(with(widget, "shop", "metadata", "namespace"))
	if h.warningsWith("every namespace is taken to exist") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
	h.check(h.remove(stored, metav1.DeleteOptions{}))
	for _, text := range []string{widgets, `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`} {
		obj := parse(text)
		if _, err := h.Create(h.ctx, obj, metav1.CreateOptions{}); !apierrors.IsNotFound(err) || !strings.Contains(err.Error(), obj.GetKind()) {
			t.Errorf("creating a %s: %v", obj.GetKind(), err)
		}
	}
}
