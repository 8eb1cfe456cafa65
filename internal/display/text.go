// Package display makes users' text safe to show: in a terminal, in Markdown and in a suggested
// command. It also masks a Secret's values.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns s as one line that a terminal shows and does not obey. Control characters,
// invisible ones and bytes that are not UTF-8 are spelled as Go escapes.
func Text(s string) string {
	if isPrintable(s) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}

// Lines is [Text] for a message whose line breaks are meant.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}

func isPrintable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Markdown returns s as one line of Markdown that reads as s, anywhere but at the start of a line.
// A word that GitHub would turn into a link, a mention or an emoji becomes a code span, because a
// backslash does not stop those.
func Markdown(s string) string {
	words := strings.Split(Text(s), " ")
	for i, word := range words {
		if isLinked(word) {
			words[i] = Code(word)
		} else {
			words[i] = escapeMarkup(word)
		}
	}
	return strings.Join(words, " ")
}

func isLinked(word string) bool {
	lower := strings.ToLower(word)
	return strings.ContainsAny(word, "@#") || strings.Count(word, ":") > 1 ||
		strings.Contains(word, "://") || strings.Contains(lower, "www.") || strings.Contains(lower, "gh-")
}

func escapeMarkup(word string) string {
	var out strings.Builder
	for _, r := range word {
		if strings.ContainsRune("\\`*_[]<>|~&$!", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// Code returns s as a Markdown code span that nothing in s can end. It is not for table cells,
// which a bar ends even inside a span.
func Code(s string) string {
	s = Text(s)
	fence := "`"
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	if len(fence) > 1 || s == "" || s[0] == ' ' {
		s = " " + s + " "
	}
	return fence + s + fence
}

// Command returns one line that a shell splits into exactly these words. A word with unprintable
// characters is written as $'...', which bash, zsh and POSIX.1-2024 shells read.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}

func shellWord(word string) string {
	switch {
	case word != "" && word[0] != '=' && !strings.ContainsFunc(word, isSpecialInShell):
		return word
	case isPrintable(word):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

func isSpecialInShell(r rune) bool {
	plain := r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !plain && !strings.ContainsRune("-_./=:,@+", r)
}
