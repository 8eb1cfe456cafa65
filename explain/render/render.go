// Package render writes what package explain found: as text for a terminal, as Markdown for a pull
// request, as a unified diff, and as JSON.
//
// Text and Markdown follow the same rules:
//
//   - Refusals and surprises come first, each with its reason, evidence and remedies. What was not
//     checked, what is deleted or replaced, and warnings follow.
//   - Plain changes come next. A new object is one line, and unchanged ones are counted.
//   - What several objects share is said once: a change, a note, a refusal or a warning.
//   - Hooks come last, one line each, and the summary does not count them.
//   - Defaults and spellings are counted, unless [Options].ShowDefaults asks for them.
//   - A long value is shown by each place where it differs, and a text as a line diff.
//   - What is left out for size is counted, and [Options].ShowAll shows it.
//   - Names and values stay text: no terminal escape, line break or Markdown in them takes effect.
//
// The same report always gives the same bytes. Masking is package explain's job, and is done by then.
package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

var errNoWriter = errors.New("the writer is nil")

// screen is the number of lines past which a terminal no longer shows the headline at the top.
const screen = 40

// Options says how much to show, and how. The zero value is plain and short.
type Options struct {
	// Color adds terminal colours to text and to a diff.
	Color bool
	// ShowDefaults unfolds defaults, spellings and the fields of new objects. It implies ShowAll.
	ShowDefaults bool
	// ShowAll leaves nothing out for size, and tells each object's refusal, surprises and warnings
	// by themselves. Markdown still fits a comment.
	ShowAll bool
}

// Text writes a report for a terminal.
func Text(w io.Writer, report *explain.Report, options Options) error {
	report = orEmpty(report)
	p := newPage(terminal{options.Color}, options)
	head := headline(p.style, report) + "\n"
	text := head
	for _, s := range sectionsOf(report) {
		if lines := p.draw(s.show); len(lines) > 0 {
			text += "\n" + p.paint(strong, strings.ToUpper(s.title)) + "\n" + asText(lines)
		}
	}
	if strings.Count(text, "\n") > screen {
		text += "\n" + head
	}
	return write(w, text)
}

// Findings writes findings as text, under the names of their objects and with surprises first.
func Findings(w io.Writer, findings []explain.Finding, options Options) error {
	p := newPage(terminal{options.Color}, options)
	for len(findings) > 0 {
		end := 1
		for end < len(findings) && findings[end].Object == findings[0].Object {
			end++
		}
		p.loose(findings[:end])
		findings = findings[end:]
	}
	return write(w, asText(p.lines))
}

// History writes a field's history as text: a line for each change, and below it how a long value differs.
func History(w io.Writer, changes []explain.Change, options Options) error {
	p := newPage(terminal{options.Color}, options)
	for _, change := range changes {
		p.change(change)
	}
	return write(w, asText(p.lines))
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
