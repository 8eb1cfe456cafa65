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
	faint
)

// style is all that differs between text and Markdown. Every string of a report goes through
// prose or code, and the other methods take what those return.
type style interface {
	prose(text string) string
	code(text string) string
	paint(t tone, text string) string
	heading(text string) string
	line(depth int, text string) string
}

type terminal struct{ color bool }

func (terminal) prose(text string) string { return display.Text(text) }

func (terminal) code(text string) string { return display.Text(text) }

func (s terminal) paint(t tone, text string) string {
	if !s.color {
		return text
	}
	codes := [...]string{strong: "1", alarm: "1;31", caution: "1;33", good: "32", faint: "2"}
	return "\x1b[" + codes[t] + "m" + text + "\x1b[0m"
}

func (s terminal) heading(text string) string { return s.paint(strong, strings.ToUpper(text)) }

func (terminal) line(depth int, text string) string { return strings.Repeat("  ", depth) + text }

type markdown struct{}

func (markdown) prose(text string) string { return display.Markdown(strings.TrimSpace(text)) }

func (markdown) code(text string) string { return display.Code(text) }

func (markdown) paint(t tone, text string) string {
	if t == faint || t == good {
		return text
	}
	return "**" + text + "**"
}

func (markdown) heading(text string) string { return "### " + text + "\n" }

// line escapes what would open a block of its own at the start of a list item.
func (markdown) line(depth int, text string) string {
	rest := strings.TrimLeft(text, "0123456789")
	if rest != "" && strings.ContainsRune("-+.)=", rune(rest[0])) {
		text = text[:len(text)-len(rest)] + `\` + rest
	}
	return strings.Repeat("  ", depth) + "- " + text
}
