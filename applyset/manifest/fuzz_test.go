package manifest

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
)

func addSeeds(f *testing.F) {
	for _, seed := range []string{
		head + "data: {a: b}\n---\n" + head,
		"a: &a {x: 1, z: [1, 2]}\nb: {x: 2, <<: *a}\nc:\n  <<: [*a, {w: 1}]\n",
		"a: [on, No, 010, 0x1F, 0o17, 0b11, 1_000, 1e3, .5, 1.10, 2001-01-01, 1:30, ~, 18446744073709551615, -0.0, 1234e56]\n",
		"a: !x y\nb: ! 1\nc: !!str 1\nd: !!float 1\ne: !!binary aGk=\nf: !\n1.10: x\non: z\n",
		"a: |+\n  x\n\n\nb: >-\n  y\n  z\nc: 'it''s\n  long'\nd: \"\\u00e9\\n\\\n  \\ x\"\ne: plain\n  more # note\n",
		"a: 1\n...\nb: 2\n--- # note\r\nc: 3\r\n",
		`{"a": [1, 1.0, 1e400, "\ud83d\ude00\/"], "a": null} {"b": 2}`,
		"{\"a\": 1}\n---\nb: 2\n",
		"apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: A\n  x: |\n    - y\n# note\n- {apiVersion: v1, kind: B}\nkind: List\n",
		"apiVersion: v1\nkind: List\nitems:\n  - &a\n    apiVersion: v1\n    kind: A\n  - *a\n",
		"{\"apiVersion\": \"v1\",\n\"items\": [\n{\"apiVersion\": \"v1\", \"kind\": \"A\"}\n], \"kind\": \"List\"}",
		"a:\n- b: {}\n  c:\n  - - 1\n  -\n    d: []\n  k:{\"x\":1}:\n    .: {}\n",
		"\xff\xfea\x00:\x00 \x001\x00",
		"a: caf\xe9\n\tb: 1\n",
	} {
		f.Add([]byte(seed))
	}
}

// referenceDocuments reads data with apimachinery's decoder, as kubectl does.
func referenceDocuments(data []byte) (documents []any, ok bool) {
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	for decoder := utilyaml.NewYAMLOrJSONDecoder(text, 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		if len(raw.Raw) == 0 {
			continue
		}
		value, err := object.ParseJSON(raw.Raw)
		if err != nil {
			return documents, false
		}
		documents = append(documents, value)
	}
}

func ownDocuments(data []byte) (documents []any, warnings []Warning, failure *Error) {
	c := newCollector(Options{})
	f, _ := readFile(bytes.NewReader(data), Options{})
	for _, s := range f.documents {
		document, err := c.parse(s)
		if err != nil {
			return documents, warnings, err
		}
		if warnings = append(warnings, document.warnings...); document.value != nil {
			documents = append(documents, document.value)
		}
	}
	return documents, warnings, f.last
}

// FuzzDocuments holds the reader to apimachinery's decoder: the same documents, and the same verdict.
func FuzzDocuments(f *testing.F) {
	addSeeds(f)
	f.Fuzz(checkAgainstKubectl)
}

func checkAgainstKubectl(t *testing.T, data []byte) {
	got, warnings, err := ownDocuments(data)
	if err != nil && errors.Is(err, ErrLimit) {
		return
	}
	want, ok := referenceDocuments(data)
	for _, warning := range warnings {
		if strings.Contains(warning.Message, "duplicate key") || strings.Contains(warning.Message, `"<<"`) {
			return // between 1 and "1" as keys, sigs.k8s.io/yaml chooses at random
		}
	}
	if ok != (err == nil) || !object.Equal(got, want) {
		t.Fatalf("%q\ngot  %#v, %v\nwant %#v, accepted %v", data, got, err, want, ok)
	}
}

// FuzzRead checks that a list read in parts is the list read whole, and that Locate takes any path.
func FuzzRead(f *testing.F) {
	addSeeds(f)
	f.Fuzz(checkListInParts)
}

func checkListInParts(t *testing.T, data []byte) {
	read := func(longList int) *Set {
		c := newCollector(Options{})
		c.longList = longList
		set, err := c.readFiles([]string{"f"}, func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil })
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	whole, inParts := read(maxFileBytes), read(0)
	if errors.Is(whole.Err(), ErrLimit) {
		return
	}
	if diff := cmp.Diff(whole.Unstructured(), inParts.Unstructured(), cmpopts.EquateEmpty()); diff != "" || len(whole.Errors) != len(inParts.Errors) {
		t.Fatalf("%q: errors %v and %v; objects (-whole +in parts):\n%s", data, whole.Err(), inParts.Err(), diff)
	}
	for _, obj := range whole.Objects {
		if position := obj.Locate(string(data)); position.Line < 1 {
			t.Fatalf("%q: located at %v", data, position)
		}
	}
}
