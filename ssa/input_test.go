package ssa_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

type engine func(*openapi.Kind, *unstructured.Unstructured, *unstructured.Unstructured, ssa.Options) (*unstructured.Unstructured, error)

func TestMisfits(t *testing.T) {
	tests := []struct{ reason, kind, live, desired, path, problem string }{
		{"a typo gets a hint", "deploy", ``, `spec: {Replicas: 1}`, ".spec.Replicas", `did you mean "replicas"`},
		{"the first of several faults is named", "deploy", ``, `spec: {b: 1, a: 1, c: 1}`, ".spec.a", "unknown field"},
		{"YAML made a number of it", "pod", ``, `spec: {containers: [{name: c, env: [{name: E, value: 1}]}]}`, `.spec.containers[name="c"].env[name="E"].value`, "quote this value"},
		{"a quoted number", "deploy", ``, `spec: {replicas: "1"}`, ".spec.replicas", "without quotes"},
		{"a Secret's value is not shown", "secret", ``, `stringData: {pin: 271828}`, ".stringData.pin", "quote this value"},
		{"a map for a list", "pod", ``, `spec: {containers: {name: c}}`, ".spec.containers", "must be a list"},
		{"a list for a map", "pod", ``, `spec: [a]`, ".spec", "must be a map"},
		{"a duplicate by its default key", "svc", ``, `spec: {ports: [{port: 1}, {port: 1, protocol: TCP}]}`, `.spec.ports[port=1,protocol="TCP"]`, "duplicate list key"},
		{"a duplicate in a set", widget, ``, `spec: {tags: [a, a]}`, `.spec.tags[="a"]`, "duplicate list key"},
		{"an item without its key", widget, ``, `spec: {parts: [{color: red}]}`, ".spec.parts[0]", "missing key"},
		{"a null item", "pod", ``, `spec: {containers: [null]}`, ".spec.containers[0]", "empty"},
		{"a key that is a map", "pod", ``, `spec: {containers: [{name: {a: b}}]}`, `.spec.containers[name={"a":"b"}].name`, "must be a string"},
		{"a dump used as a manifest", "cm", ``, `metadata: {managedFields: []}`, ".metadata.managedFields", "remove it"},
		{"live is wrongly shaped", "cm", `data: [a]`, ``, ".data", "must be a map"},
		{"live is in another namespace", "cm", `metadata: {namespace: a}`, `metadata: {namespace: b}`, ".metadata.namespace", `"a"`},
		{"entries that are no list", "cm", `metadata: {managedFields: a}`, ``, ".metadata.managedFields", "must be a list"},
		{"an entry that is no map", "cm", `metadata: {managedFields: [a]}`, ``, ".metadata.managedFields[0]", "must be a map"},
		{"an unknown operation", "cm", `metadata: {managedFields: [` + entry("a", "Merge", "v1", "{}") + `]}`, ``, ".metadata.managedFields[0].operation", "Apply or Update"},
		{"a corrupt key", "cm", `metadata: {managedFields: [` + entry("a", "Apply", "v1", `{"f:data": {"k:{": {}}}`) + `]}`, ``, ".metadata.managedFields[0].fieldsV1", `"k:{"`},
		{"a corrupt entry of the applier's own", "cm", `metadata: {managedFields: [` + entry("kubectl", "Apply", "v1", `{"f:data": 1}`) + `]}`, `data: {}`, ".metadata.managedFields[0].fieldsV1", "not a map"},
	}
	for _, test := range tests {
		t.Run(test.reason, func(t *testing.T) {
			kind := managertest.Kind(t, test.kind)
			_, err := ssa.Apply(kind, parse(t, kind, test.live), parse(t, kind, test.desired), ssa.Options{})
			var fault *openapi.FieldError
			if !errors.As(err, &fault) || fault.Path != test.path || !strings.Contains(fault.Problem, test.problem) ||
				!strings.HasSuffix(fault.Object, "x") || strings.Contains(err.Error(), "271828") {
				t.Errorf("got %v, want %s: ...%s...", err, test.path, test.problem)
			}
		})
	}
}

