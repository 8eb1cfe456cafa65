package manifest

import (
	"bytes"
	"fmt"
	"unicode"
)

// kubectlBuffer is how far kubectl looks for a "{", and how much of a line it reads at once.
const kubectlBuffer = 4096

// A source is the text of one document, or of one item of a long list.
type source struct {
	text []byte
	line int  // of the file, on which text starts
	json bool // text is valid JSON
	// secret is set for an item that may be a Secret without saying so.
	secret bool
	// padded is set if text ends in the line break that Helm adds to any document but a hook.
	padded bool
	// inCRDs is set if Helm printed text from a chart's crds folder.
	inCRDs bool
	// notJSON says why text that starts like JSON is read as YAML.
	notJSON *Error
	// ahead delivers the syntax tree, once, if another goroutine is parsing text.
	ahead chan syntaxTree
}

// split cuts a file into documents. The error, if any, comes after those documents.
func (f *file) split(text []byte) ([]source, *Error) {
	if f.options.Helm {
		return splitAsHelm(text, f.options.HelmVersion), nil
	}
	if f.options.Dump {
		return f.splitDump(text)
	}
	start := bytes.TrimLeftFunc(text[:min(len(text), kubectlBuffer)], unicode.IsSpace)
	if !bytes.HasPrefix(start, []byte("{")) {
		return f.splitYAML(nil, source{text: text, line: 1})
	}
	var documents []source
	for line := 1; len(documents) <= maxDocuments; {
		blanks := leadingJSONSpace(text)
		if blanks == len(text) {
			break
		}
		document := source{text: text[blanks:], line: line + countLines(text[:blanks]), json: true}
		size, err := measureJSON(document)
		switch {
		case err != nil && len(documents) > 1:
			return documents, err
		case err != nil:
			if rest, ok := afterJSON(text, line, err); ok {
				return f.splitYAML(documents, rest)
			}
			return documents, err
		}
		document.text, text = document.text[:size], document.text[size:]
		documents = append(documents, document)
		line = document.line + countLines(document.text)
	}
	return documents, nil
}

// afterJSON returns the part of text that kubectl reads as YAML once it has failed to read JSON.
// It does not try with fewer than four bytes left, or at a broken character on the same line.
func afterJSON(text []byte, line int, notJSON *Error) (rest source, ok bool) {
	first := firstLine(text)
	skipped := first[:len(first)-len(bytes.TrimLeftFunc(first, unicode.IsSpace))]
	rest = source{text: text[len(skipped):], line: line + countLines(skipped), notJSON: notJSON}
	broken := countLines(skipped) == 0 && bytes.HasPrefix(rest.text, []byte(string(unicode.ReplacementChar)))
	return rest, len(rest.text)+countLines(skipped) >= 4 && !broken
}

// splitYAML appends the documents of rest.
func (f *file) splitYAML(documents []source, rest source) ([]source, *Error) {
	text, start, number := f.withoutLostLine(rest), 0, rest.line
	for at := 0; at < len(text) && len(documents) <= maxDocuments; number++ {
		line := firstLine(text[at:])
		if after, separates := bytes.CutPrefix(line, []byte("---")); separates {
			if hasContent(after) {
				return documents, errorAt(number, `only a comment may follow "---" on its line, and the document before this line is lost too; `+
					`move the rest to the next line, or indent the line if it is part of a text`)
			}
			// A separator with nothing before it stays in its document.
			if at > start {
				rest.text = text[start:at]
				documents = append(documents, rest)
				rest, start = source{line: number + 1}, at+len(line)
			}
		}
		at += len(line)
	}
	if rest.text = text[start:]; len(rest.text) > 0 {
		documents = append(documents, rest)
	}
	return documents, nil
}

// withoutLostLine drops an unended last line that exactly fills kubectl's buffer, as kubectl does.
func (f *file) withoutLostLine(s source) []byte {
	start := bytes.LastIndexByte(s.text, '\n') + 1
	if size := len(s.text) - start; f.options.Dump || size == 0 || size%kubectlBuffer != 0 || s.text[len(s.text)-1] == '\r' {
		return s.text
	}
	f.warn(s.line+countLines(s.text), fmt.Sprintf("this line is dropped, because it has no line break and its length is a multiple of %d bytes; end the file with a line break", kubectlBuffer))
	return s.text[:start]
}
