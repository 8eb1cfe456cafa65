package threeway_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/threeway"
)

const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: object.AsMap(must(object.ParseJSON(must(yaml.YAMLToJSON([]byte(text))))))}
}

func pod(spec string) *unstructured.Unstructured {
	return parse(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: ` + spec + `}`)
}

func widget(spec string) *unstructured.Unstructured {
	return parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: web, namespace: shop}, spec: ` + spec + `}`)
}

func kindOf(obj *unstructured.Unstructured) *openapi.Kind {
	return must(must(openapi.Builtin().WithCRDs(parse(definition))).Kind(obj.GroupVersionKind()))
}

func withMetadata(obj *unstructured.Unstructured, key string, value any) *unstructured.Unstructured {
	object.Map(obj.Object).Map("metadata")[key] = value
	return obj
}

func TestDiffThenApply(t *testing.T) {
	cases := []struct {
		reason                    string
		of                        func(spec string) *unstructured.Unstructured
		last, live, desired, want string
		patchType                 types.PatchType
	}{
		{"a declared field is set back, a dropped one is deleted, and another's stays", pod,
			`{hostname: a, subdomain: b}`, `{hostname: x, subdomain: b, nodeName: c}`, `{hostname: a}`, `{hostname: a, nodeName: c}`, types.StrategicMergePatchType},
		{"containers merge by name, so a sidecar stays", pod,
			`{containers: [{name: web, image: a}]}`, `{containers: [{name: proxy}, {name: web, image: a}]}`, `{containers: [{name: web, image: b}]}`,
			`{containers: [{name: proxy}, {name: web, image: b}]}`, types.StrategicMergePatchType},
		{"tolerations have no patch strategy, and go whole", pod,
			`{tolerations: [{key: a}]}`, `{tolerations: [{key: a}, {key: b}]}`, `{tolerations: [{key: a}]}`, `{tolerations: [{key: a}]}`, types.StrategicMergePatchType},
		{"a volume keeps only the keys of the manifest", pod,
			`{}`, `{volumes: [{name: v, emptyDir: {}}]}`, `{volumes: [{name: v, secret: {}}]}`, `{volumes: [{name: v, secret: {}}]}`, types.StrategicMergePatchType},
		{"null deletes a field that was never declared", pod, `{}`, `{hostname: a}`, `{hostname: null}`, `{}`, types.StrategicMergePatchType},
		{"no list of a custom resource merges", widget,
			`{items: [{name: a}], old: 1}`, `{items: [{name: a}, {name: b}], old: 1, other: 2}`, `{items: [{name: a}]}`, `{items: [{name: a}], other: 2}`, types.MergePatchType},
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			live, desired := c.of(c.live), c.of(c.desired)
			live.SetAnnotations(must(threeway.WithLastApplied(c.of(c.last))).GetAnnotations())
			liveBefore := live.DeepCopy()
			p := must(threeway.Diff(kindOf(live), live, desired, threeway.Options{}))
			got := must(threeway.Apply(kindOf(live), live, p))

			want := c.of(c.want)
			want.SetAnnotations(must(threeway.WithLastApplied(desired)).GetAnnotations())
			if diff := cmp.Diff(want, got); diff != "" || p.Type != c.patchType {
				t.Errorf("a patch of type %s gave (-want +got):\n%s", p.Type, diff)
			}
			clear(object.Map(got.Object).Map("spec"))
			if !cmp.Equal(live, liveBefore) || !cmp.Equal(desired, c.of(c.desired)) {
				t.Error("an input was changed, or shares memory with the result")
			}
			fromLast := must(threeway.DiffFrom(kindOf(live), c.of(c.last), c.of(c.live), desired, threeway.Options{}))
			if diff := cmp.Diff(c.of(c.want), must(threeway.Apply(kindOf(live), c.of(c.live), fromLast))); diff != "" {
				t.Errorf("DiffFrom (-want +got):\n%s", diff)
			}
		})
	}
}

func TestDiffSettlesTheNamespace(t *testing.T) {
	for reason, manifests := range map[string][2]string{
		"a manifest without one has the live object's": {`{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}}`, `{apiVersion: v1, kind: Pod, metadata: {name: a}}`},
		"a cluster-scoped manifest loses it":           {`{apiVersion: v1, kind: Node, metadata: {name: a}}`, `{apiVersion: v1, kind: Node, metadata: {name: a, namespace: shop}}`},
	} {
		live := must(threeway.WithLastApplied(parse(manifests[0])))
		if p := must(threeway.Diff(kindOf(live), live, parse(manifests[1]), threeway.Options{})); !p.Empty() {
			t.Errorf("%s: got %s", reason, p.Data)
		}
	}
}

func TestDiffTwoWayLeavesDrift(t *testing.T) {
	p := must(threeway.DiffTwoWay(widget(`{size: 1, old: 1}`), widget(`{size: 1, new: 2}`)))
	if want := `{"spec":{"new":2,"old":null}}`; string(p.Data) != want || p.Type != types.MergePatchType {
		t.Errorf("got %s %s, want %s", p.Type, p.Data, want)
	}
}

