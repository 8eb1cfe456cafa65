package cluster_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// dumped is a Deployment from a cluster that has a field which no release does yet.
const dumped = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: 0b5c1f0e-7a3d-4c52-9e61-2f8d4a6b7c90
  resourceVersion: "700"
  generation: 4
  managedFields:
  - {manager: future, operation: Apply, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {f:spec: {f:warpFactor: {}}}}
spec:
  replicas: 3
  warpFactor: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "web:1", shields: {up: false}}]`

func TestALoadedObjectIsShownAsItWas(t *testing.T) {
	h := start(t, cluster.Options{})
	h.check(h.Load(h.ctx, parse(dumped)))
	for _, shown := range []*unstructured.Unstructured{h.must(h.get(parse(dumped))), h.must(h.merge(parse(dumped), `{}`))} {
		if diff := cmp.Diff(parse(dumped), shown); diff != "" {
			t.Error(diff)
		}
	}
	if len(h.warnings) != 1 || h.warningsWith("warpFactor") != 1 {
		t.Errorf("warnings: %q", h.warnings)
	}
}

func TestNewerFieldsSurviveWrites(t *testing.T) {
	h := start(t, cluster.Options{})
	h.check(h.Load(h.ctx, parse(dumped)))
	h.apply(with(web, "shop", "metadata", "namespace"))
	stored := h.must(h.merge(parse(dumped), `{"spec":{"replicas":4}}`))

	spec := object.Map(stored.Object).Map("spec")
	if spec["warpFactor"] != int64(0) || spec.Maps("template", "spec", "containers")[0].Get("shields", "up") != false {
		t.Errorf("lost a field: %v", spec)
	}
	if stored.GetManagedFields()[0].Manager != "future" || stored.GetGeneration() != 5 || stored.GetResourceVersion() != "702" {
		t.Errorf("metadata: %v", stored.Object["metadata"])
	}
}

func TestALoadedObjectImpliesItsNamespace(t *testing.T) {
	h := start(t, cluster.Options{})
	h.check(h.Load(h.ctx, parse(dumped)))
	if got := h.apply(with(settings, "shop", "metadata", "namespace")).GetNamespace(); got != "shop" {
		t.Errorf("stored in %q", got)
	}
}

func TestADumpWithoutManagedFieldsGetsOneWarning(t *testing.T) {
	h := start(t, cluster.Options{})
	h.check(h.Load(h.ctx, parse(settings), parse(web)))
	if len(h.warnings) != 1 || h.warningsWith("--show-managed-fields") != 1 {
		t.Errorf("warnings: %q", h.warnings)
	}
}

func TestAnUnknownKindWaitsForItsDefinition(t *testing.T) {
	for reason, define := range map[string]func(*harness){
		"applied": func(h *harness) { h.apply(parse(widgets)) },
		"loaded":  func(h *harness) { h.check(h.Load(h.ctx, parse(widgets))) },
	} {
		h := start(t, cluster.Options{})
		h.check(h.Load(h.ctx, with(widget, "default", "metadata", "namespace")))
		if h.warningsWith("not served") != 1 {
			t.Errorf("%s: warnings: %q", reason, h.warnings)
		}
		define(h)
		if got := object.Map(h.must(h.get(parse(widget))).Object).Int("spec", "size"); got != 1 {
			t.Errorf("%s: size is %d", reason, got)
		}
	}
}

func TestABadDumpLoadsNothing(t *testing.T) {
	for says, bad := range map[string]*unstructured.Unstructured{
		"object 2":       nil,
		".metadata.name": with(web, nil, "metadata", "name"),
		".spec.replicas": with(web, "three", "spec", "replicas"),
	} {
		h := start(t, cluster.Options{})
		if err := h.Load(h.ctx, parse(settings), bad); err == nil || !strings.Contains(err.Error(), says) || len(h.Objects()) != systemNamespaces {
			t.Errorf("%s: got %v and %d objects", says, err, len(h.Objects()))
		}
	}
}

func TestAFieldThatTheDefinitionLacksGoesWithTheNextWrite(t *testing.T) {
	h := start(t, cluster.Options{})
	loaded := with(widget, "red", "spec", "color")
	h.check(h.Load(h.ctx, parse(widgets), loaded))
	if h.warningsWith(".spec.color, which the CustomResourceDefinition lacks") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
	before, after := h.must(h.get(loaded)), h.must(h.merge(loaded, `{"spec":{"size":2}}`))
	if !object.Map(before.Object).Has("spec", "color") || object.Map(after.Object).Has("spec", "color") {
		t.Errorf("the spec went from %v to %v", before.Object["spec"], after.Object["spec"])
	}
}

func TestALoadedDefinitionMayHaveOptionalListKeys(t *testing.T) {
	definition := strings.Replace(widgets, "{size: {type: integer}}", `{ports: {type: array, x-kubernetes-list-type: map,
              x-kubernetes-list-map-keys: [name, zone], items: {type: object, properties: {name: {type: string}, zone: {type: string}}}}}`, 1)
	h := start(t, cluster.Options{})
	if _, err := h.Create(h.ctx, parse(definition), metav1.CreateOptions{}); codeOf(err) != 422 {
		t.Errorf("creating it: %v", err)
	}
	h.check(h.Load(h.ctx, parse(definition)))
	ports := func(item map[string]any) *unstructured.Unstructured {
		return with(widget, map[string]any{"ports": []any{item}}, "spec")
	}
	h.apply(ports(map[string]any{"name": "a"}))
	stored := h.must(h.Apply(h.ctx, ports(map[string]any{"name": "a", "zone": "b"}), metav1.ApplyOptions{FieldManager: "other"}))
	if got := object.Map(stored.Object).List("spec", "ports"); len(got) != 2 {
		t.Errorf("ports are %v, want both", got)
	}
}

func TestADumpsDefaultAccountNeedsNoManagedFields(t *testing.T) {
	const account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop, uid: a, resourceVersion: "1"}}`
	for want, obj := range []*unstructured.Unstructured{parse(account), with(account, false, "automountServiceAccountToken")} {
		h := start(t, cluster.Options{})
		h.check(h.Load(h.ctx, obj))
		if got := h.warningsWith("no managedFields"); got != want {
			t.Errorf("%v got %d warnings, want %d", obj.Object, got, want)
		}
	}
}
