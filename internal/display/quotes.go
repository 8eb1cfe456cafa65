package display

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file finds a Secret in what quotes it. The lengths keep a message's own words readable.
const (
	// A shorter value is not looked for.
	shortestValue = 3
	// A shorter value or key counts only as a word of its own.
	shortestInWord = 8
	// A piece of a value counts from this length, as where a message cuts it short.
	shortestPiece = 12
)

// Text masks the values, in any spelling, in a message about the object.
func (s *Secret) Text(message string) string {
	if s == nil || message == "" {
		return message
	}
	// The message may start with a position and the object's name. To mask a word there would give it away.
	head, values := "", s.values
	if match := messageHead.FindStringSubmatch(message); match != nil && match[1] == s.kind && match[3] == s.name {
		if head = match[0]; match[2] != "" && s.values[match[2]] != nil {
			values = map[string]map[string]bool{"": s.values[""], match[2]: s.values[match[2]]}
		}
	}
	return head + cover(message[len(head):], append(spellings(values), s.strayKeys()...))
}

// messageHead matches "file:line: Kind namespace/name: ", of which the position and the namespace are optional.
var messageHead = regexp.MustCompile(`^(?:[^:]+:\d+: )?(\w+) (?:([^ /]+)/)?([^ /]+): `)

// Path masks the keys that may be pieces of a value, in a path.
func (s *Secret) Path(path string) string {
	if s == nil {
		return path
	}
	return cover(path, s.strayKeys())
}

// IsIn reports whether a command for the object gives any of it away.
func (s *Secret) IsIn(command string) bool {
	if s == nil {
		return false
	}
	// The words of the command itself, and the object's name, may equal a short value by chance.
	long := slices.DeleteFunc(spellings(s.values), func(value string) bool { return len(value) < shortestInWord || strings.Contains(s.name, value) })
	return cover(command, append(long, s.strayKeys()...)) != command
}

// Holds reports whether a Secret's values are at or below a path, in an object that is no Secret.
func (s *Secret) Holds(path string) bool {
	return s != nil && slices.ContainsFunc(s.fields, func(field string) bool {
		return path == "." || path == "."+field || strings.HasPrefix(path, "."+field+".") || strings.HasPrefix(path, "."+field+"[")
	})
}

// JSON masks the keys that may be pieces of a value, and a Secret's fields in an object of another
// kind. text is the object, a patch to it, or a part of either.
func (s *Secret) JSON(text json.RawMessage) json.RawMessage {
	if s == nil || text == nil || len(s.fields)+len(s.strays) == 0 {
		return text
	}
	value, err := object.ParseJSON(text)
	if err != nil {
		return Compact(Masked)
	}
	for _, field := range s.fields {
		maskField(object.AsMap(value), field)
	}
	s.maskKeys(value)
	return Compact(value)
}

func (s *Secret) maskKeys(value any) {
	list, _ := value.([]any)
	for _, item := range list {
		s.maskKeys(item)
	}
	content, masked := object.AsMap(value), 0
	for _, key := range slices.Sorted(maps.Keys(content)) {
		s.maskKeys(content[key])
		if text := content.String(key); key == wellknown.LastAppliedAnnotation && text != "" {
			content[key] = string(s.JSON(json.RawMessage(text)))
		}
		if name := strings.TrimPrefix(key, "f:"); s.strays[key] || s.strays[name] {
			// Each gets a name of its own, or all but one would be lost.
			entry := content[key]
			delete(content, key)
			content[key[:len(key)-len(name)]+Masked+strings.Repeat("*", masked)] = entry
			masked++
		}
	}
}

func (s *Secret) strayKeys() (keys []string) {
	for key := range s.strays {
		keys = append(keys, withEscapes(key)...)
	}
	return keys
}

// spellings has each value as it was written, in base64 and decoded from that, whole and by lines.
func spellings(byNamespace map[string]map[string]bool) (all []string) {
	for _, values := range byNamespace {
		for value := range values {
			if len(value) < shortestValue {
				continue
			}
			decoded, _ := base64.StdEncoding.DecodeString(value)
			for line := range strings.Lines(strings.Join([]string{value, base64.StdEncoding.EncodeToString([]byte(value)), string(decoded)}, "\n")) {
				if line = strings.TrimSpace(line); len(line) >= shortestValue {
					all = append(all, withEscapes(line)...)
				}
			}
		}
	}
	return all
}

func withEscapes(text string) []string {
	inGo, inJSON := strconv.Quote(text), string(Compact(text))
	return slices.Compact([]string{text, Text(text), inGo[1 : len(inGo)-1], inJSON[1 : len(inJSON)-1]})
}

// cover masks each stretch of text that is one of the secrets, or a long piece of one, in any case.
func cover(text string, secrets []string) string {
	if len(secrets) == 0 {
		return text
	}
	folded, covered := foldCase(text), make([]bool, len(text))
	pieces := map[string]bool{}
	for i := 0; i+shortestPiece <= len(folded); i++ {
		pieces[folded[i:i+shortestPiece]] = false
	}
	for _, secret := range secrets {
		if secret = foldCase(secret); len(secret) < shortestPiece {
			coverWhole(covered, folded, secret)
		}
		for i := 0; i+shortestPiece <= len(secret); i++ {
			if _, found := pieces[secret[i:i+shortestPiece]]; found {
				pieces[secret[i:i+shortestPiece]] = true
			}
		}
	}
	var out strings.Builder
	inside, until := false, 0
	for i := range len(text) {
		if pieces[folded[i:min(i+shortestPiece, len(folded))]] {
			until = i + shortestPiece
		}
		hidden := covered[i] || i < until
		if !hidden {
			out.WriteByte(text[i])
		} else if !inside {
			out.WriteString(Masked)
		}
		inside = hidden
	}
	return strings.ToValidUTF8(out.String(), "")
}

func coverWhole(covered []bool, text, secret string) {
	inWord := func(i int) bool {
		return 0 <= i && i < len(text) && ('a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	for start := range len(text) {
		end := start + len(secret)
		if strings.HasPrefix(text[start:], secret) && (len(secret) >= shortestInWord || !inWord(start-1) && !inWord(end)) {
			for i := start; i < end; i++ {
				covered[i] = true
			}
		}
	}
}

// foldCase lowers ASCII letters only, so that every byte keeps its place.
func foldCase(text string) string {
	folded := []byte(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
