package render_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

func TestMarkdownFitsAComment(t *testing.T) {
	many := func(n int, one func(name string) explain.Object) (objects []explain.Object) {
		for i := range n {
			objects = append(objects, one(fmt.Sprint("n", i)))
		}
		return objects
	}
	changed := func(name string) explain.Object {
		return object(name, explain.Configured, finding(explain.Declared, ".plain", `"a"`, `"`+name+`"`))
	}
	reverted := func(name string) explain.Object {
		f := revert()
		f.Before = raw(`"` + name + `"`)
		return object(name, explain.Configured, f)
	}
	refused := func(name string) explain.Object {
		o := object(name, explain.Refused)
		o.Error = "the value " + name + " is invalid"
		return o
	}
	giant := strings.Repeat("é`<\x01", 100_000)
	lines, _ := json.Marshal(strings.Repeat("```\n</details> é\n", 20_000))
	oneLine, _ := json.Marshal(giant)
	huge := revert()
	huge.Before, huge.After, huge.Reason = lines, oneLine, giant
	huge.Remedies[0].Commands = []string{giant}
	var warnings []string
	var unchecked []explain.Unchecked
	for i := range 3000 {
		warnings = append(warnings, fmt.Sprint("a doubt about the number ", i))
		unchecked = append(unchecked, explain.Unchecked{Name: fmt.Sprint("hook", i), Reason: "it is not run"})
	}
	last := reverted("last")
	for _, tt := range []struct {
		reason        string
		report        *explain.Report
		want, without string
	}{
		{reason: "changes are cut", report: reportOf(append(many(3000, changed), last)...), want: "left out to fit a comment"},
		{reason: "before any surprise", report: reportOf(append(append(many(3000, changed), many(300, reverted)...), last)...), want: "Pod n299`", without: "shortened"},
		{reason: "surprises lose their reasons first", report: reportOf(append(many(550, reverted), last, changed("c"))...), want: "shortened", without: ".plain"},
		{reason: "and are cut in the end", report: reportOf(append([]explain.Object{last}, many(3000, reverted)...)...), want: "left out to fit a comment"},
		{reason: "refusals leave them room", report: reportOf(append(many(3000, refused), last)...), want: "n0 is invalid"},
		{reason: "so do warnings", report: &explain.Report{Objects: []explain.Object{last}, Warnings: warnings}, want: "number 0"},
		{reason: "and what is unchecked", report: &explain.Report{Objects: []explain.Object{last}, Unchecked: unchecked}, want: "and 2997 more"},
		{reason: "and a giant value", report: reportOf(object("big", explain.Configured, huge), last), want: "more changed lines (--show-all)"},
		{reason: "and a giant name", report: &explain.Report{Objects: []explain.Object{refused(giant), last}, Errors: []string{giant}}, want: "more characters"},
	} {
		for _, options := range []render.Options{{}, {ShowAll: true}} {
			t.Run(tt.reason, func(t *testing.T) {
				text := rendered(t, render.Markdown, tt.report, options)
				checkMarkdown(t, text)
				top, _, _ := strings.Cut(text, "<details>")
				if len(text) > 65_536 || !strings.Contains(top, "`Pod last`") || !strings.Contains(text, tt.want) || tt.without != "" && strings.Contains(text, tt.without) {
					t.Errorf("%d bytes, ending in:\n%s", len(text), text[max(0, len(text)-1500):])
				}
			})
		}
	}
}
