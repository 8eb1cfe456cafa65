package render_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

func raw(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}

func finding(cause explain.Cause, path, before, after string) explain.Finding {
	return explain.Finding{Cause: cause, Path: path, Before: raw(before), After: raw(after)}
}

func within(parent string, f explain.Finding) explain.Finding {
	f.Within, f.Path = parent, parent+f.Path
	return f
}

func object(name string, outcome explain.Outcome, findings ...explain.Finding) explain.Object {
	ref := explain.Ref{APIVersion: "v1", Kind: "Pod", Name: name}
	for i := range findings {
		findings[i].Object = ref
	}
	return explain.Object{Ref: ref, Outcome: outcome, Written: outcome != explain.Unchanged && outcome != explain.Refused, Findings: findings}
}

func reportOf(objects ...explain.Object) *explain.Report { return &explain.Report{Objects: objects} }

func revert() explain.Finding {
	f := finding(explain.Reverted, ".spec.size", "5", "3")
	f.Surprising, f.Reason, f.Position = true, "someone changed it", manifest.Position{File: "a.yaml", Line: 4}
	f.Remedies = []explain.Remedy{{Action: explain.MatchLive, Summary: "match it", After: raw("5")}}
	return f
}

func ExampleText() {
	report := reportOf(
		object("plain", explain.Configured, finding(explain.Declared, ".spec.image", `"a"`, `"b"`)),
		object("scaled", explain.Configured, revert()),
	)
	_ = render.Text(os.Stdout, report, render.Options{})
	// Output:
	// Plan: 2 configured. Surprises: 1 reverted.
	//
	// SURPRISES
	// Pod scaled: configured
	//   reverted .spec.size: 5 -> 3 (a.yaml:4)
	//     why: someone changed it
	//     fix: match it (tried: it stays 5)
	//
	// CHANGES
	// Pod plain: configured
	//   declared .spec.image: "a" -> "b"
}

func ExampleMarkdown() {
	_ = render.Markdown(os.Stdout, reportOf(object("scaled", explain.Configured, revert())), render.Options{})
	// Output:
	// **Plan: 1 configured.** **Surprises: 1 reverted.**
	//
	// ### Surprises
	//
	// - **`Pod scaled`:** configured
	//   - **reverted** `.spec.size`: `5` -> `3` (`a.yaml:4`)
	//     - why: someone changed it
	//     - fix: match it (tried: it stays `5`)
}

func TestText(t *testing.T) {
	image, policy := finding(explain.Declared, ".image", `"a"`, `"b"`), finding(explain.Defaulted, ".policy", "", `"Always"`)
	long := strings.Repeat("x", 90)
	harmless := finding(explain.Conflict, ".rules", "1", "1")
	harmless.Surprising, harmless.Remedies = true, []explain.Remedy{{Action: explain.Force, Summary: "force", After: raw("1")}}
	refused := object("a", explain.Refused)
	refused.Error = "is invalid"
	for _, tt := range []struct {
		reason        string
		report        *explain.Report
		options       render.Options
		want, without string
	}{
		{reason: "nil is an empty plan", want: "Plan: no objects."},
		{reason: "defaults are folded", report: reportOf(object("a", explain.Configured, image, policy)), want: "not shown: 1 defaulted (--show-defaults)", without: "Always"},
		{reason: "unless asked for", report: reportOf(object("a", explain.Configured, policy)), options: render.Options{ShowDefaults: true}, want: `defaulted .policy: (none) -> "Always"`},
		{reason: "a new object is one line", report: reportOf(object("a", explain.Created, image)), want: "Pod a: created\n", without: ".image"},
		{reason: "an unchanged one is only counted", report: reportOf(object("a", explain.Unchanged)), want: "1 unchanged", without: "Pod a"},
		{reason: "a refusal has its error", report: reportOf(refused), want: "Pod a: refused\n  is invalid\n", without: "No surprises"},
		{reason: "colour is an option", report: reportOf(refused), options: render.Options{Color: true}, want: "\x1b[1;31mrefused\x1b[0m"},
		{
			reason: "the same change is told once", report: reportOf(object("a", explain.Configured, image), object("b", explain.Configured, image)),
			want: "2 objects: configured\n  declared .image: \"a\" -> \"b\"\n  in Pod a, Pod b\n",
		},
		{
			reason: "so are conflicts that force settles without a loss", report: reportOf(object("a", explain.Refused, harmless), object("b", explain.Refused, harmless)),
			want: "2 objects: refused over 2 conflicts in which no value is at stake\n  Pod a: .rules\n  Pod b: .rules\n",
		},
		{
			reason: "an item that goes is one line",
			report: reportOf(object("a", explain.Configured,
				within(`.env[name="A"]`, finding(explain.Removed, ".name", `"A"`, "")), within(`.env[name="A"]`, finding(explain.Removed, ".value", `"1"`, "")))),
			want: `removed .env[name="A"]: {value: "1"} -> (none)`,
		},
		{
			reason: "a long list shows the item that differs",
			report: reportOf(object("a", explain.Configured, finding(explain.Declared, ".args", `["`+long+`"]`, `["-v","`+long+`"]`))),
			want:   `declared .args[0]: (none) -> "-v"`,
		},
		{
			reason: "a long text shows the line that differs",
			report: reportOf(object("a", explain.Configured, finding(explain.Declared, ".file", `"`+long+`\nold"`, `"`+long+`\nnew"`))),
			want:   "declared .file: changes\n    | " + long[:72] + "...\n    - old\n    + new\n",
		},
	} {
		var out strings.Builder
		err := render.Text(&out, tt.report, tt.options)
		if got := out.String(); err != nil || !strings.Contains(got, tt.want) || tt.without != "" && strings.Contains(got, tt.without) {
			t.Errorf("%s: got (%v)\n%s", tt.reason, err, got)
		}
	}
}