func TestUnusableArguments(t *testing.T) {
	kind, deployment := managertest.Kind(t, "cm"), managertest.Kind(t, "deploy")
	good, web := parse(t, kind, ``), parse(t, deployment, ``)
	with := func(data any) *unstructured.Unstructured {
		obj := parse(t, kind, ``)
		obj.Object["data"] = data
		return obj
	}
	cycle := map[string]any{}
	cycle["k"] = cycle
	tests := []struct {
		reason        string
		kind          *openapi.Kind
		live, desired *unstructured.Unstructured
		options       ssa.Options
		want          string
	}{
		{"no kind", nil, good, good, ssa.Options{}, "no kind"},
		{"a zero kind", &openapi.Kind{}, good, good, ssa.Options{}, "no kind"},
		{"no manifest", kind, good, nil, ssa.Options{}, "desired object: the object is nil or empty"},
		{"an empty live object is no create", kind, &unstructured.Unstructured{}, good, ssa.Options{}, "live object: the object is nil or empty"},
		{"another kind", kind, good, web, ssa.Options{}, ".apiVersion"},
		{"a value without a JSON form", kind, good, with(map[string]any{"k": math.NaN()}), ssa.Options{}, ".data.k"},
		{"content that contains itself", kind, with(cycle), good, ssa.Options{}, "contains itself"},
		{"a manager's name past the limit", kind, good, good, ssa.Options{Manager: strings.Repeat("m", 129)}, "128"},
		{"a subresource that the kind lacks", kind, good, good, ssa.Options{Subresource: "status"}, "no subresource"},
		{"scale", deployment, web, web, ssa.Options{Subresource: "scale"}, "package cluster"},
		{"the status of nothing", deployment, nil, web, ssa.Options{Subresource: "status"}, "no live object"},
		{"an update would wipe corrupt entries", kind, parse(t, kind, `metadata: {managedFields: [a]}`), good, ssa.Options{}, "managedFields[0]"},
	}
	for _, test := range tests {
		for name, write := range map[string]engine{"Apply": ssa.Apply, "Update": ssa.Update} {
			if _, err := write(test.kind, test.live, test.desired, test.options); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("%s, %s: got %v, want ...%s...", name, test.reason, err, test.want)
			}
		}
	}
}

func TestGoValuesMergeAsTheirJSON(t *testing.T) {
	kind := managertest.Kind(t, widget)
	desired := parse(t, kind, ``)
	desired.Object["spec"] = map[string]any{"size": 3, "tags": []string{"a"}, "selector": map[string]string{"k": "v"}, "numbers": []float64{1}}
	got, err := ssa.Apply(kind, nil, desired, ssa.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, kind, `spec: {size: 3, tags: [a], selector: {k: v}, numbers: [1]}`)
	if diff := cmp.Diff(want.Object["spec"], got.Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

// scribble overwrites all that can be reached from a value.
func scribble(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			scribble(child)
		}
		value["scribbled"] = true
	case []any:
		for i := range value {
			scribble(value[i])
			value[i] = nil
		}
	}
}

// FuzzWrites holds that any two objects give a typed error or a sound result, and stay as they were.
func FuzzWrites(f *testing.F) {
	kinds := []*openapi.Kind{managertest.Kind(f, widget), managertest.Kind(f, "pod")}
	for i, seed := range [][2]string{
		{`spec: {parts: [{name: a}, {name: a}], free: {a: [1]}}`, `spec: {parts: [{name: a, holes: [2, 1]}], free: {a: {b: null}}}`},
		{`spec: {containers: [{name: c, ports: [{containerPort: 1}]}]}`, `spec: {containers: [{name: c, env: []}]}, status: {phase: x}`},
		{`spec: {routes: [{port: 1, host: h}]}, metadata: {managedFields: [` +
			entry("kubectl", "Apply", "example.com/v1", `{"f:spec": {"f:routes": {'k:{"host":"h","port":1,"protocol":"TCP"}': {".": {}, "f:host": {}}}}}`) + `, ` +
			entry("b", "Update", "example.com/v1", `{"f:spec": {"f:routes": {'k:{"host":"h","port":1,"protocol":"TCP"}': {}, "i:0": {}, "v:1": {}}}}`) + `]}`, `spec: {size: 1}`},
		{`metadata: {annotations: {` + lastApplied + `: '{"apiVersion":"v1","kind":"Pod","spec":{"nodeName":"a"}}'}}, spec: {nodeName: a}`, `spec: {nodeName: b}`},
	} {
		live, _ := json.Marshal(parse(f, kinds[i%2], seed[0]))
		desired, _ := json.Marshal(parse(f, kinds[i%2], seed[1]))
		f.Add(uint8(i), live, desired)
	}
	f.Fuzz(func(t *testing.T, choice uint8, liveText, desiredText []byte) {
		kind := kinds[choice%2]
		read := func(text []byte) *unstructured.Unstructured {
			content, _ := object.ParseJSON(text)
			return &unstructured.Unstructured{Object: object.AsMap(content)}
		}
		for _, write := range []engine{ssa.Apply, ssa.Update} {
			live, desired := read(liveText), read(desiredText)
			got, err := write(kind, live, desired, ssa.Options{ForceConflicts: choice&4 != 0})
			var fault *openapi.FieldError
			switch {
			case err == nil && !fieldmanager.Decodes(got.Object):
				t.Errorf("the result's managedFields are corrupt: %v", got)
			case err == nil:
				scribble(got.Object)
			case !errors.As(err, &fault) && !apierrors.IsConflict(err):
				t.Errorf("an untyped error: %v", err)
			}
			if !cmp.Equal(live, read(liveText)) || !cmp.Equal(desired, read(desiredText)) {
				t.Error("an input was changed, or shares memory with the result")
			}
		}
	})
}