func TestLastAppliedIsKubectlsText(t *testing.T) {
	manifest := pod(`{hostname: "<é>"}`)
	withMetadata(manifest, "annotations", map[string]any{threeway.LastAppliedAnnotation: "stale", "empty": nil})
	object.Map(manifest.Object).Map("spec")["goValues"] = []any{1, []string{"a"}, map[string]string{"b": "c"}, 2.0}
	got := must(threeway.WithLastApplied(manifest))
	want := `{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{"empty":""},"name":"web","namespace":"shop"},` +
		`"spec":{"goValues":[1,["a"],{"b":"c"},2],"hostname":"\u003cé\u003e"}}` + "\n"
	if text := got.GetAnnotations()[threeway.LastAppliedAnnotation]; text != want {
		t.Errorf(" got %q\nwant %q", text, want)
	}
	if diff := cmp.Diff(parse(want), must(threeway.LastApplied(got))); diff != "" {
		t.Errorf("LastApplied (-want +got):\n%s", diff)
	}
	if none := must(threeway.LastApplied(pod(`{}`))); none != nil {
		t.Errorf("an object without the annotation gave %v", none)
	}
}

func TestDiffNamesTheFieldAtFault(t *testing.T) {
	lastApplied := func(text string) *unstructured.Unstructured {
		return withMetadata(pod(`{}`), "annotations", map[string]any{threeway.LastAppliedAnnotation: text})
	}
	cases := []struct {
		reason        string
		live, desired *unstructured.Unstructured
		options       threeway.Options
		path          string
	}{
		{reason: "a nil object", live: pod(`{}`)},
		{reason: "an empty object", live: &unstructured.Unstructured{}, desired: pod(`{}`)},
		{reason: "another kind", live: pod(`{}`), desired: widget(`{}`), path: ".apiVersion"},
		{reason: "another object", live: pod(`{}`), desired: withMetadata(pod(`{}`), "name", "api"), path: ".metadata.name"},
		{reason: "another namespace", live: pod(`{}`), desired: withMetadata(pod(`{}`), "namespace", "test"), path: ".metadata.namespace"},
		{reason: "annotations that would be lost", live: pod(`{}`), desired: withMetadata(pod(`{}`), "annotations", []string{"a"}), path: ".metadata.annotations"},
		{reason: "an annotation that is no string", live: pod(`{}`), desired: withMetadata(pod(`{}`), "annotations", map[string]any{"a": true}), path: ".metadata.annotations.a"},
		{reason: "a Go value without a JSON form", live: pod(`{}`), desired: withMetadata(pod(`{}`), "labels", func() {}), path: ".metadata.labels"},
		{reason: "last-applied that is cut short", live: lastApplied(`{"a":"hunter2`), desired: pod(`{}`), path: ".metadata.annotations." + threeway.LastAppliedAnnotation},
		{reason: "last-applied that is a list", live: lastApplied(`["hunter2"]`), desired: pod(`{}`), path: ".metadata.annotations." + threeway.LastAppliedAnnotation},
		{reason: "another's change with overwrite off", live: pod(`{hostname: hunter2}`), desired: pod(`{hostname: a}`), options: threeway.Options{NoOverwrite: true}, path: ".spec"},
	}
	for _, c := range cases {
		_, err := threeway.Diff(kindOf(pod(`{}`)), c.live, c.desired, c.options)
		var field *openapi.FieldError
		if !errors.As(err, &field) || !strings.HasPrefix(field.Path, c.path) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v; want an error at %q that quotes no value", c.reason, err, c.path)
		}
	}
	if _, err := threeway.Diff(nil, pod(`{}`), pod(`{}`), threeway.Options{}); err == nil {
		t.Error("a nil kind was accepted")
	}
}

// FuzzDiff reaches what the targets of internal/patch do not: metadata, and last-applied's text.
func FuzzDiff(f *testing.F) {
	f.Add(`{"spec":{"containers":[{"name":"a","args":["b"]}]}}`, `{"metadata":{"name":"web"},"spec":{"containers":[{"name":"a"}]}}`, false)
	f.Add(`[`, `{"metadata":{"name":"web","annotations":{"a":null}}}`, true)
	kind := kindOf(pod(`{}`))
	f.Fuzz(func(t *testing.T, lastApplied, manifest string, noOverwrite bool) {
		value, _ := object.ParseJSON([]byte(manifest))
		if object.AsMap(value) == nil {
			return
		}
		desired := &unstructured.Unstructured{Object: object.AsMap(value)}
		desired.SetGroupVersionKind(kind.GroupVersionKind())
		live := withMetadata(pod(`{containers: [{name: a, args: [c]}]}`), "annotations", map[string]any{threeway.LastAppliedAnnotation: lastApplied})
		p, err := threeway.Diff(kind, live, desired, threeway.Options{NoOverwrite: noOverwrite})
		if err == nil {
			_, err = threeway.Apply(kind, live, p)
		}
		if err != nil && strings.Contains(err.Error(), patch.Panicked) {
			t.Fatal(err)
		}
	})
}
