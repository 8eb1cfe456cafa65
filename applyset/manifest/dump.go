package manifest

import (
	"bytes"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// splitDump cuts a file into documents, where outputs of kubectl get may follow each other with no
// "---". Those in JSON are found by the brace at the start of a line.
func (f *file) splitDump(text []byte) (documents []source, err *Error) {
	if bytes.IndexByte(text, '\r') >= 0 { // kubectl escapes one in a value, so each ends a line
		text = bytes.ReplaceAll(withLineFeeds(text), []byte("\r"), []byte("\n"))
	}
	if bytes.Contains(text, []byte("\n"+byteOrderMark)) { // each of the joined files may have had one
		text = bytes.ReplaceAll(text, []byte("\n"+byteOrderMark), []byte("\n"))
	}
	for line := 1; len(text) > 0 && err == nil && len(documents) <= maxDocuments; {
		size := leadingJSONSpace(text)
		if size < len(text) && text[size] == '{' {
			document := source{text: text[size:], line: line + countLines(text[:size]), json: true}
			length, notJSON := measureJSON(document)
			if notJSON != nil {
				document.json, document.notJSON = false, notJSON
				return f.splitYAML(documents, document)
			}
			document.text, size = document.text[:length], size+length
			documents = append(documents, document)
		} else {
			size = firstOutput(text)
			documents, err = f.splitYAML(documents, source{text: text[:size], line: line})
		}
		text, line = text[size:], line+countLines(text[:size])
	}
	return documents, err
}

// firstOutput returns the size of the YAML that text starts with. That ends where JSON starts, or
// where a document has its apiVersion or its kind a second time.
func firstOutput(text []byte) int {
	var hasVersion, hasKind bool
	// kubectl sorts the keys, so an object may start with some before apiVersion, as aggregationRule.
	start, leading := 0, false
	for at := 0; at < len(text); at += len(firstLine(text[at:])) {
		line := firstLine(text[at:])
		switch {
		case line[0] == '{' && at > 0:
			return at
		case bytes.HasPrefix(line, []byte("---")):
			hasVersion, hasKind, leading = false, false, false
		case line[0] >= 'A':
			key, _, _ := bytes.Cut(line, []byte(":"))
			if !leading {
				start = at
			}
			isVersion, isKind := string(key) == "apiVersion", string(key) == "kind"
			if isVersion && hasVersion || isKind && hasKind {
				return start
			}
			hasVersion, hasKind, leading = hasVersion || isVersion, hasKind || isKind, string(key) < "apiVersion"
		}
	}
	return len(text)
}

// isStoredObject reports whether a value of a dump is an object, although it may look like a list.
// A custom resource can have a field "items", and a kind such as AllowList.
func (c *collector) isStoredObject(value any) bool {
	content := object.AsMap(value)
	kind := content.String("kind")
	return c.options.Dump && kind != "" && kind != "List" && (content.String("metadata", "name") != "" || !strings.HasSuffix(kind, "List"))
}
