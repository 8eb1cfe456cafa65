package manifest

import (
	"fmt"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The limits. docs/manifests.md lists them.
const (
	maxFileBytes = 256 << 20
	maxFileMarks = 16_000_000
	maxFileLines = 16_000_000
	maxDocuments = 200_000 // in one file, items of lists included

	// An item of a long list counts as a document. The server takes no request above 3 MiB.
	maxDocumentBytes = 16 << 20
	maxDocumentMarks = 1_200_000

	// maxDepth leaves room for what managedFields nests around an object's deepest field.
	maxDepth = object.MaxDepth / 2

	// What aliases may add to all the files of one call.
	maxAliasValues = 1_000_000
	maxAliasBytes  = 64 << 20

	maxWarnings = 1000
)

// countMarks counts the punctuation that can start a value. A parser builds at most a few nodes
// for each mark, so the count bounds its memory before it runs.
func countMarks(text []byte) int {
	marks := 0
	for i, c := range text {
		switch c {
		case ',', ':', '[', '{', '?':
			marks++
		case '-':
			if i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] >= 0x80) {
				marks++
			}
		}
	}
	return marks
}

// checkSize refuses a text that is too large to parse. what names it.
func checkSize(what string, text []byte, line, maxBytes, maxMarks int) *Error {
	switch {
	case len(text) > maxBytes:
		return tooLarge(what, line, maxBytes)
	case len(text) > maxMarks && countMarks(text) > maxMarks:
		return limitError(line, "the %s is past the limit of %d marks that can start a value (, : - ? [ {); split it", what, maxMarks)
	case len(text) > maxFileLines && countLines(text) > maxFileLines:
		return limitError(line, "the %s is past the limit of %d lines; split it", what, maxFileLines)
	default:
		return nil
	}
}

func tooLarge(what string, line, maxBytes int) *Error {
	return limitError(line, "the %s is larger than the limit of %d MiB; split it", what, maxBytes>>20)
}

func tooDeep(line int) *Error {
	return limitError(line, "the document is nested deeper than the limit of %d levels", maxDepth)
}

func tooManyDocuments() *Error {
	return limitError(0, "the file is past the limit of %d documents and list items; split it", maxDocuments)
}

func limitError(line int, format string, args ...any) *Error {
	err := errorAt(line, format, args...)
	err.limit = true
	return err
}

// errorAt returns an error that ends its file. The collector fills in the file's name.
func errorAt(line int, format string, args ...any) *Error {
	return &Error{Position: Position{Line: line}, Problem: fmt.Sprintf(format, args...), Stopped: true}
}
