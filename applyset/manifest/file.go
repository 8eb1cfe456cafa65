package manifest

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// A file is cut into documents that are not parsed yet.
type file struct {
	options   Options
	size      int
	documents []source
	warnings  []Warning
	// last is the error that ends the file after its documents, if any.
	last *Error
}

// readFile fails only if r does.
func readFile(r io.Reader, options Options) (*file, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileBytes {
		return &file{last: tooLarge("file", 0, maxFileBytes)}, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, err
	}
	f := &file{options: options, size: len(text)}
	if lost := bytes.Index(text, []byte(string(utf8.RuneError))); lost >= 0 && !utf8.Valid(raw) {
		line := 1 + countLines(text[:lost])
		if options.Helm {
			return &file{last: errorAt(line, "this line has bytes that are not UTF-8, which is all that Helm reads; save the file as UTF-8")}, nil
		}
		f.warn(line, "this line, and maybe later ones, has bytes that are not UTF-8, and the characters that they stand for are lost; save the file as UTF-8")
	}
	if f.last = checkSize("file", text, 0, maxFileBytes, maxFileMarks); f.last == nil {
		f.documents, f.last = f.split(text)
	}
	if len(f.documents) > maxDocuments {
		f.documents, f.last = nil, tooManyDocuments()
	}
	return f, nil
}

func (f *file) warn(line int, message string) {
	f.warnings = append(f.warnings, Warning{Position{Line: line}, message})
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// firstLine returns the first line of text, with its line break.
func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// hasContent reports whether a line holds more than blanks and a comment.
func hasContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '#'
}

// indentOf counts the spaces that a line starts with.
func indentOf(line []byte) int {
	n := 0
	for n < len(line) && line[n] == ' ' {
		n++
	}
	return n
}
