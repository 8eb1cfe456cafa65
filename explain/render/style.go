package render

import (
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
)

// tone is how much a word should stand out.
type tone int

const (
	strong tone = iota
	alarm
	caution
	good
	lost
	faint
)

// style is how the words of a line differ between text and Markdown. Every string of a report goes
// through prose or code, and paint takes what those return.
type style interface {
	prose(text string) string
	code(text string) string
	paint(t tone, text string) string
}

type terminal struct{ color bool }

func (terminal) prose(text string) string { return display.Text(text) }

func (terminal) code(text string) string { return display.Text(text) }

func (s terminal) paint(t tone, text string) string {
	if !s.color {
		return text
	}
	codes := [...]string{strong: "1", alarm: "1;31", caution: "1;33", good: "32", lost: "31", faint: "2"}
	return "\x1b[" + codes[t] + "m" + text + "\x1b[0m"
}

// asText indents lines for a terminal.
func asText(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(strings.Repeat("  ", l.depth))
		if strings.HasPrefix(strings.TrimSpace(l.text), "::") {
			text.WriteByte('\\') // a CI runner would take the line for a command
		}
		text.WriteString(l.text + "\n")
	}
	return text.String()
}

// longestWords is how many characters Markdown shows of one name, message or command.
const longestWords = 4000

type markdown struct{}

func (markdown) prose(text string) string { return bounded(strings.TrimSpace(text), display.Markdown) }

func (markdown) code(text string) string { return bounded(text, display.Code) }

func bounded(text string, escape func(string) string) string {
	if kept, more := clip(text, longestWords); more > 0 {
		return escape(kept) + " ... and " + count(more, "more character") + " (-o text)"
	}
	return escape(text)
}

func (markdown) paint(t tone, text string) string {
	if t == faint || t == good {
		return text
	}
	return "**" + text + "**"
}
