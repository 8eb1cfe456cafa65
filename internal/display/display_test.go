package display

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

func TestEscaping(t *testing.T) {
	command := func(word string) string { return Command(word) }
	for _, tt := range []struct {
		reason   string
		escape   func(string) string
		in, want string
	}{
		{"printable text stays", Text, `grüße "x" \n`, `grüße "x" \n`},
		{"an escape sequence is spelled out", Text, "a\x1b[2Jb", `a\x1b[2Jb`},
		{"so is its one-character form", Text, "\u009b2J", `\u009b2J`},
		{"a line break cannot forge a line", Text, "a\r\nb", `a\r\nb`},
		{"an override cannot reorder the line", Text, "a\u202eb", `a\u202eb`},
		{"a stray byte shows", Text, "a\xffb", `a\xffb`},
		{"a message keeps its lines", Lines, "a\n\x1bb", "a\n\\x1bb"},
		{"markup is escaped", Markdown, "*a* [b](c) <i>", `\*a\* \[b\](c) \<i\>`},
		{"mentions and links are fenced", Markdown, "@all http://x #1", "`@all` `http://x` `#1`"},
		{"a span outlasts the backticks in it", Code, "a``b", "``` a``b ```"},
		{"an empty span is still a span", Code, "", "`  `"},
		{"a plain word needs no quotes", command, "--field-manager=a/b", "--field-manager=a/b"},
		{"a quote is closed and reopened", command, "it's $(x)", `'it'\''s $(x)'`},
		{"an empty word is still a word", command, "", "''"},
		{"a control character is written in octal", command, "a\n'", `$'a\012\047'`},
	} {
		if got := tt.escape(tt.in); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.reason, got, tt.want)
		}
	}
}

func TestCommandInAShell(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("needs bash")
	}
	words := []string{"a b", "it's", "$HOME", "`echo x`", "*", "~", "a;b", "\x1b[0m\n1", `\`, "", "{a,b}", "!1", "é\xff"}
	out, err := exec.Command(bash, "-c", Command(append([]string{"printf", `%s\0`}, words...)...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("the shell read %q (%v), want %q", out, err, want)
	}
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	value, err := object.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return object.AsMap(value)
}

func TestMask(t *testing.T) {
	const secret = `{"apiVersion":"v1","kind":"Secret",`
	annotated := func(text string) string {
		quoted, _ := json.Marshal(text)
		return secret + `"metadata":{"annotations":{"` + wellknown.LastAppliedAnnotation + `":` + string(quoted) + `}}}`
	}
	for _, tt := range []struct{ reason, in, want string }{
		{"other kinds stay", `{"kind":"ConfigMap","data":{"a":"b"}}`, `{"kind":"ConfigMap","data":{"a":"b"}}`},
		{"both maps are masked, and null stays", secret + `"data":{"a":"b","c":null},"stringData":{"d":1}}`, secret + `"data":{"a":"***","c":null},"stringData":{"d":"***"}}`},
		{"a wrongly shaped map is masked whole", secret + `"data":["a"]}`, secret + `"data":"***"}`},
		{"last-applied holds the values too", annotated(`{"data":{"a":"b"}}`), annotated(`{"data":{"a":"***"}}`)},
		{"data that is misspelled", secret + `"type":"Opaque","stringdata":{"a":"b"}}`, secret + `"type":"Opaque","stringdata":{"a":"***"}}`},
		{"or indented too far", secret + `"metadata":{"name":"x","data":{"a":"b"}}}`, secret + `"metadata":{"name":"x","data":{"a":"***"}}}`},
		{
			"another applier's copy", secret + `"metadata":{"annotations":{"copy":"{\"data\":{\"a\":\"b\"}}","note":"n"}}}`,
			secret + `"metadata":{"annotations":{"copy":"***","note":"***"}}}`,
		},
		{
			"an annotation that is known to be harmless", secret + `"metadata":{"annotations":{"meta.helm.sh/release-name":"shop"}}}`,
			secret + `"metadata":{"annotations":{"meta.helm.sh/release-name":"shop"}}}`,
		},
		{"even when it is corrupt", annotated(`{"data":{"a":"b`), annotated(`"***"`)},
	} {
		in := parse(t, tt.in)
		if got := Mask(in); !object.Equal(got, parse(t, tt.want)) {
			t.Errorf("%s: got %v, want %s", tt.reason, got, tt.want)
		}
		if !object.Equal(in, parse(t, tt.in)) {
			t.Errorf("%s: the input changed", tt.reason)
		}
	}
}

func TestMaskPatch(t *testing.T) {
	for in, want := range map[string]string{
		`{"data":{"a":"b","c":null}}`:                 `{"data":{"a":"***","c":null}}`,
		`[{"op":"add","path":"/data/a","value":"b"}]`: `"***"`,
	} {
		if got := string(MaskPatch([]byte(in))); got != want {
			t.Errorf("%s: got %s, want %s", in, got, want)
		}
	}
}

func FuzzEscaping(f *testing.F) {
	for _, seed := range []string{"", "\x1b[31m", "`@a`", "\xff\u2028", `{"data":{"a":"b"}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, out := range []string{Text(s), Markdown(s), Code(s), Command(s)} {
			if !isPrintable(out) {
				t.Errorf("%q became %q", s, out)
			}
		}
		if masked := MaskPatch([]byte(s)); !json.Valid(masked) {
			t.Errorf("%q was masked to %q", s, masked)
		}
	})
}
