package applyset_test

import (
	"regexp"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/patch"
)

const udp, tcp = "{name: udp, port: 53, protocol: UDP}", "{name: tcp, port: 53, protocol: TCP}"

func TestErrorsSayWhereAndWhatToDo(t *testing.T) {
	anyError := func(err error) bool { return err != nil }
	cases := []struct {
		reason    string
		live      []string
		documents []string
		options   applyset.Options
		is        func(error) bool
		want      string
	}{
		{"a decoding error has the line of its field", nil, []string{configMap("a", "1")}, applyset.Options{},
			apierrors.IsBadRequest, `^app.yaml:7: .*ConfigMap default/a.*\.data\.mode.*quote`},
		{"so has a validation error", nil, []string{service("port: 0")}, applyset.Options{},
			apierrors.IsInvalid, `^app.yaml:8: Service default/dns: .*spec\.ports\[0\]\.port`},
		{"and a conflict", []string{configMap("a", "a")}, []string{configMap("a", "b")}, applyset.Options{ServerSide: true, Manager: "ci"},
			apierrors.IsConflict, `^app.yaml:7: .*\.data\.mode.*--force-conflicts`},
		{"a dump's resourceVersion", []string{configMap("a", "a")}, []string{configMap("a\n  resourceVersion: '99999'", "b")}, applyset.Options{},
			apierrors.IsConflict, `remove its metadata\.resourceVersion`},
		{"or its uid", []string{configMap("a", "a")}, []string{configMap("a\n  uid: other", "b")}, applyset.Options{},
			apierrors.IsInvalid, `looks like a dump[^;]*$`},
		{"an item that the merge keeps", []string{service("{name: web, port: 80}")}, []string{service("{name: web, port: 81}")}, applyset.Options{ServerSide: true, Manager: "ci"},
			apierrors.IsInvalid, `Duplicate value.*the merge has kept a live item`},
		{"a kustomization", nil, []string{"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}"}, applyset.Options{},
			meta.IsNoMatchError, `kubectl kustomize`},
		{"a missing namespace", nil, []string{configMap("a", "a")}, applyset.Options{Namespace: "shop"},
			apierrors.IsNotFound, `create it before.*order of the file`},
		{"two namespaces", nil, []string{configMap("a\n  namespace: default", "a")}, applyset.Options{Namespace: "shop"},
			anyError, `^app.yaml:6: ConfigMap default/a: \.metadata\.namespace`},
		{"a definition that comes too late", nil, []string{definition, widget}, applyset.Options{},
			meta.IsNoMatchError, `^app.yaml:6: Widget w: .*apply again`},
		{"last-applied is what makes the annotations too large", nil, []string{configMap("a", strings.Repeat("a", 300_000))}, applyset.Options{},
			apierrors.IsInvalid, `last-applied.*--server-side`},
		{"an immutable field", []string{configMap("a", "a\nimmutable: true")}, []string{configMap("a", "b\nimmutable: true")}, applyset.Options{},
			apierrors.IsInvalid, `another name$`},
		{"a name stays text in a terminal", nil, []string{configMap(`"a\e[2J"`, "a")}, applyset.Options{},
			apierrors.IsInvalid, `^[^\x1b]*$`},
	}
	for _, c := range cases {
		_, err := applyset.Apply(t.Context(), clusterWith(t, applyset.Options{}, c.live...), read(t, c.documents...), c.options)
		if !c.is(err) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("%s:\n got %v\nwant %s", c.reason, err, c.want)
		}
	}
}

