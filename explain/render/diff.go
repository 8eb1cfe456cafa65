package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

var errNoObjects = errors.New("the report lacks the whole objects; plan without SkipObjects")

// diffContext is the number of equal lines around a change, as in diff -u.
const diffContext = 3

// Diff writes a unified diff of the stored objects as YAML, as kubectl diff does, without their
// bookkeeping. Comments before it have the headline, refusals, surprises, what was not checked and
// warnings, and a comment before an object has its notes. Nothing is written if there is nothing to say.
//
// The report must come from a plan without SkipObjects, and not from JSON, which lacks the live objects.
func Diff(w io.Writer, report *explain.Report, options Options) error {
	report = orEmpty(report)
	p := newPage(terminal{options.Color}, options)
	var text strings.Builder
	for _, s := range sectionsOf(withoutRemedies(report)) {
		if s.title == changesTitle || s.title == destroyedTitle {
			continue // the diff shows these
		}
		if lines := p.draw(s.show); len(lines) > 0 {
			text.WriteString(comment("\n" + p.paint(strong, strings.ToUpper(s.title)) + "\n" + asText(lines)))
		}
	}
	for _, o := range report.Objects {
		if err := p.objectDiff(&text, o); err != nil {
			return fmt.Errorf("the diff of %s: %w", o.Ref, err)
		}
	}
	if text.Len() == 0 && !report.Changed() {
		return write(w, "")
	}
	return write(w, comment(headline(p.style, report)+"\n")+text.String())
}

// withoutRemedies keeps the remedies only of refusals, which have no diff to read.
func withoutRemedies(report *explain.Report) *explain.Report {
	trimmed := *report
	trimmed.Objects, trimmed.Untried = slices.Clone(report.Objects), 0
	for i, o := range trimmed.Objects {
		if o.Shared != nil {
			shared := *o.Shared
			shared.Remedy, trimmed.Objects[i].Shared = nil, &shared
		}
		if o.Outcome != explain.Refused {
			findings := filter(o.Findings, isSurprising)
			for j := range findings {
				findings[j].Remedies = nil
			}
			trimmed.Objects[i].Findings = findings
		}
	}
	return &trimmed
}

func comment(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			line = " " + line
		}
		out.WriteString("#" + line)
	}
	return out.String()
}

func (p *page) objectDiff(text *strings.Builder, o explain.Object) error {
	if !needsAttention(o) && (len(o.Notes) > 0 || isDestroyed(o)) {
		text.WriteString(comment("\n" + asText(p.draw(func(p *page) { p.header(o.Ref, o.Outcome); p.notes(o) }))))
	}
	if !o.Written {
		return nil
	}
	if o.Before == nil && o.Outcome != explain.Created && o.Outcome != explain.Refused || o.After == nil && o.Outcome == explain.Created {
		return errNoObjects
	}
	before, err := stored(o.Before)
	if err != nil {
		return err
	}
	after, err := stored(o.After)
	if err != nil {
		return err
	}
	switch o.Outcome {
	case explain.Deleted:
		after = nil // a finalizer may hold it for a while
	case explain.Replaced:
		delete(before, "status") // its controller writes that again
		delete(after, "status")
	}
	markAfter(before, after)
	p.unified(text, o.Ref, before, after)

	for _, f := range o.Findings {
		if f.Path == wholeObject && f.Object != o.Ref {
			collected, err := stored(f.Before)
			if err != nil {
				return err
			}
			p.unified(text, f.Object, collected, nil)
		}
	}
	return nil
}

func stored(text json.RawMessage) (map[string]any, error) {
	if text == nil {
		return nil, nil
	}
	content, err := object.ParseJSON(text)
	return display.WithoutBookkeeping(object.AsMap(content)), err
}

// markAfter completes each pair of masked values that differ.
func markAfter(before, after map[string]any) {
	for key := range after {
		if before[key] == display.MaskedBefore && after[key] == display.Masked {
			after[key] = display.MaskedAfter
		}
		markAfter(object.AsMap(before[key]), object.AsMap(after[key]))
	}
}

func (p *page) unified(text *strings.Builder, ref explain.Ref, before, after map[string]any) {
	var a, b []string
	if before != nil {
		a = linesOf(asYAML(before))
	}
	if after != nil {
		b = linesOf(asYAML(after))
	}
	nameA, nameB := "live/"+fileName(ref), "merged/"+fileName(ref)
	put := func(t tone, lines ...string) {
		for _, line := range lines {
			text.WriteString(p.paint(t, verbatim(line)) + "\n")
		}
	}
	for i, h := range hunks(a, b, diffContext) {
		if i == 0 {
			put(strong, "diff -u -N "+nameA+" "+nameB, "--- "+nameA, "+++ "+nameB)
		}
		put(faint, fmt.Sprintf("@@ -%s +%s @@", span(h.Start, h.End), span(h.ReplStart, h.ReplEnd)))
		h.walk(a, b,
			func(line string) { text.WriteString(" " + verbatim(line) + "\n") },
			func(gone, come []string) { put(lost, marked("-", gone)...); put(good, marked("+", come)...) })
	}
}

// fileName is kubectl diff's name for an object, as in apps.v1.Deployment.default.web.
func fileName(ref explain.Ref) string {
	return strings.Join([]string{strings.ReplaceAll(ref.APIVersion, "/", "."), ref.Kind, ref.Namespace, ref.Name}, ".")
}

// span is a hunk's range of lines. An empty one is named by the line before it.
func span(start, end int) string {
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}
