package render_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

type format func(io.Writer, *explain.Report, render.Options) error

func rendered(t *testing.T, write format, report *explain.Report, options render.Options) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, report, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// inEachFormat checks how often each text occurs in what people read.
func inEachFormat(t *testing.T, report *explain.Report, want map[string]int) {
	t.Helper()
	for name, write := range map[string]format{"text": render.Text, "Markdown": render.Markdown, "diff": render.Diff} {
		text := rendered(t, write, report, render.Options{})
		for part, times := range want {
			if got := strings.Count(text, part); got != times {
				t.Errorf("%q is %d times in the %s, want %d:\n%s", part, got, name, times, text)
			}
		}
		if regexp.MustCompile(`(?m)^\s*::error`).MatchString(text) {
			t.Errorf("a user's text starts a line of the %s:\n%s", name, text)
		}
	}
}

func TestWhatIsUncheckedIsNeverCalm(t *testing.T) {
	for accepted, says := range map[bool]string{false: "--accept-unchecked='my hook'", true: "(accepted)"} {
		report := reportOf(object("a", explain.Unchanged))
		report.Unchecked = []explain.Unchecked{{Name: "my hook", Reason: "it is not run", Objects: []explain.Ref{report.Objects[0].Ref}, Accepted: accepted}}
		inEachFormat(t, report, map[string]int{"No surprises": 0, "Not checked: ": 1, "it is not run": 1, "Pod a": 1, says: map[bool]int{false: 1, true: 2}[accepted]})
	}
}

func TestEqualRefusalsAndWarningsAreGrouped(t *testing.T) {
	report := reportOf()
	for i := range 49 {
		o := object(fmt.Sprint("n", i), explain.Refused)
		o.Error = fmt.Sprintf("my app.yaml:%d: %s: Pod %q is invalid: no way", i+1, o.Ref, o.Ref.Name)
		report.Objects = append(report.Objects, o)
		report.Warnings = append(report.Warnings, fmt.Sprintf("my app.yaml:%d: %s: take care", i+1, o.Ref), "once more")
		report.Errors = append(report.Errors, fmt.Sprintf("list.yaml:%d: no kind", i+1))
	}
	report.Objects[48].Error += " at all"
	inEachFormat(t, report, map[string]int{
		"no way": 2, "the same for 47 more objects": 1, "take care": 1, "the same for 48 more objects": 1,
		"once more": 1, "49 times": 1, "no kind": 1, "48 more places": 1,
	})
	if text := rendered(t, render.Text, report, render.Options{ShowAll: true}); strings.Count(text, "no way") != 49 {
		t.Errorf("ShowAll groups them too:\n%s", text)
	}
}

func TestALineBreakStartsNoLine(t *testing.T) {
	const forged = "a\n::error::forged"
	refused, changed := object(forged, explain.Refused), object(forged, explain.Configured)
	refused.Error, changed.Notes = forged, []string{forged}
	const content = `{"metadata": {"name": "a\n::error::forged"}, "a\n::error::forged": "a\n::error::forged", "z": %d}`
	changed.Before, changed.After = raw(fmt.Sprintf(content, 1)), raw(fmt.Sprintf(content, 2))
	report := reportOf(refused, changed)
	report.Errors, report.Warnings = []string{forged}, []string{forged, "::error::first"}
	report.Unchecked = []explain.Unchecked{{Name: forged, Reason: forged}}
	inEachFormat(t, report, map[string]int{"::error::first": 1})
}

func TestAReplacementIsOneEntryWithWhatItTakesAlong(t *testing.T) {
	lost := finding(explain.Collateral, ".", `{"kind": "Secret"}`, "")
	lost.Surprising = true
	o := object("a", explain.Replaced, finding(explain.Declared, ".size", "1", "2"), lost)
	o.Findings[1].Object = explain.Ref{APIVersion: "v1", Kind: "Secret", Name: "key"}
	o.Notes, o.Before, o.After = []string{"made again"}, raw(`{"size": 1, "status": {"ready": 1}}`), raw(`{"size": 2}`)
	inEachFormat(t, reportOf(o), map[string]int{"Pod a": 1, "made again": 1, "Secret key": 1, "1 collateral": 1, "ready": 0})
}

