package ssa_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

const (
	widget      = "widgets.v1.example.com"
	lastApplied = wellknown.LastAppliedAnnotation
)

// parse reads the fields of an object named x.
func parse(t testing.TB, kind *openapi.Kind, text string) *unstructured.Unstructured {
	t.Helper()
	obj := managertest.Parse(t, "{"+text+"}")
	obj.SetGroupVersionKind(kind.GroupVersionKind())
	obj.SetName("x")
	return obj
}

// owners gives a line for each entry: the manager, the operation, and the fields with none below.
func owners(t *testing.T, obj *unstructured.Unstructured) []string {
	t.Helper()
	entries, err := fieldset.Entries(obj.Object)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, entry := range entries {
		line := strings.TrimSuffix(fmt.Sprintf("%s %s/%s", entry.Manager, entry.Operation, entry.Subresource), "/")
		for path, leaf := range entry.Fields.All() {
			if leaf {
				line += " " + path.String()
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func entry(manager, operation, apiVersion, fields string) string {
	return fmt.Sprintf("{manager: %s, operation: %s, apiVersion: %s, fieldsType: FieldsV1, fieldsV1: %s}", manager, operation, apiVersion, fields)
}

type write struct {
	update  bool
	options ssa.Options
	fields  string
}

func apply(manager, fields string) write  { return write{false, ssa.Options{Manager: manager}, fields} }
func update(manager, fields string) write { return write{true, ssa.Options{Manager: manager}, fields} }
func (w write) forced() write             { w.options.ForceConflicts = true; return w }
func (w write) status() write             { w.options.Subresource = "status"; return w }

func (w write) do(t *testing.T, kind *openapi.Kind, live *unstructured.Unstructured, second int) (*unstructured.Unstructured, error) {
	w.options.Now = func() time.Time { return time.Unix(int64(1e9+second), 0) }
	if w.update {
		return ssa.Update(kind, live, parse(t, kind, w.fields), w.options)
	}
	return ssa.Apply(kind, live, parse(t, kind, w.fields), w.options)
}

func TestWrites(t *testing.T) {
	const clientSide = `metadata: {annotations: {` + lastApplied + `: '{"apiVersion":"v1","kind":"ConfigMap","data":{"a":"1","b":"1"}}'}}`
	tests := []struct {
		reason, kind, live string
		writes             []write
		want, wantErr      string
		wantOwners         []string
	}{{
		reason: "a field stays until its last owner drops it", kind: "cm",
		writes: []write{apply("a", `data: {k: "1", own: "1"}`), apply("b", `data: {k: "1"}`), apply("a", ``)},
		want:   `data: {k: "1"}`, wantOwners: []string{"b Apply .data.k"},
	}, {
		reason: "force takes a field from all its owners", kind: "cm",
		writes: []write{apply("a", `data: {k: "1"}`), apply("b", `data: {k: "1", l: "1"}`), apply("c", `data: {k: "2"}`).forced()},
		want:   `data: {k: "2", l: "1"}`, wantOwners: []string{"b Apply .data.l", "c Apply .data.k"},
	}, {
		reason: "several conflicts are listed by manager", kind: "cm",
		writes:  []write{apply("z", `data: {k: "1", l: "1"}`), update("u", `data: {k: "1", l: "1", m: "1"}`), apply("c", `data: {k: "2", l: "2", m: "2"}`)},
		wantErr: "Apply failed with 3 conflicts: conflicts with \"u\" using v1:\n- .data.m\nconflicts with \"z\":\n- .data.k\n- .data.l",
	}, {
		reason: "what was there before tracking began has an owner", kind: "cm", live: `data: {k: "1"}`,
		writes:  []write{apply("a", `data: {k: "2"}`)},
		wantErr: `Apply failed with 1 conflict: conflict with "before-first-apply" using v1: .data.k`,
	}, {
		reason: "an update leaves a stored object untracked", kind: "cm", live: `metadata: {uid: u}`,
		writes: []write{update("u", `data: {k: "1"}`)},
		want:   `data: {k: "1"}`,
	}, {
		reason: "[{}] clears the entries", kind: "cm", live: `metadata: {uid: u}`,
		writes: []write{apply("a", `data: {k: "1"}`), update("u", `metadata: {managedFields: [{}]}, data: {k: "2"}`)},
		want:   `data: {k: "2"}`,
	}, {
		reason: "entries in an update replace live's", kind: "cm",
		writes: []write{apply("a", `data: {k: "1"}`), update("u", `data: {k: "1"}, metadata: {managedFields: [`+entry("b", "Apply", "v1", `{"f:data": {"f:k": {}}}`)+`]}`)},
		want:   `data: {k: "1"}`, wantOwners: []string{"b Apply .data.k"},
	}, {
		reason: "corrupt entries in an update are ignored", kind: "cm",
		writes: []write{apply("a", `data: {k: "1"}`), update("u", `data: {k: "1"}, metadata: {managedFields: [`+entry("b", "Apply", "v1", `{"k:{": {}}`)+`]}`)},
		want:   `data: {k: "1"}`, wantOwners: []string{"a Apply .data.k"},
	}, {
		reason: "kubectl may take what last-applied still describes, and refreshes it", kind: "cm",
		writes: []write{update("csa", clientSide+`, data: {a: "1", b: "1"}`), apply("", `data: {a: "2"}`)},
		want: `data: {a: "2", b: "1"}, metadata: {annotations: {` + lastApplied +
			`: "{\"apiVersion\":\"v1\",\"data\":{\"a\":\"2\"},\"kind\":\"ConfigMap\",\"metadata\":{\"name\":\"x\"}}\n"}}`,
		wantOwners: []string{"kubectl Apply .data.a", "csa Update .data.b .metadata.annotations." + lastApplied},
	}, {
		reason: "kubectl still conflicts over what changed since last-applied", kind: "cm",
		writes:  []write{update("csa", clientSide+`, data: {a: "1", b: "9"}`), apply("", `data: {a: "2", b: "2"}`)},
		wantErr: `Apply failed with 1 conflict: conflict with "csa" using v1: .data.b`,
	}, {
		reason: "the main resource and status each keep to their own", kind: widget,
		writes: []write{apply("a", `spec: {size: 1}, status: {size: 1}`), apply("b", `spec: {size: 2}, status: {size: 2}`).status(), update("u", `spec: {size: 1}`)},
		want:   `spec: {size: 1}, status: {size: 2}`, wantOwners: []string{"a Apply .spec.size", "b Apply/status .status.size"},
	}, {
		reason: "a write to a custom resource's status conflicts over metadata, which it cannot change", kind: widget,
		writes:  []write{apply("a", `metadata: {labels: {k: a}}`), apply("b", `metadata: {labels: {k: b}}`).status()},
		wantErr: `Apply failed with 1 conflict: conflict with "a": .metadata.labels.k`,
	}, {
		reason: "a write to a Deployment's status leaves its labels alone", kind: "deploy",
		writes: []write{apply("a", `metadata: {labels: {k: a}}`), apply("b", `metadata: {labels: {k: b}}, status: {replicas: 1}`).status()},
		want:   `metadata: {labels: {k: a}}, status: {replicas: 1}`, wantOwners: []string{"a Apply .metadata.labels.k", "b Apply/status .status.replicas"},
	}, {
		reason: "applied items come in their order, among the others' in theirs", kind: widget,
		writes: []write{apply("a", `spec: {tags: [p, q]}`), apply("b", `spec: {tags: [r]}`), apply("a", `spec: {tags: [q, s, p]}`)},
		want:   `spec: {tags: [q, r, s, p]}`, wantOwners: []string{`b Apply .spec.tags[="r"]`, `a Apply .spec.tags[="p"] .spec.tags[="q"] .spec.tags[="s"]`},
	}, {
		reason: "an item that lacks a key is known by the others", kind: widget,
		writes:  []write{apply("a", `spec: {routes: [{port: 1, weight: 1}, {port: 1, host: h}]}`), apply("b", `spec: {routes: [{port: 1, weight: 2}]}`)},
		wantErr: `Apply failed with 1 conflict: conflict with "a": .spec.routes[port=1,protocol="TCP"].weight`,
	}, {
		reason: "an apply collapses the duplicates that an update let in", kind: widget,
		writes: []write{update("u", `spec: {size: 1, parts: [{name: p, color: red}, {name: p}]}`), apply("a", `spec: {parts: [{name: p}]}`).forced()},
		want:   `spec: {size: 1, parts: [{name: p}]}`, wantOwners: []string{`a Apply .spec.parts[name="p"].name`, "u Update .spec.parts .spec.size"},
	}, {
		reason: "the owner of part of what became atomic owns it all", kind: "widgets.v2.example.com",
		live:    `spec: {limits: {low: 1}}, metadata: {managedFields: [` + entry("a", "Apply", "example.com/v2", `{"f:spec": {"f:limits": {"f:low": {}}}}`) + `]}`,
		writes:  []write{apply("b", `spec: {limits: {low: 1, high: 2}}`)},
		wantErr: `Apply failed with 1 conflict: conflict with "a": .spec.limits`,
	}, {
		reason: "an entry at a version that is gone is dropped", kind: "deploy",
		live:   `spec: {replicas: 1}, metadata: {managedFields: [` + entry("old", "Update", "extensions/v1beta1", `{"f:spec": {"f:replicas": {}}}`) + `]}`,
		writes: []write{apply("a", `spec: {replicas: 2}`)},
		want:   `spec: {replicas: 2}`, wantOwners: []string{"a Apply .spec.replicas"},
	}, {
		reason: "an entry at another version counts where the shape is the same", kind: "hpa",
		live:    `spec: {maxReplicas: 1}, metadata: {managedFields: [` + entry("old", "Update", "autoscaling/v1", `{"f:spec": {"f:maxReplicas": {}}}`) + `]}`,
		writes:  []write{apply("a", `spec: {maxReplicas: 2}`)},
		wantErr: `Apply failed with 1 conflict: conflict with "old" using autoscaling/v1: .spec.maxReplicas`,
	}, {
		reason: "an entry that needs a real conversion is refused, not guessed at", kind: "hpa",
		live:   `metadata: {managedFields: [` + entry("old", "Update", "autoscaling/v1", `{"f:spec": {"f:targetCPUUtilizationPercentage": {}}}`) + `]}`,
		writes: []write{apply("a", `spec: {maxReplicas: 2}`)},
		wantErr: `converting to autoscaling/v1, at which a manager owns fields: HorizontalPodAutoscaler x: .spec.targetCPUUtilizationPercentage: ` +
			`"old" owns this field, which autoscaling/v2 lacks: package cluster converts between versions`,
	}, {
		reason: "a field from a later release survives with its owner", kind: "deploy",
		live: `spec: {paused: true, later: [{name: p}]}, metadata: {managedFields: [` + entry("a", "Apply", "apps/v1", `{"f:spec": {"f:paused": {}}}`) + `, ` +
			entry("new", "Update", "apps/v1", `{"f:spec": {"f:later": {'k:{"name":"p"}': {}}}}`) + `]}`,
		writes: []write{apply("a", `spec: {replicas: 2}`)},
		want:   `spec: {replicas: 2, later: [{name: p}]}`, wantOwners: []string{"a Apply .spec.replicas", `new Update .spec.later[name="p"]`},
	}}
	for _, test := range tests {
		t.Run(test.reason, func(t *testing.T) {
			kind := managertest.Kind(t, test.kind)
			var live *unstructured.Unstructured
			if test.live != "" {
				live = parse(t, kind, test.live)
			}
			for i, w := range test.writes {
				next, err := w.do(t, kind, live, i)
				if err != nil {
					if i < len(test.writes)-1 || err.Error() != test.wantErr {
						t.Fatalf("write %d: got error %q, want %q", i, err, test.wantErr)
					}
					return
				}
				live = next
			}
			if test.wantErr != "" {
				t.Fatalf("got no error, want %q", test.wantErr)
			}
			if diff := cmp.Diff(test.wantOwners, owners(t, live)); diff != "" {
				t.Errorf("owners: -want +got:\n%s", diff)
			}
			if diff := cmp.Diff(parse(t, kind, test.want).Object, fieldset.WithEntries(live.Object, nil)); diff != "" {
				t.Errorf("object: -want +got:\n%s", diff)
			}
		})
	}
}

func TestOldestUpdatersAreFolded(t *testing.T) {
	kind := managertest.Kind(t, "cm")
	var live *unstructured.Unstructured
	var keys []string
	for i := range 12 {
		keys = append(keys, fmt.Sprintf("k%d: v", i))
		var err error
		if live, err = update(fmt.Sprint("u", i), "data: {"+strings.Join(keys, ", ")+"}").do(t, kind, live, i); err != nil {
			t.Fatal(err)
		}
	}
	if got := owners(t, live); len(got) != 10 || got[0] != "ancient-changes Update .data.k0 .data.k1 .data.k2" {
		t.Errorf("got %q", got)
	}
}

func TestTimeMovesOnlyWithTheObject(t *testing.T) {
	kind := managertest.Kind(t, "cm")
	var live *unstructured.Unstructured
	for second, test := range []struct{ reason, fields, want string }{
		{"a create has a time", `data: {k: "1"}`, "2001-09-09T01:46:40Z"},
		{"no change keeps it", `data: {k: "1"}`, "2001-09-09T01:46:40Z"},
		{"a change moves it", `data: {k: "2"}`, "2001-09-09T01:46:42Z"},
	} {
		var err error
		if live, err = apply("a", test.fields).do(t, kind, live, second); err != nil {
			t.Fatal(err)
		}
		if got := object.Map(live.Object).Maps("metadata", "managedFields")[0]["time"]; got != test.want {
			t.Errorf("%s: got %v, want %s", test.reason, got, test.want)
		}
	}
}

func TestLastAppliedThatNoLongerFitsIsDropped(t *testing.T) {
	kind := managertest.Kind(t, "cm")
	live := parse(t, kind, `metadata: {annotations: {`+lastApplied+`: "{}"}}`)
	got, err := apply("kubectl", `data: {k: `+strings.Repeat("v", 256<<10)+`}`).do(t, kind, live, 0)
	if err != nil || len(got.GetAnnotations()) != 0 {
		t.Errorf("got the error %v, or kept the annotation", err)
	}
}