func TestJSON(t *testing.T) {
	for _, report := range []*explain.Report{nil, {Warnings: []string{`"objects": [`}}, reportOf(object("a", explain.Created), object("b", explain.Refused))} {
		var out strings.Builder
		var got struct {
			Changed, Refused bool
			Objects          []explain.Object
		}
		if err := render.JSON(&out, report); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got.Objects == nil || got.Changed != report.Changed() || got.Refused != report.Refused() {
			t.Errorf("got (%v)\n%s", err, out.String())
		}
	}
}

// FuzzTextStaysText puts one string wherever a user's text can be.
func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"\x1b[2J", "a\rb\n# c", "\u009b\u202e", "<img src=x>", "[a](b)", "`` ` <b>", "@all", "- a", "```\n</details>", "]. ["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := json.Marshal(map[string]string{text: text})
		found := explain.Finding{
			Cause: explain.Reverted, Surprising: true, Path: "." + text, Within: "." + text, Reason: text, Before: value, After: raw("{}"), Last: value,
			Position: manifest.Position{File: text, Line: 1}, Remedies: []explain.Remedy{{Summary: text, Commands: []string{text}, After: value}},
		}
		plain := found
		plain.Cause, plain.Surprising = explain.Declared, false
		refused := object(text, explain.Refused)
		refused.Error, refused.Notes = text, []string{text}
		report := reportOf(refused, object(text, explain.Configured, found, found, plain, plain), object(text, explain.Created))
		report.Errors, report.Warnings = []string{text}, []string{text}
		report.Unchecked = []explain.Unchecked{{Name: text, Reason: text, Objects: []explain.Ref{refused.Ref}}}
		lines, _ := json.Marshal(strings.Repeat(text+"\n", 30))
		report.Objects = append(report.Objects, object("text", explain.Configured, finding(explain.Declared, ".text", `"a"`, string(lines))))

		var terminal, markdown strings.Builder
		for _, err := range []error{
			render.Text(&terminal, report, render.Options{}), render.JSON(&terminal, report), render.Findings(&terminal, report.Findings(), render.Options{}),
			render.History(&terminal, []explain.Change{{Label: text, After: value, Managers: []string{text}}}, render.Options{}),
			render.Markdown(&markdown, report, render.Options{}),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if all := terminal.String() + markdown.String(); strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) {
			t.Errorf("an unprintable character got through: %q", all)
		}
		checkMarkdown(t, markdown.String())
	})
}

// checkMarkdown holds a comment to the few shapes of line that are meant, with every block closed.
func checkMarkdown(t *testing.T, text string) {
	t.Helper()
	fence, open := "", 0
	for line := range strings.Lines(text) {
		switch {
		case fence != "" && line == fence+"```\n":
			fence = ""
		case fence != "":
			if rest, indented := strings.CutPrefix(line, fence); !indented || !strings.ContainsAny(rest[:1], "-+|@") {
				t.Fatalf("a line leaves its code block: %q", line)
			}
		case strings.TrimLeft(line, " ") == "```diff\n":
			fence = strings.TrimSuffix(line, "```diff\n")
		case !markdownLine.MatchString(line) || line[0] != '<' && strings.ContainsAny(outsideSpans(line), "<[@`"):
			t.Fatalf("Markdown got through: %q", line)
		case line == "<details>\n":
			open++
		case line == "</details>\n":
			open--
		}
	}
	if fence != "" || open != 0 {
		t.Error("a code block or <details> stays open")
	}
}

var markdownLine = regexp.MustCompile(`^(\n|</?details>\n|<summary>[A-Z][a-z]+</summary>\n|To fit a comment|\*\*Plan|### [A-Z][a-z ]+\n| *- [^-+#> ]| *- \n)`)

// outsideSpans returns a line of Markdown without its code spans and escaped characters.
func outsideSpans(line string) string {
	var outside strings.Builder
	for line != "" {
		switch rest := strings.TrimLeft(line, "`"); {
		case line[0] == '\\':
			line = line[2:]
		case rest != line:
			end := regexp.MustCompile(fmt.Sprintf("[^`]`{%d}([^`]|$)", len(line)-len(rest))).FindStringSubmatchIndex(rest)
			if end == nil {
				return outside.String() + line
			}
			line = rest[end[2]:]
		default:
			outside.WriteByte(line[0])
			line = line[1:]
		}
	}
	return outside.String()
}
