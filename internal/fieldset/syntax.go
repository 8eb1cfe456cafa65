package fieldset

import (
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// This file is the syntax of a path. Dots in keys are not escaped, so it takes an object ([Parse])
// or a schema (package openapi) to say where a name ends.

// Rooted returns a path's text with its optional first dot. The object itself is "".
func Rooted(text string) string {
	if text = strings.TrimPrefix(text, "."); text == "" || text[0] == '[' {
		return text
	}
	return "." + text
}

// CutName reports whether text starts with the whole of a name, and returns what follows it.
func CutName(text, name string) (rest string, found bool) {
	rest, found = strings.CutPrefix(text, name)
	return rest, found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Bracket is a step in square brackets.
type Bracket struct {
	// Text is what stands between them: an index, a map's key or a list's keys.
	Text string
	// Quoted marks ["text"], which is always a map's key. Text is then without the quotes.
	Quoted bool
}

// CutBracket reads the bracket that text starts with. Between quotes, a ] is text.
func CutBracket(text string) (bracket Bracket, rest string, closed bool) {
	quoted := false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == ']' && !quoted:
			if key, err := strconv.Unquote(text[1:i]); err == nil {
				return Bracket{Text: key, Quoted: true}, text[i+1:], true
			}
			return Bracket{Text: text[1:i]}, text[i+1:], true
		}
	}
	return Bracket{}, "", false
}

// Keys reads [a="x",b=1], and gives nil for any other bracket. A set's member has the key "".
func (b Bracket) Keys() map[string]any {
	keys := map[string]any{}
	for text, more := b.Text, !b.Quoted; more; {
		name, after, found := strings.Cut(text, "=")
		if !found {
			break
		}
		if keys[name], after = cutScalar(after); after == "" {
			return keys
		}
		text, more = strings.CutPrefix(after, ",")
	}
	return nil
}

// cutScalar reads a key's value. A bare word is a string, as a shell leaves it of name="web".
func cutScalar(text string) (scalar any, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		unquoted, _ := strconv.Unquote(quoted)
		return unquoted, text[len(quoted):]
	}
	word, _, _ := strings.Cut(text, ",")
	if scalar, err := object.ParseJSON([]byte(word)); err == nil {
		return scalar, text[len(word):]
	}
	return word, text[len(word):]
}
