package patch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"
	kjson "sigs.k8s.io/json"
)

const (
	// maxOperations is the server's limit for one JSON patch.
	maxOperations = 10_000
	// maxStepsInRun keeps moves from nesting the object deeper than json-patch's stack can go.
	maxStepsInRun = 10_000
	// maxReadBytes bounds json-patch's time: it reads a value once for each level above it.
	maxReadBytes = 256 << 20
)

var errPanics = errors.New("the server panics on it and drops the connection: give it a value, and test no list that holds null")

// operation is what this package needs to know of one. json-patch carries it out.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	From  string          `json:"from"`
	Value json.RawMessage `json:"value"`
}

type jsonPatch struct {
	raw        jsonpatch.Patch
	operations []operation
}

// applyOperations applies a JSON patch. json-patch limits copying only through a global, so it gets
// the operations in runs, with each copy measured and at the start of one.
func applyOperations(document, data []byte) ([]byte, *fault) {
	var p jsonPatch
	if json.Unmarshal(data, &p.raw) != nil || kjson.UnmarshalCaseSensitivePreserveInts(data, &p.operations) != nil {
		return nil, faultf(http.StatusBadRequest, "",
			`a JSON patch must be a list of operations whose op, path and from are strings, as in [{"op": "remove", "path": "/spec/replicas"}]`)
	}
	if len(p.raw) > maxOperations {
		return nil, faultf(http.StatusRequestEntityTooLarge, "", "the JSON patch has %d operations, and the limit is %d", len(p.raw), maxOperations)
	}
	if _, failure := parse(slices.Concat([]byte(`{"operations":`), data, []byte("}")), "the patch"); failure != nil {
		return nil, failure
	}
	copied, read := 0, 0
	for start := 0; start < len(p.raw); {
		end, cost := p.nextRun(start, len(document))
		if read += cost; read > maxReadBytes {
			return nil, tooMuchToRead()
		}
		if p.operations[start].Op == "copy" {
			if copied += sizeOfCopy(document, p.raw[start]); copied > MaxBytes {
				return nil, p.failed(start, fmt.Errorf("the patch has copied %d bytes by now, and the limit is %d (3 MiB)", copied, MaxBytes))
			}
		}
		var failure *fault
		if document, failure = p.applyRun(document, start, end); failure != nil {
			return nil, failure
		}
		start = end
	}
	return document, nil
}

func tooMuchToRead() *fault {
	return faultf(http.StatusRequestEntityTooLarge, "", "the patch is beyond a limit of ours, which the server lacks: "+
		"the object's size, times the patch's depth, times its number of copies, may be %d MiB", maxReadBytes>>20)
}

// nextRun returns where the run from start ends, and the most that it reads of a document of that size.
func (p jsonPatch) nextRun(start, size int) (end, cost int) {
	steps, deepest := 0, 0
	for end = start; end < len(p.raw) && steps < maxStepsInRun; end++ {
		op := p.operations[end]
		if op.Op == "copy" && end > start {
			break
		}
		depth := max(strings.Count(op.Path, "/"), strings.Count(op.From, "/"))
		steps, deepest, size = steps+depth, max(deepest, depth), size+len(op.Value)
	}
	return end, size * max(deepest, 1)
}

// applyRun halves a run that fails, since json-patch does not say at which operation it stopped.
func (p jsonPatch) applyRun(document []byte, start, end int) ([]byte, *fault) {
	patched, err := applySafely(p.raw[start:end], document)
	if err == nil {
		return patched, nil
	}
	if middle := (start + end) / 2; middle > start {
		document, failure := p.applyRun(document, start, middle)
		if failure == nil {
			_, failure = p.applyRun(document, middle, end)
		}
		if failure != nil {
			return nil, failure
		}
	}
	return nil, p.failed(end-1, err)
}

func applySafely(operations jsonpatch.Patch, document []byte) (patched []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errPanics
		}
	}()
	return operations.Apply(document)
}

// sizeOfCopy makes the copy at a known place, and measures it there. Where that fails, the size of
// the whole document is a bound.
func sizeOfCopy(document []byte, op jsonpatch.Operation) int {
	place := json.RawMessage(`"/copy"`)
	probed, err := applySafely(jsonpatch.Patch{{"op": op["op"], "from": op["from"], "path": &place}}, document)
	var fields map[string]json.RawMessage
	if err != nil || json.Unmarshal(probed, &fields) != nil {
		return len(document)
	}
	return len(fields["copy"])
}

func (p jsonPatch) failed(index int, err error) *fault {
	problem := fmt.Sprintf("%.500s", err)
	switch {
	case errors.Is(err, jsonpatch.ErrMissing):
		problem += "; add a map or a list before what goes in it, and write a / in a key as ~1"
	case errors.Is(err, jsonpatch.ErrTestFailed):
		problem = "the object has another value there"
		if bytes.ContainsAny(p.operations[index].Value, ".<>&") {
			problem += `, or another JSON text for it: 1.0 is not 1, and the server writes < as \u003c`
		}
	}
	op := p.operations[index]
	return faultf(http.StatusUnprocessableEntity, "", "JSON patch operation %d of %d (%.80q at %.400q) failed: %s",
		index+1, len(p.raw), op.Op, op.Path, problem)
}
