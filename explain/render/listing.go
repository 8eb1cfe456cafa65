package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The marks that start the lines of a listing. None is blank, so no line starts with a user's text.
const (
	goneMark    = "- "
	comeMark    = "+ "
	contextMark = "| "
	placeMark   = "@@ "
)

const (
	contextLines = 2
	contextWords = 12
	// longLine is the length in bytes from which a line is cut down to the parts that change.
	longLine = 200
	// longestLine is how many characters of a changed line are shown.
	longestLine = 1000
)

// textListing is a line diff of two texts.
func textListing(from, to string) (listing []string) {
	a, b := strings.Split(from, "\n"), strings.Split(to, "\n")
	if a[len(a)-1] == "" && b[len(b)-1] == "" {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for _, h := range hunks(a, b, contextLines) {
		if h.Start > 0 {
			listing = append(listing, fmt.Sprintf("%sline %d", placeMark, h.ReplStart+1))
		}
		h.walk(a, b,
			func(line string) { listing = append(listing, contextMark+cut(line)) },
			func(gone, come []string) { listing = append(listing, editedLines(gone, come)...) })
	}
	return listing
}

func editedLines(gone, come []string) []string {
	var minus, plus []string
	for i := range max(len(gone), len(come)) {
		if i < min(len(gone), len(come)) && min(len(gone[i]), len(come[i])) > longLine && gone[i] != come[i] {
			from, to := changedParts(gone[i], come[i])
			minus, plus = append(minus, from...), append(plus, to...)
			continue
		}
		if i < len(gone) {
			minus = append(minus, gone[i])
		}
		if i < len(come) {
			plus = append(plus, come[i])
		}
	}
	return slices.Concat(marked(goneMark, minus), marked(comeMark, plus))
}

// word is bounded, so that a change in an unbroken run of letters is still found.
var word = regexp.MustCompile(`(?s)\w{1,24}|.`)

// changedParts returns each place where two long lines differ, with a few words around it.
func changedParts(from, to string) (before, after []string) {
	a, b := word.FindAllString(from, -1), word.FindAllString(to, -1)
	for _, h := range hunks(a, b, contextWords) {
		before, after = append(before, excerpt(a, h.Start, h.End)...), append(after, excerpt(b, h.ReplStart, h.ReplEnd)...)
	}
	return before, after
}

// excerpt joins some words into lines. An ellipsis stands where the text goes on.
func excerpt(words []string, start, end int) (lines []string) {
	var line strings.Builder
	if start > 0 {
		line.WriteString("...")
	}
	for _, w := range words[start:end] {
		if line.Len() > longestLine/2 && w == " " || line.Len() > longestLine*9/10 {
			lines = append(lines, line.String()+"...")
			line.Reset()
			line.WriteString("...")
		}
		line.WriteString(w)
	}
	if end < len(words) {
		line.WriteString("...")
	}
	return append(lines, line.String())
}

// wholeListing shows a value that comes or goes: a text by its lines, and anything else as YAML.
func wholeListing(mark string, value any) []string {
	if value == (absent{}) {
		return nil
	}
	text, isText := value.(string)
	if !isText {
		text = asYAML(value)
	}
	return marked(mark, linesOf(text))
}

func linesOf(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func marked(mark string, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = mark + line
	}
	return out
}

func changedLines(listing []string) (n int) {
	for _, line := range listing {
		if strings.HasPrefix(line, goneMark) || strings.HasPrefix(line, comeMark) {
			n++
		}
	}
	return n
}

// clip returns the first characters of a text, and how many more it has.
func clip(text string, most int) (kept string, more int) {
	for at := range text {
		if most--; most < 0 {
			return text[:at], utf8.RuneCountInString(text[at:])
		}
	}
	return text, 0
}
