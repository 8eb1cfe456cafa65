package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

const sourceComment = "# Source: "

// crdsFolder matches the comment that Helm prints before a file in the crds folder of a chart or a subchart.
var crdsFolder = regexp.MustCompile("^" + sourceComment + `[^/\n]+(/charts/[^/\n]+)*/crds/`)

// splitAsHelm cuts text at every "---" that starts a line.
func splitAsHelm(text []byte, version int) (documents []source) {
	inCRDs := false
	for line, more := 1, true; more && len(documents) <= maxDocuments; {
		var part []byte
		part, text, more = bytes.Cut(text, []byte("\n---"))
		body := bytes.TrimLeftFunc(part, unicode.IsSpace)
		if line == 1 {
			body = bytes.TrimLeftFunc(bytes.TrimPrefix(body, []byte("---")), unicode.IsSpace)
		}
		// A file of that folder has one comment for all its documents.
		if bytes.HasPrefix(body, []byte(sourceComment)) {
			inCRDs = crdsFolder.Match(firstLine(body))
		}
		if len(body) > 0 {
			document := endAsHelm(body, version, !more)
			document.inCRDs = inCRDs
			document.line = line + countLines(part[:len(part)-len(body)])
			documents = append(documents, document)
		}
		line += 1 + countLines(part)
	}
	return documents
}

// endAsHelm settles the white space at the end of a document, which is part of the value if the
// document ends in a block scalar.
func endAsHelm(body []byte, version int, last bool) source {
	const asciiSpace = " \t\n\f\r"
	printedByHelm := bytes.HasPrefix(body, []byte(sourceComment))
	switch {
	case version == 3:
		return source{text: bytes.TrimSpace(body)}
	case printedByHelm && !last: // it is as Helm sends it
		return source{text: append(slices.Clip(body), '\n')}
	case printedByHelm: // and the command has added a line break
		return source{text: bytes.TrimSuffix(bytes.TrimSuffix(body, []byte("\n")), []byte("\r"))}
	case version == 4 && last:
		return source{text: append(slices.Clip(body), '\n'), padded: true}
	case version == 4:
		return source{text: bytes.TrimRight(body, asciiSpace)}
	default:
		return source{text: bytes.TrimSpace(body)}
	}
}

// isHelmHook reports whether Helm sets a document aside as a hook. Until it runs the hook, Helm
// reads only its name and annotations, and takes any scalar there for a string.
func (c *collector) isHelmHook(document any) bool {
	if !c.options.Helm {
		return false
	}
	metadata := object.AsMap(document).Map("metadata")
	annotations := metadata.Map("annotations")
	for _, value := range annotations {
		if !object.IsScalar(value) {
			return false
		}
	}
	return annotations.Has(wellknown.HelmHookAnnotation) && object.IsScalar(metadata["name"])
}
