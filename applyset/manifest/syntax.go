package manifest

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// splitParserError takes apart "yaml: line 3: problem". The line is 0 where the message has none.
func splitParserError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, rest, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		return line, rest
	}
	return 0, problem
}

// parserLine returns the line of the document that err is about, counting from 1. The YAML
// parsers count from 1 when they cannot make out a token, and from 0 when one is out of place.
func parserLine(err error) int {
	line, problem := splitParserError(err)
	switch strings.TrimPrefix(problem, "did not find expected ") {
	case "key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>", "found undefined tag handle":
		return line + 1
	}
	return max(line, 1)
}

// syntaxError rewords a parser's error to name the cause and the fix. It quotes nothing of the
// document, which may be a Secret.
func syntaxError(s source, err error) *Error {
	_, problem := splitParserError(err)
	number := min(parserLine(err), max(countLines(s.text), 1))
	at := func(number int, message string) *Error { return errorAt(s.line+number-1, "%s", message) }
	if index := indexUnreadable(s.text); index >= 0 {
		return at(1+countLines(s.text[:index]), unreadableCause(s.text[index:]))
	}
	switch {
	case strings.Contains(problem, "max depth"):
		return tooDeep(s.line + number - 1)
	case strings.HasPrefix(problem, "unknown anchor"):
		name := strings.TrimSuffix(strings.TrimPrefix(problem, "unknown anchor '"), "' referenced")
		index := max(bytes.Index(s.text, []byte("*"+name)), 0)
		return at(1+countLines(s.text[:index]), `a value that starts with "*" is an alias, and this document has no such anchor before it; quote this value, or define the anchor in the same document`)
	case problem == "found unexpected end of stream":
		return at(unclosedQuote(s.text), "a quote opens here and is never closed; close it")
	case problem == "could not find expected ':'":
		number = lastContentLine(s.text, number)
	}
	// A line that is no key is taken for text, so the parser stumbles only on the next one.
	suspects := []int{number}
	if strings.HasPrefix(problem, "mapping values") {
		suspects = append(suspects, number-1, number-2)
	}
	for _, suspect := range suspects {
		line := string(firstLine(s.text[lineStart(s.text, suspect):]))
		if cause := evidentCause(line); cause != "" && (suspect == number || !strings.Contains(line, ": ")) {
			return at(max(suspect, 1), cause)
		}
	}
	return at(number, "this is not valid YAML ("+problem+"); "+syntaxFix(problem))
}

// evidentCause returns what is wrong with a line, if that shows without parsing it.
func evidentCause(text string) string {
	indentation := text[:len(text)-len(strings.TrimLeft(text, " \t-"))]
	switch {
	case strings.Contains(indentation, "\t"):
		return "a tab indents this line, which YAML does not allow; indent with spaces"
	case strings.HasPrefix(text[len(indentation):], "//"):
		return `"//" starts no comment in YAML or JSON; remove this line, or start it with "#"`
	case strings.HasPrefix(text, "%"):
		return `kubectl cannot read a directive such as %YAML; remove this line`
	case strings.HasPrefix(text, "<<<<<<<"), strings.HasPrefix(text, "======="), strings.HasPrefix(text, ">>>>>>>"):
		return "this is a marker of a merge conflict; resolve the conflict"
	case strings.HasPrefix(text, "```"):
		return "this is a Markdown code fence; remove it"
	case strings.Contains(text, "{{"):
		return unrenderedTemplate
	case strings.Contains(text, byteOrderMark):
		return "there is a byte order mark in the middle of the file, as after joining files; remove it"
	case strings.Contains(text, "\u00a0"):
		return "this line has a no-break space, which YAML does not take for a space; type it again"
	}
	return ""
}

const unrenderedTemplate = `"{{" starts a map in YAML; render the template first, or quote this value`

func syntaxFix(problem string) string {
	switch strings.TrimPrefix(problem, "did not find expected ") {
	case "mapping values are not allowed in this context":
		return `quote a value that holds ": ", or check this line's indentation and the colon and space on the line before`
	case "could not find expected ':'":
		return "put a colon and a space after the key, or indent the line if it continues a text"
	case "found a tab character that violates indentation", "found a tab character where an indentation space is expected":
		return "indent with spaces"
	case "key", "'-' indicator":
		return "indent this line like the others at its level, or quote the whole of a value that only starts with a quote or a bracket"
	case "',' or ']'", "',' or '}'", "node content":
		return "close the bracket that is open here, or quote the value"
	case "found unknown escape character", "hexdecimal number", "found invalid Unicode character escape code":
		return "double the backslash, or use single quotes"
	default:
		return "quote a value that starts with punctuation"
	}
}

// indexUnreadable returns where the first character is that YAML does not allow, or -1.
func indexUnreadable(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		control := r < ' ' && !isJSONSpace(text[i]) || r >= 0x7f && r < 0xa0 && r != 0x85
		if control || r == utf8.RuneError && size == 1 || r == 0xfffe || r == 0xffff {
			return i
		}
		i += size
	}
	return -1
}

func unreadableCause(text []byte) string {
	switch r, _ := utf8.DecodeRune(text); r {
	case 0:
		return "this line has a zero byte, as UTF-32 and UTF-16 without a byte order mark do; save the file as UTF-8"
	case utf8.RuneError:
		return "this line has bytes that are not UTF-8; save the file as UTF-8"
	default:
		return "this line has a control character, such as a terminal's colour code; remove it, or write it as an escape in double quotes"
	}
}

// lastContentLine returns the nearest line up to number that has content and no key. The parser
// notices a missing colon only at the token after it.
func lastContentLine(text []byte, number int) int {
	found, current := number, 0
	for line := range bytes.Lines(text) {
		if current++; current > number {
			break
		}
		keyed := bytes.Contains(line, []byte(": ")) || bytes.HasSuffix(line, []byte(":\n"))
		if hasContent(line) && !keyed && !startsItem(bytes.TrimLeft(line, " ")) {
			found = current
		}
	}
	return found
}

// unclosedQuote returns the last line with an odd number of one sort of quote.
func unclosedQuote(text []byte) int {
	found, current := 1, 0
	for line := range bytes.Lines(text) {
		current++
		if hasContent(line) && (bytes.Count(line, []byte(`"`))%2 == 1 || bytes.Count(line, []byte("'"))%2 == 1) {
			found = current
		}
	}
	return found
}
