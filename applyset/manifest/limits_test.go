package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	laughs := head + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	text := strings.NewReader
	tinyJSON := `{"apiVersion":"v1","kind":"A","a":[` + strings.Repeat(`{"a":1},`, 10_000) + "{}]}"
	for _, test := range []struct {
		reason string
		input  io.Reader
		want   string
	}{
		{"a stream without end", endless{}, "limit of 256 MiB"},
		{"a large document", text(head + "a: " + strings.Repeat("x", maxDocumentBytes) + "\n"), "limit of 16 MiB"},
		{"a dense document", text(head + "a: [" + strings.Repeat("1,", maxDocumentMarks) + "]\n"), "limit of 1200000 marks"},
		{"many lines", text(head + strings.Repeat("\n", maxFileLines)), "limit of 16000000 lines"},
		{"many documents", text(strings.Repeat("a\n---\n", maxDocuments+1)), "limit of 200000 documents"},
		{"many items", text("items:\n" + strings.Repeat("- {}\n", maxDocuments+1)), "limit of 200000 documents"},
		{"tiny maps in documents", text(strings.Repeat(head+"a:\n"+strings.Repeat("- {}\n", 10_000)+"---\n", 60)), "limit of 500000 maps"},
		{"tiny maps in a JSON list", text(`{"kind":"List","items":[` + strings.Repeat(tinyJSON+",", 60) + "{}]}"), "limit of 500000 maps"},
		{"deep YAML", text(head + "a: " + nested(600)), "limit of 500 levels"},
		{"YAML too deep for the parser", text(head + "a: " + nested(11_000)), "limit of 500 levels"},
		{"merges inside merges", text(head + "a: " + strings.Repeat("{<<: ", 600) + "{}" + strings.Repeat("}", 600)), "limit of 500 levels"},
		{"deep JSON", text(`{"a": ` + nested(600) + "}"), "limit of 500 levels"},
		{"JSON too deep for the parser", text(`{"a": ` + nested(11_000) + "}"), "limit of 500 levels"},
		{"aliases before a fault that kubectl ignores", text("  a: &a 1\n  b: *a\nc\n  d: 1\n"), "kubectl would read only what comes before the fault"},
		{"aliases of aliases", text(laughs), "aliases expand past kubectl's limit"},
		{"aliases of a long string", text(head + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 70) + "]\n"), "64 MiB"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			set, err := Read("f.yaml", test.input, Options{})
			if err != nil || !errors.Is(set.Err(), ErrLimit) {
				t.Fatalf("got %v, %v", err, set.Err())
			}
			wantMatch(t, set.Err().Error(), test.want)
		})
	}
}

// JSON without white space is the densest form of a real dump.
func TestADumpHasEnoughTextForItsMaps(t *testing.T) {
	dense, err := yaml.YAMLToJSON([]byte(dumpOf(10)))
	if err != nil {
		t.Fatal(err)
	}
	c := newCollector(Options{})
	if _, err := c.parse(source{text: dense, json: true}); err != nil {
		t.Fatal(err)
	}
	if spent := c.builder.spent; spent.textBytes < spent.maps*minBytesPerMap*3/2 {
		t.Errorf("%d maps in %d bytes is too near the limit", spent.maps, spent.textBytes)
	}
}

func TestWarningsAreCapped(t *testing.T) {
	set := read(t, head+strings.Repeat("a: b\n", 2*maxWarnings), Options{})
	if len(set.Warnings) != maxWarnings+1 {
		t.Fatalf("got %d warnings", len(set.Warnings))
	}
	wantMatch(t, set.Warnings[maxWarnings].Message, "left out")
}

// dumpOf returns a List of Deployments with managedFields, as kubectl get -o yaml prints it.
func dumpOf(count int) string {
	var owned, env strings.Builder
	for i := range 20 {
		fmt.Fprintf(&owned, "              k:{\"name\":\"V%d\"}:\n                .: {}\n                f:name: {}\n                f:value: {}\n", i)
		fmt.Fprintf(&env, "          - name: V%d\n            value: \"%[1]d\"\n", i)
	}
	var dump strings.Builder
	dump.WriteString("apiVersion: v1\nitems:\n")
	for i := range count {
		fmt.Fprintf(&dump, `- apiVersion: apps/v1
  kind: Deployment
  metadata:
    managedFields:
    - fieldsV1:
        f:containers:
          k:{"name":"web"}:
            f:env:
%s      manager: kubectl
      time: "2025-01-31T12:00:00Z"
    name: web-%d
  spec:
    template:
      spec:
        containers:
        - env:
%s          name: web
`, &owned, i, &env)
	}
	return dump.String() + "kind: List\n"
}

func BenchmarkReadDump(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dump := dumpOf(count)
			b.SetBytes(int64(len(dump)))
			b.ReportAllocs()
			for b.Loop() {
				if set := read(b, dump, Options{}); len(set.Objects) != count {
					b.Fatal(set.Err())
				}
			}
		})
	}
}
