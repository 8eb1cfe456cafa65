package manifest

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// splitAsHelm cuts text at every "---" that starts a line.
func splitAsHelm(text []byte, version int) (documents []source) {
	for line, more := 1, true; more && len(documents) <= maxDocuments; {
		var part []byte
		part, text, more = bytes.Cut(text, []byte("\n---"))
		body := bytes.TrimLeftFunc(part, unicode.IsSpace)
		if line == 1 {
			body = bytes.TrimLeftFunc(bytes.TrimPrefix(body, []byte("---")), unicode.IsSpace)
		}
		if len(body) > 0 {
			document := endAsHelm(body, version, !more)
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
	printedByHelm := bytes.HasPrefix(body, []byte("# Source: "))
	switch {
	case version == 3:
		return source{text: bytes.TrimSpace(body)}
	case printedByHelm && !last: // it is as Helm sends it
		return source{text: append(slices.Clip(body), '\n')}
	case printedByHelm: // and the command has added a line break
		return source{text: bytes.TrimSuffix(body, []byte("\n"))}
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
		if !isScalar(value) {
			return false
		}
	}
	return annotations.Has(wellknown.HelmHookAnnotation) && isScalar(metadata["name"])
}

func isScalar(value any) bool {
	_, isList := value.([]any)
	return !isList && object.AsMap(value) == nil
}
