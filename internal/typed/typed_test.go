package typed_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
)

const deployment = `
metadata: {name: web, namespace: default, labels: {app: web}, creationTimestamp: "2025-01-02T03:04:05Z"}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web:1
        env: [{name: A, value: a}, {name: B, value: b}, {name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
        ports: [{containerPort: 80, protocol: TCP}]
        resources: {requests: {cpu: 100m, memory: 128Mi}}
        readinessProbe: {httpGet: {path: /, port: 80}}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) map[string]any {
	return object.AsMap(must(object.ParseJSON(must(yaml.YAMLToJSON([]byte(text))))))
}

func kindOf(release, name string) *schema.Kind {
	return schema.Of(must(must(openapi.Release(release)).Find(name)))
}

func TestDecode(t *testing.T) {
	for _, test := range []struct {
		reason, release, kind, in, want string
		unknown                         []string
	}{
		{reason: "structs appear, and a pointer without omitempty is null", release: "1.34", kind: "deploy", in: "{}",
			want: "{metadata: {}, spec: {selector: null, strategy: {}, template: {metadata: {}, spec: {containers: null}}}, status: {}}"},
		{reason: "before omitzero, a missing time was null", release: "1.33", kind: "cm", in: "{}", want: "metadata: {creationTimestamp: null}"},
		{reason: "a zero stays only behind a pointer", release: "1.34", kind: "cm",
			in: `{immutable: false, data: {}, metadata: {name: "", generation: 0, finalizers: []}}`, want: "{immutable: false, metadata: {}}"},
		{reason: "null in a map is the zero", release: "1.34", kind: "cm", in: "data: {a: null}", want: `{metadata: {}, data: {a: ""}}`},
		{reason: "quantities are canonical", release: "1.34", kind: "quota", in: `spec: {hard: {a: 0.5, b: 1024Mi, c: 2000, d: " 1 "}}`,
			want: `{metadata: {}, status: {}, spec: {hard: {a: 500m, b: 1Gi, c: 2k, d: "1"}}}`},
		{reason: "times are whole seconds in UTC", release: "1.34", kind: "cm", in: `metadata: {creationTimestamp: "2025-01-01T02:00:00.5+02:00"}`,
			want: `metadata: {creationTimestamp: "2025-01-01T00:00:00Z"}`},
		{reason: "base64 loses its line breaks", release: "1.34", kind: "secret", in: `data: {a: "YWJj\nZGVm"}`, want: "{metadata: {}, data: {a: YWJjZGVm}}"},
		{reason: "unknown fields go, null ones too", release: "1.34", kind: "sa", in: "{Secrets: null, secrets: [{}, {nam: a}]}",
			want: "{metadata: {}, secrets: [{}, {}]}", unknown: []string{"Secrets", "secrets[1].nam"}},
	} {
		in := parse(test.in)
		got, unknown, err := typed.Decode(kindOf(test.release, test.kind), in)
		if diff := cmp.Diff(parse(test.want), got); err != nil || diff != "" || !slices.Equal(unknown, test.unknown) {
			t.Errorf("%s: %v, unknown %q\n%s", test.reason, err, unknown, diff)
		}
		if !object.Equal(in, parse(test.in)) {
			t.Errorf("%s: the input changed", test.reason)
		}
	}
}

func TestDecodeErrors(t *testing.T) {
	const container = `.spec.template.spec.containers[name="web"]`
	for _, test := range []struct{ reason, from, to, path, fix string }{
		{"a number for a string", "value: a", "value: 8080", container + `.env[name="A"].value`, "quote this value"},
		{"YAML's booleans", "value: a", "value: no", container + `.env[name="A"].value`, "yes, no"},
		{"a string for a number", "replicas: 3", `replicas: "3"`, ".spec.replicas", "remove the quotes"},
		{"beyond int32", "replicas: 3", "replicas: 3000000000", ".spec.replicas", "32 bits"},
		{"a key's default is part of the path", "protocol: TCP", "hostPort: 1.5", container + `.ports[containerPort=80,protocol="TCP"].hostPort`, "whole number"},
		{"an item without its key", "{name: A, value: a}", "A=a", container + ".env[0]", "must be a map"},
		{"a map for a list", "[{containerPort: 80, protocol: TCP}]", "{containerPort: 80}", container + ".ports", `"- "`},
		{"a unit of bytes", "128Mi", "512MB", container + ".resources.requests.memory", "write 512Mi (powers of 1024) or 512M"},
		{"an exponent that would take minutes", "128Mi", `"1e-999999999"`, container + ".resources.requests.memory", "exponent beyond"},
		{"a date", "2025-01-02T03:04:05Z", "2025-01-02", ".metadata.creationTimestamp", "write it as"},
		{"of two faults, always the same one", "labels: {app: web}", "labels: {b: 1, a: 1, c: 1}", ".metadata.labels.a", "quote"},
	} {
		_, _, err := typed.Decode(kindOf("1.34", "deploy"), parse(strings.Replace(deployment, test.from, test.to, 1)))
		var failure *object.FieldError
		if !errors.As(err, &failure) || failure.Path != test.path || !strings.Contains(failure.Problem, test.fix) || failure.Object != "default/web" {
			t.Errorf("%s: got %v", test.reason, err)
		}
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	for _, in := range []string{"data: {a: 424242!}", "data: {a: 424242}", "stringData: {a: 424242}", "stringData: '424242'", "data: {a: [424242]}"} {
		if _, _, err := typed.Decode(kindOf("1.34", "secret"), parse(in)); err == nil || strings.Contains(err.Error(), "424242") {
			t.Errorf("%s: got %v", in, err)
		}
	}
}

func TestStored(t *testing.T) {
	for _, test := range []struct{ reason, kind, in, want string }{
		{"an empty list that is always written becomes null", "role", "rules: [{verbs: []}]", "rules: [{verbs: null}]"},
		{"an empty struct behind a pointer stays", "netpol", "spec: {ingress: [{from: [{podSelector: {}}]}]}", "spec: {ingress: [{from: [{podSelector: {}}]}]}"},
		{"bytes in a map cannot be null", "secret", "data: {a: null}", `data: {a: ""}`},
		{"raw content is not looked into", "controllerrevision", "data: {a: []}", "data: {a: []}"},
		{"nor is a field newer than the schema", "cm", "newer: {a: []}", "newer: {a: []}"},
		{"nor can a list in a map", "csr", "spec: {extra: {a: null, b: []}}", "spec: {extra: {a: [], b: []}}"},
		{"an APIService is stored as JSON", "apiservice", "{metadata: {deletionTimestamp: null}, spec: {}, status: {}}",
			"{metadata: {}, spec: {groupPriorityMinimum: 0, versionPriority: 0}, status: {}}"},
	} {
		if diff := cmp.Diff(parse(test.want), typed.Stored(kindOf("1.34", test.kind), parse(test.in))); diff != "" {
			t.Errorf("%s:\n%s", test.reason, diff)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{deployment, `data: {a: "YQ==", b: [1]}`, "spec: {versions: [{schema: {openAPIV3Schema: {items: [{}], additionalProperties: false}}}]}"} {
		f.Add(must(json.Marshal(parse(seed))))
	}
	kinds := []*schema.Kind{kindOf("1.34", "deploy"), kindOf("1.34", "secret"), kindOf("1.34", "crd")}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, _ := object.ParseJSON(data)
		before := object.Copy(value)
		for _, kind := range kinds {
			out, _, err := typed.Decode(kind, object.AsMap(value))
			if err != nil {
				continue
			}
			if _, unknown, err := typed.Decode(kind, typed.Stored(kind, out)); len(unknown) > 0 {
				t.Errorf("what was stored has the unknown fields %q, %v", unknown, err)
			}
		}
		if !object.Equal(value, before) {
			t.Error("the input changed")
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	kind, content := kindOf("1.34", "deploy"), parse(deployment)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := typed.Decode(kind, content); err != nil {
			b.Fatal(err)
		}
	}
}
