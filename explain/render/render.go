// Package render writes what package explain found: as text for a terminal, as Markdown for a pull
// request, and as JSON.
//
// Text and Markdown follow the same rules:
//
//   - Refusals and surprises come first, each with its reason, evidence and remedies.
//   - Plain changes follow, one line each. A new object is one line, and unchanged ones are counted.
//   - Hooks come last, one line each, and the summary does not count them.
//   - Defaults and spellings are counted, unless [Options].ShowDefaults asks for them.
//   - A long value is cut down to where it differs. JSON has everything.
//   - Names and values stay text: no terminal escape or Markdown in them takes effect.
//
// The same report always gives the same bytes. Masking is package explain's job, and is done by then.
package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

var errNoWriter = errors.New("the writer is nil")

// Options says how much to show, and how. The zero value is plain and short.
type Options struct {
	// Color adds terminal colours to text.
	Color bool
	// ShowDefaults unfolds defaults, spellings, the fields of new objects, and long lists of findings.
	ShowDefaults bool
}

// Text writes a report for a terminal.
func Text(w io.Writer, report *explain.Report, options Options) error {
	p := &page{style: terminal{options.Color}, unfold: options.ShowDefaults}
	p.report(orEmpty(report))
	return p.writeTo(w)
}

// Markdown writes a report for a comment on a pull request.
func Markdown(w io.Writer, report *explain.Report, options Options) error {
	p := &page{style: markdown{}, unfold: options.ShowDefaults}
	p.report(orEmpty(report))
	return p.writeTo(w)
}

// Findings writes findings as text, under the names of their objects and with surprises first.
func Findings(w io.Writer, findings []explain.Finding, options Options) error {
	p := &page{style: terminal{options.Color}, unfold: options.ShowDefaults}
	for len(findings) > 0 {
		end := 1
		for end < len(findings) && findings[end].Object == findings[0].Object {
			end++
		}
		p.loose(findings[:end])
		findings = findings[end:]
	}
	return p.writeTo(w)
}

// History writes a field's history as text, one line for each change.
func History(w io.Writer, changes []explain.Change, options Options) error {
	p := &page{style: terminal{options.Color}}
	for _, change := range changes {
		p.change(change)
	}
	return p.writeTo(w)
}

// JSON writes a report as one indented JSON object: the report's own keys, and before them
// "changed" and "refused", which are what its methods of those names return.
func JSON(w io.Writer, report *explain.Report) error {
	if w == nil {
		return errNoWriter
	}
	report = orEmpty(report)
	head := struct {
		Changed bool `json:"changed"`
		Refused bool `json:"refused"`
		explain.Report
	}{report.Changed(), report.Refused(), *report}
	head.Objects = []explain.Object{}
	text, err := display.JSON(head, "")
	if err != nil {
		return err
	}
	// Objects are written one by one, so that a large report is never in memory twice.
	opening, closing, _ := bytes.Cut(text, []byte(`"objects": [`))
	pending := fmt.Appendf(nil, `%s"objects": [`, opening)
	for i, object := range report.Objects {
		if text, err = display.JSON(object, "    "); err != nil {
			return err
		}
		separator := ","
		if i == len(report.Objects)-1 {
			separator = "\n  "
		}
		if _, err := fmt.Fprintf(w, "%s\n    %s%s", pending, text, separator); err != nil {
			return err
		}
		pending = nil
	}
	_, err = fmt.Fprintf(w, "%s%s\n", pending, closing)
	return err
}

func orEmpty(report *explain.Report) *explain.Report {
	if report == nil {
		return &explain.Report{}
	}
	return report
}
