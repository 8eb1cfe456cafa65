package manifest

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/kubeapply/kubeapply/internal/yamlalias"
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

	// What aliases may add to all the files of one call.
	maxAliasValues = 1_000_000
	maxAliasBytes  = 64 << 20

	// A map takes some 350 bytes of memory however little it holds, so a file of tiny maps would take
	// 80 times its size. Past freeMaps, the files of one call need minBytesPerMap of text for each map.
	// freeMaps is more than the largest request can hold.
	freeMaps       = 500_000
	minBytesPerMap = 20

	maxWarnings = 1000
)

// spent is what the documents of one call have used of the limits that they share.
type spent struct {
	aliasValues, aliasBytes int
	maps, textBytes         int
}

// add holds a document to the limits, before any of its content is built.
func (total *spent) add(root *yaml.Node, s source) *Error {
	total.textBytes += len(s.text)
	nodes, aliasedNodes := 1, 0
	line, err := yamlalias.Expand(root, func(node *yaml.Node, aliased bool) error {
		if nodes++; aliased {
			aliasedNodes++
			total.aliasValues++
			total.aliasBytes += len(node.Value)
		} else {
			total.maps += countMaps(node)
		}
		switch {
		case total.maps > freeMaps && total.maps > total.textBytes/minBytesPerMap:
			return fmt.Errorf("the input is past the limit of %d maps that average under %d bytes of text, which would take too much memory; read less of it at once", freeMaps, minBytesPerMap)
		case aliased && (total.aliasValues > maxAliasValues || total.aliasBytes > maxAliasBytes):
			return fmt.Errorf("aliases expand past the limit of %d values or %d MiB; write the values out, or read fewer files at once", maxAliasValues, maxAliasBytes>>20)
		case aliasesDominate(nodes, aliasedNodes):
			return errors.New("aliases expand past kubectl's limit on their share of a document, which is 99% at most; write the values out")
		}
		return nil
	})
	if err == nil {
		return nil
	}
	refusal := errorAt(s.line+line-1, "%v", err)
	refusal.limit = !errors.Is(err, yamlalias.ErrCycle)
	return refusal
}

// countMaps counts the maps among node's children. An empty map under a key does not count: it is
// cheap, and managedFields is full of them.
func countMaps(node *yaml.Node) (maps int) {
	for _, child := range node.Content {
		if child.Kind == yaml.MappingNode && (len(child.Content) > 0 || node.Kind == yaml.SequenceNode) {
			maps++
		}
	}
	return maps
}

// aliasesDominate is the rule by which kubectl refuses "excessive aliasing". The share that may
// come from aliases falls from 99% of 400,000 nodes to 10% of 4,000,000.
func aliasesDominate(nodes, aliased int) bool {
	if aliased <= 100 || nodes <= 1000 {
		return false
	}
	progress := min(max(float64(nodes-400_000)/3_600_000, 0), 1)
	return float64(aliased)/float64(nodes) > 0.99-0.89*progress
}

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
	return limitError(line, "%v", yamlalias.ErrTooDeep)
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