func TestAChangeThatManyShareIsToldOnceAndLast(t *testing.T) {
	report := reportOf()
	for i := range 20 {
		report.Objects = append(report.Objects, object(fmt.Sprint("n", i), explain.Configured,
			finding(explain.Declared, ".metadata.labels.chart", `"1"`, `"2"`), finding(explain.Declared, ".image", `"a"`, fmt.Sprintf(`"b%d"`, i))))
	}
	text := rendered(t, render.Text, report, render.Options{})
	if strings.Count(text, "chart") != 1 || strings.Index(text, "chart") < strings.Index(text, "b19") || !strings.Contains(text, "17 more objects (--show-all)") {
		t.Error(text)
	}
}

func TestDiff(t *testing.T) {
	created, changed, deleted := object("new", explain.Created), object("old", explain.Configured), object("gone", explain.Deleted)
	created.After = raw(`{"metadata": {"name": "new", "uid": "1", "managedFields": []}}`)
	changed.Before = raw(`{"data": {"a": "*** (before)", "b": "***"}, "text": "1\n2\n3\n4\n5\n6\n7\n8\n"}`)
	changed.After = raw(`{"data": {"a": "***", "b": "***"}, "text": "1\n2\n3\n4\n5\n6\n7\nyes\n"}`)
	deleted.Before = raw(`{"list": ["on"]}`)
	const want = `# Plan: 1 created, 1 configured, 1 deleted. No surprises.
diff -u -N live/v1.Pod..new merged/v1.Pod..new
--- live/v1.Pod..new
+++ merged/v1.Pod..new
@@ -0,0 +1,2 @@
+metadata:
+  name: new
diff -u -N live/v1.Pod..old merged/v1.Pod..old
--- live/v1.Pod..old
+++ merged/v1.Pod..old
@@ -1,5 +1,5 @@
 data:
-  a: '*** (before)'
+  a: '*** (after)'
   b: '***'
 text: |
   1
@@ -9,4 +9,4 @@
   5
   6
   7
-  8
+  yes
#
# Pod gone: deleted
diff -u -N live/v1.Pod..gone merged/v1.Pod..gone
--- live/v1.Pod..gone
+++ merged/v1.Pod..gone
@@ -1,2 +0,0 @@
-list:
-- "on"
`
	if got := rendered(t, render.Diff, reportOf(created, changed, deleted), render.Options{}); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := rendered(t, render.Diff, reportOf(object("a", explain.Unchanged)), render.Options{}); got != "" {
		t.Errorf("no change gives %q", got)
	}
	if err := render.Diff(io.Discard, reportOf(object("a", explain.Configured)), render.Options{}); err == nil {
		t.Error("a report without objects gives a diff without changes")
	}
}

func TestObjectsThatShareWithOneManagerTellItOnce(t *testing.T) {
	report := reportOf(object("a", explain.Unchanged), object("b", explain.Unchanged))
	for i := range report.Objects {
		o := &report.Objects[i]
		o.Manager, o.Shared = "ci", &explain.Shared{
			Managers: []string{"old\n::error::tool"}, Fields: []string{".w", ".x", ".y", ".z"}, Conflicts: true,
			Remedy: &explain.Remedy{Action: explain.RemoveManager, Summary: "take it out", Commands: []string{"patch-" + o.Ref.Name}},
		}
	}
	inEachFormat(t, report, map[string]int{"2 objects:": 1, "will conflict": 1, ".y": 2, ".z": 0, "1 more field": 2})
	text := rendered(t, render.Text, report, render.Options{ShowAll: true})
	for part, times := range map[string]int{"take it out": 1, "patch-a": 1, "patch-b": 1, ".z": 2} {
		if strings.Count(text, part) != times {
			t.Errorf("%q is not %d times in:\n%s", part, times, text)
		}
	}
}
