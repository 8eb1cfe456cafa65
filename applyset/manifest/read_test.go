package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// head is three lines long.
const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

func named(name string) string { return strings.Replace(head, "name: a", "name: "+name, 1) }

func read(t testing.TB, text string, options Options) *Set {
	t.Helper()
	set, err := Read("f.yaml", strings.NewReader(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// summary lists a set's objects as "name@file:line".
func summary(set *Set) string {
	var parts []string
	for _, obj := range set.Objects {
		parts = append(parts, obj.GetName()+"@"+obj.Position.String())
	}
	return strings.Join(parts, " ")
}

func wantMatch(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("got %q, want a match of %q", got, pattern)
	}
}

func TestObjectsKeepTheirLines(t *testing.T) {
	const asJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "j"}}`
	for _, test := range []struct {
		reason, text, want string
		options            Options
	}{
		{reason: "comments and empty documents count as lines", text: "# note\n---\n---\nnull\n---\n\n" + head + "--- # note\n" + named("b"), want: "a@f.yaml:7 b@f.yaml:11"},
		{reason: "CRLF is one line break", text: strings.ReplaceAll(head+"---\n"+named("b"), "\n", "\r\n"), want: "a@f.yaml:1 b@f.yaml:5"},
		{reason: "JSON may turn into YAML", text: "\n" + asJSON + "\n---\n" + head, want: "j@f.yaml:2 a@f.yaml:4"},
		{reason: "a list's items have their own lines", text: "apiVersion: v1\nkind: List\nitems:\n\n- " + asJSON + "\n", want: "j@f.yaml:5"},
		{reason: "Helm splits at dashes that run into the text", text: "---\n" + head + "---" + named("b"), options: Options{Helm: true}, want: "a@f.yaml:2 b@f.yaml:5"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			set := read(t, test.text, test.options)
			if got := summary(set); got != test.want || set.Err() != nil || len(set.Warnings) > 0 {
				t.Errorf("got %q, %v, %v; want %q", got, set.Err(), set.Warnings, test.want)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	before, after := named("before")+"---\n", "---\n"+named("after")
	for _, test := range []struct {
		reason, text, want string
		goesOn             bool
	}{
		{reason: "a tab, at the line of the file", text: head + "data:\n\ta: b\n", want: `^f.yaml:9: a tab .*spaces`},
		{reason: "a colon in a value", text: head + "data:\n  a: b: c\n", want: `^f.yaml:9: .*quote a value`},
		{reason: "a key indented too little", text: head + "data:\n    a: b\n  c: d\n", want: `^f.yaml:10: .*indent this line`},
		{reason: "a missing colon, which the parser notices later", text: head + "data:\n  a: b\n  c\n  d: e\n", want: `^f.yaml:10: .*colon`},
		{reason: "a quote, where it opens", text: head + "data:\n  a: \"b\n  c: d\n  e: f\n", want: `^f.yaml:9: a quote`},
		{reason: "a wildcard", text: head + "hosts:\n- a\n- *all\n", want: `^f.yaml:10: .*"\*".*quote`},
		{reason: "a template", text: head + "data:\n  a: {{ .Values.a }}\n", want: `^f.yaml:9: .*render the template`},
		{reason: "a merge conflict", text: head + "<<<<<<< HEAD\na: b\n", want: `^f.yaml:8: .*merge conflict`},
		{reason: "text pasted from Markdown", text: "```yaml\n" + head + "```\n", want: `^f.yaml:5: .*code fence`},
		{reason: "a no-break space, which the parser notices later", text: "a:\u00a0b\nc: d\n", want: `^f.yaml:5: .*no-break space`},
		{reason: "a comment from another language", text: "// note\n" + head, want: `^f.yaml:5: "//" starts no comment`},
		{reason: "a colour code", text: head + "a: \x1b[31mb\n", want: `^f.yaml:8: .*control character`},
		{reason: "a key in the wrong case", text: "apiVersion: v1\nKind: ConfigMap\n", want: `^f.yaml:5: \.kind: .*"Kind" is spelled "kind"`},
		{reason: "an array", text: "- a\n", want: `^f.yaml:5: this is an array`},
		{reason: "an alias inside itself", text: head + "a: &a [*a]\n", want: `^f.yaml:8: this alias`},
		{reason: "a number as a label", text: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    v: 1\n", goesOn: true,
			want: `^f.yaml:10: ConfigMap a: \.metadata\.labels\.v: .*quote this value$`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			set := read(t, before+test.text+after, Options{})
			if len(set.Errors) != 1 {
				t.Fatalf("got the errors %v, want one", set.Errors)
			}
			wantMatch(t, set.Err().Error(), test.want)
			if got := summary(set); !strings.HasPrefix(got, "before@") || strings.Contains(got, "after@") != test.goesOn || set.Errors[0].Stopped == test.goesOn {
				t.Errorf("read %q; should it go on: %v", got, test.goesOn)
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	for _, test := range []struct{ reason, text, want string }{
		{"a missing separator gives one warning", head + named("b"), `^f.yaml:4: .*ConfigMap a is overwritten.*"---"`},
		{"a document after an end marker", head + "...\n" + named("b"), `^f.yaml:4: .*"\.\.\.".*"---"`},
		{"a duplicate key", head + "data:\n  k: a\n  k: b\n", `^f.yaml:6: duplicate key "k".*line 5`},
		{"a duplicate key in JSON", "{\"apiVersion\": \"v1\", \"kind\": \"A\",\n\"k\": 1,\n\"k\": 2}", `^f.yaml:3: duplicate key "k".*line 2`},
		{"a missing dash", head + "env:\n- name: a\n  name: b\n", `^f.yaml:6: duplicate.*new list item`},
		{"one object twice, at two versions", head + "---\n" + strings.Replace(named("a, namespace: default"), "v1", "v2", 1), `^f.yaml:5: .*twice, also at f.yaml:1`},
		{"a boolean key", head + "data: {on: a}\n", `^f.yaml:4: the key on is read as "true"; quote`},
		{"a number as a key", head + "data: {1.10: a}\n", `^f.yaml:4: the key 1.10 is read as "1.1"`},
		{"a tag", head + "a: !debug\n", `^f.yaml:4: !debug .*quote`},
		{"a bare tag", head + "a: ! test -f x\n", `^f.yaml:4: ! starts with`},
		{"an anchor for a value", head + "a: &b\n", `^f.yaml:4: &b .*null`},
		{"a comment for a value", head + "color: #fff\nb: c\n", `^f.yaml:4: .*"color".*comment`},
		{"an empty value", head + "data:\n  k:\n", `^f.yaml:5: "k" has no value`},
		{"a key before a merge", head + "a: &a {k: 1}\nb:\n  k: 2\n  <<: *a\n", `^f.yaml:6: .*"k" is lost to the "<<" on line 7`},
		{"a mistake under an anchor, once", head + "a: &a {on: 1}\nb: *a\nc: *a\n", `^f.yaml:4: the key on`},
		{"Windows-1252", head + "a: caf\xe9\n", `^f.yaml:4: .*not UTF-8`},
		{"no-break spaces as indentation", head + "data:\n\u00a0\u00a0k: a\n", `^f.yaml:5: .*U\+00A0`},
		{"a word processor's quotes", head + "a: “b”\n", `^f.yaml:4: .*straight quotes`},
		{"an integer past 64 bits", head + "a: 123456789012345678901234\n", `^f.yaml:4: .*rounded`},
		{"items on what is no list", head + "items: []\n", `^f.yaml:4: ConfigMap a .*read as a list`},
		{"bare carriage returns", strings.ReplaceAll(head+"---\n"+named("b"), "\n", "\r"), `^f.yaml:4: .*carriage return`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			set := read(t, test.text, Options{})
			if len(set.Warnings) != 1 || set.Err() != nil {
				t.Fatalf("got %v and the error %v, want one warning", set.Warnings, set.Err())
			}
			wantMatch(t, set.Warnings[0].String(), test.want)
		})
	}
}

func TestCleanFilesGetNoWarning(t *testing.T) {
	for reason, text := range map[string]string{
		"keys that survive":        head + "data: {9000: a, true: b, \"on\": c, '1.10': d}\n",
		"an override after <<":     head + "a: &a {k: 1}\nb: {<<: *a, k: 2}\n",
		"the same value before <<": head + "a: &a {k: 1}\nb: {k: 1, <<: *a}\n",
		"end markers":              head + "...\n---\n" + named("b") + "...\n# end\n",
		"standard tags":            head + "a: !!str 1\nb: 'x ! y'\nc: x ! y\nd: |\n  ! z\n",
		"nulls and comments":       head + "data: {a: null}\nstatus: # none\nspec: #note\n  a: b\n",
		"one name in two places":   head + "---\n" + named("a, namespace: other") + "---\n" + strings.Replace(head, "ConfigMap", "Secret", 1),
		"a replacement character":  head + "a: \ufffd\n",
	} {
		if set := read(t, text, Options{}); len(set.Warnings) > 0 || set.Err() != nil {
			t.Errorf("%s: got %v, %v", reason, set.Warnings, set.Err())
		}
	}
}

func TestSecretValuesAreNeverQuoted(t *testing.T) {
	for _, value := range []string{"!hunter2", "&hunter2", "*hunter2", "#hunter2", "!!int hunter2", `"hunter2`, "{{hunter2}}", "@hunter2", "hunter2: a", "99999999999999999999999"} {
		for _, text := range []string{
			"apiVersion: v1\ndata:\n  k: " + value + "\nkind: Secret\nmetadata: {name: a}\n",
			"apiVersion: v1\nkind: SecretList\nitems:\n- data:\n    k: " + value + "\n#" + strings.Repeat(" ", longListBytes) + "\n- metadata: {name: b}\n  data:\n    k: " + value + "\n",
		} {
			set := read(t, text, Options{})
			if said := fmt.Sprint(set.Warnings, set.Errors); said == "[] []" || strings.Contains(said, "hunter") || strings.Contains(said, "9999") {
				t.Errorf("%s: got %s", value, said)
			}
		}
	}
}