func TestPatchOfAListInARemovedItem(t *testing.T) {
	template := func(env string) string {
		return "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: a}, {name: b, image: b, env: [" + env + "]}]}}}"
	}
	c := clusterWith(t, applyset.Options{}, template("{name: A}, {name: B}"))
	gvk, key := schema.GroupVersionKind{Version: "v1", Kind: "PodTemplate"}, types.NamespacedName{Namespace: "default", Name: "a"}
	if _, err := c.Patch(t.Context(), gvk, key, types.JSONPatchType, []byte(`[{"op": "remove", "path": "/template/spec/containers/1"}]`), metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}
	_, err := applyset.Apply(t.Context(), c, read(t, template("{name: A}")), applyset.Options{})
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "an item that someone removed") {
		t.Errorf("got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	withID := func(id string) string { return strings.Replace(widget, "id: 1", "id: "+id, 1) }
	cases := []struct {
		reason   string
		live     []string
		document string
		options  applyset.Options
		want     string
	}{
		{"a clean file has none", []string{service(udp)}, service(udp, "{name: web, port: 80}"), applyset.Options{}, `^$`},
		{"two items with one merge key", nil, service(udp, tcp), applyset.Options{}, `^app.yaml:9: Service default/dns: .*the manifest has two items with port 53.*server-side apply[^\n]*$`},
		{"also when only the live list has them", []string{service(udp, tcp, "{name: web, port: 80}")}, service(udp, "{name: web, port: 80}"), applyset.Options{}, `^app.yaml:8: .*the live object has two items with port 53`},
		{"server-side apply tells them apart", nil, service(udp, tcp), applyset.Options{ServerSide: true}, `^$`},
		{"an integer that a patch rounds", []string{definition}, withID("9007199254740993"), applyset.Options{}, `^app.yaml:2: .*\.spec\.id: .*to 9007199254740992`},
		{"a large one that it keeps", []string{definition}, withID("9007199254740994"), applyset.Options{}, `^$`},
		{"the server's warnings get the object's line", nil, configMap("a", "a\nextra: 1"), applyset.Options{Validate: applyset.ValidateWarn}, `^app.yaml:2: ConfigMap default/a: .*extra`},
		{"the set's own are passed on", nil, configMap("a", "a\n  mode: b"), applyset.Options{}, `^app.yaml:\d+: .*mode`},
	}
	for _, c := range cases {
		report, err := applyset.Apply(t.Context(), clusterWith(t, applyset.Options{}, c.live...), read(t, c.document), c.options)
		if got := strings.Join(report.Warnings, "\n"); err != nil || !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s:\n got %q, %v\nwant %s", c.reason, got, err, c.want)
		}
	}
}

// FuzzApply holds that any file gives one result an object, and no panic, under each engine.
func FuzzApply(f *testing.F) {
	f.Add(service(udp, tcp), uint8(0))
	f.Add(configMap("a", "b")+"\n---\n"+widget, uint8(1))
	f.Add("{apiVersion: v1, kind: List, items: ["+namespace+"]}", uint8(2))
	f.Add(service("null"), uint8(3))
	ways := []applyset.Options{{}, {ServerSide: true}, {ApplySet: "app", Namespace: "default", DependenciesFirst: true}, {Force: true, NoOverwrite: true}}
	start := clusterWith(f, applyset.Options{}, definition, service(udp), configMap("a", "a"))
	f.Fuzz(func(t *testing.T, text string, way uint8) {
		set, options := read(t, text), ways[int(way)%len(ways)]
		report, err := applyset.Apply(t.Context(), start.Fork(), set, options)
		if err != nil && strings.Contains(err.Error(), patch.Panicked) {
			t.Fatal(err)
		}
		if options.ApplySet == "" && len(report.Results) != len(set.Objects) {
			t.Fatalf("%d objects have %d results", len(set.Objects), len(report.Results))
		}
	})
}

// The patch then adds the item together with directives, which the server takes for unknown fields.
func TestTheHintForLeakedDirectivesWorks(t *testing.T) {
	deployment := func(container, env string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: ` + container + `, image: web, env: [{name: ` + env + `}]}]}}}}`
	}
	c, set := clusterWith(t, applyset.Options{}, deployment("web", "A")), read(t, deployment("web", "B"))
	edit := func(operation string) {
		key := types.NamespacedName{Namespace: "default", Name: "web"}
		if _, err := c.Patch(t.Context(), set.Objects[0].GroupVersionKind(), key, types.JSONPatchType, []byte("["+operation+"]"), metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	edit(`{"op": "replace", "path": "/spec/template/spec/containers/0/name", "value": "other"}`)
	if _, err := applyset.Apply(t.Context(), c, set, applyset.Options{}); err == nil || !strings.Contains(err.Error(), "remove the live object's last-applied") {
		t.Fatalf("got %v", err)
	}
	edit(`{"op": "remove", "path": "/metadata/annotations"}`)
	if _, err := applyset.Apply(t.Context(), c, set, applyset.Options{}); err != nil {
		t.Error(err)
	}
}