func TestFolders(t *testing.T) {
	files := fstest.MapFS{
		"app/b.yml":      {Data: []byte(named("b"))},
		"app/a.yaml":     {Data: []byte(head + "---\n\tbroken\n")},
		"app/notes.txt":  {Data: []byte(named("notes"))},
		"app/a/c.json":   {Data: []byte(named("c"))},
		"empty/notes.md": {},
	}
	for _, test := range []struct {
		reason, path, want string
		options            Options
	}{
		{reason: "a broken file does not end the folder", path: "app", want: "a@app/a.yaml:1 b@app/b.yml:1"},
		{reason: "folders inside are read on request", path: "app", options: Options{Recursive: true}, want: "c@app/a/c.json:1 a@app/a.yaml:1 b@app/b.yml:1"},
		{reason: "a named file may have any extension", path: "app/notes.txt", want: "notes@app/notes.txt:1"},
		{reason: "a folder without manifests is an error", path: "empty"},
		{reason: "a missing path is an error", path: "missing"},
	} {
		set, err := ReadFS(files, test.path, test.options)
		if (err != nil) != (test.want == "") || err == nil && summary(set) != test.want {
			t.Errorf("%s: got %v, %v", test.reason, set, err)
		}
	}
}

func TestReadPathsSeesAnObjectInTwoFiles(t *testing.T) {
	names := []string{filepath.Join(t.TempDir(), "one.yaml"), filepath.Join(t.TempDir(), "two.yaml")}
	for _, name := range names {
		if err := os.WriteFile(name, []byte(head), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set, err := ReadPaths(names, Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantMatch(t, fmt.Sprint(set.Warnings), `two.yaml:1: .*twice.*one.yaml:1`)
}

func TestATruncatedStreamIsAnError(t *testing.T) {
	_, err := Read("f.yaml", io.MultiReader(strings.NewReader(head), iotest.ErrReader(io.ErrUnexpectedEOF)), Options{})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestFromObjects(t *testing.T) {
	labels := map[string]string{"a": "b"}
	good := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "A", "metadata": map[string]any{"labels": labels}}}
	set := FromObjects(nil, &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1"}}, good)
	labels["a"] = "changed"
	if len(set.Errors) != 2 || len(set.Objects) != 1 {
		t.Fatalf("got %v and %v", set.Objects, set.Errors)
	}
	if diff := cmp.Diff(map[string]string{"a": "b"}, set.Objects[0].GetLabels()); diff != "" {
		t.Error(diff)
	}
}
