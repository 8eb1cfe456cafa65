package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"

	"github.com/kubeapply/kubeapply/internal/object"
)

// maxOperations is the server's limit for one JSON patch.
const maxOperations = 10_000

// applyOperations applies a JSON patch. It rehearses it first, because the library neither says
// which operation failed, nor limits copying except through a global, nor survives every test.
func applyOperations(content map[string]any, data []byte) (map[string]any, *fault) {
	operations, err := jsonpatch.DecodePatch(data)
	if err != nil {
		return nil, faultf(http.StatusBadRequest, "", `a JSON patch must be a list of operations, as in [{"op": "remove", "path": "/spec/replicas"}]`)
	}
	if len(operations) > maxOperations {
		return nil, faultf(http.StatusRequestEntityTooLarge, "", "the JSON patch has %d operations, and the limit is %d", len(operations), maxOperations)
	}
	operations, failure := rehearse(content, operations)
	if failure != nil {
		return nil, failure
	}
	document, failure := encode(content)
	if failure != nil {
		return nil, failure
	}
	patched, err := operations.Apply(document[0])
	if err != nil {
		return nil, faultf(http.StatusUnprocessableEntity, "", "the JSON patch failed: %v; a test compares JSON text, so 1.0 is not 1 and < is \\u003c", err)
	}
	result, failure := parse(patched, "the patched object")
	if failure != nil {
		failure.code, failure.undecodable = http.StatusUnprocessableEntity, true
	}
	return result, failure
}

// rehearse plays the operations on a copy of content, and returns those left for the library.
func rehearse(content map[string]any, operations jsonpatch.Patch) (jsonpatch.Patch, *fault) {
	parsed := make([]operation, len(operations))
	for i, raw := range operations {
		var err error
		if parsed[i], err = parseOperation(raw); err != nil {
			return nil, faultf(http.StatusBadRequest, "", "JSON patch operation %d of %d: %v", i+1, len(operations), err)
		}
	}
	stage := rehearsal{root: object.CopyMap(content)}
	var remaining jsonpatch.Patch
	for i, op := range parsed {
		settled, err := stage.play(op)
		if err != nil {
			return nil, faultf(http.StatusUnprocessableEntity, "", "JSON patch operation %d of %d (%s) failed: %v", i+1, len(operations), op, err)
		}
		if !settled {
			remaining = append(remaining, operations[i])
		}
	}
	return remaining, nil
}

type operation struct {
	verb, path, from string
	value            any
	hasPath          bool
}

func (o operation) String() string { return fmt.Sprintf("%q at %q", o.verb, o.path) }

func parseOperation(raw jsonpatch.Operation) (op operation, err error) {
	op.hasPath = raw["path"] != nil
	for _, text := range []struct {
		name string
		into *string
	}{{"op", &op.verb}, {"path", &op.path}, {"from", &op.from}} {
		if value := raw[text.name]; value != nil && json.Unmarshal(*value, text.into) != nil {
			return op, fmt.Errorf("its %s must be a string", text.name)
		}
	}

	if value := raw["value"]; value != nil {
		op.value, err = object.ParseJSON(*value)
	}
	return op, err
}

type rehearsal struct {
	root   any
	copied int
}

// play carries out one operation. settled marks a test that passed and would panic the library.
func (r *rehearsal) play(op operation) (settled bool, err error) {
	switch {
	case !op.hasPath:
		return false, errors.New("it has no path")
	case op.verb == "test":
		return r.test(op)
	case op.verb == "add":
		return false, r.add(op.path, op.value)
	case op.verb == "remove":
		_, err = r.remove(op.path)
		return false, err
	case op.verb == "replace":
		return false, r.replace(op.path, op.value)
	case op.verb == "move":
		return false, r.transfer(op, r.remove)
	case op.verb == "copy":
		return false, r.transfer(op, r.duplicate)
	default:
		return false, errors.New("op must be add, remove, replace, move, copy or test")
	}
}

func (r *rehearsal) test(op operation) (settled bool, err error) {
	value := r.root
	if op.path != "" {
		if value, err = r.get(op.path); err != nil {
			return false, err
		}
	}
	if !object.Equal(value, op.value) {
		return false, errors.New("the object has another value there")
	}
	return hasNullItem(value), nil
}

func hasNullItem(value any) bool {
	for _, entry := range object.AsMap(value) {
		if hasNullItem(entry) {
			return true
		}
	}
	list, _ := value.([]any)
	return slices.ContainsFunc(list, func(item any) bool { return item == nil || hasNullItem(item) })
}

func (r *rehearsal) transfer(op operation, take func(pointer string) (any, error)) error {
	value, err := take(op.from)
	if err != nil {
		return fmt.Errorf("from %q: %w", op.from, err)
	}
	return r.add(op.path, value)
}

func (r *rehearsal) duplicate(pointer string) (any, error) {
	value, err := r.get(pointer)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	if r.copied += len(text); r.copied > MaxBytes {
		return nil, fmt.Errorf("the patch has copied %d bytes by now, and the limit is %d (3 MiB)", r.copied, MaxBytes)
	}
	return object.Copy(value), err
}

// get gives null for a key that a map lacks, as the library does.
func (r *rehearsal) get(pointer string) (any, error) {
	at, err := r.find(pointer)
	if err != nil {
		return nil, err
	}
	return at.get()
}

func (r *rehearsal) add(pointer string, value any) error {
	at, err := r.find(pointer)
	if err != nil {
		return err
	}
	list, isList := at.parent.([]any)
	if !isList {
		return at.set(value)
	}
	i := len(list)
	if at.key != "-" {
		if i, err = listIndex(at.key, len(list)+1); err != nil {
			return err
		}
	}
	return at.replaceParent(slices.Insert(list, i, value))
}

func (r *rehearsal) remove(pointer string) (any, error) {
	at, err := r.find(pointer)
	if err != nil {
		return nil, err
	}
	if list, isList := at.parent.([]any); isList {
		i, err := listIndex(at.key, len(list))
		if err != nil {
			return nil, err
		}
		value := list[i]
		return value, at.replaceParent(slices.Delete(list, i, i+1))
	}
	value, found := object.AsMap(at.parent)[at.key]
	if !found {
		return nil, errors.New("the object has no such field")
	}
	delete(object.AsMap(at.parent), at.key)
	return value, nil
}

func (r *rehearsal) replace(pointer string, value any) error {
	if pointer == "" {
		if r.root = value; isScalar(value) {
			return errors.New("only an object can replace the whole object")
		}
		return nil
	}
	at, err := r.find(pointer)
	if err != nil {
		return err
	}
	return at.set(value)
}

// place is a key or an index in a map or a list.
type place struct {
	parent        any
	key           string
	replaceParent func(any) error
}

func (r *rehearsal) find(pointer string) (place, error) {
	steps := strings.Split(pointer, "/")
	if len(steps) < 2 || len(steps) > object.MaxDepth {
		return place{}, fmt.Errorf("a path starts with / and has at most %d steps", object.MaxDepth)
	}
	at := place{r.root, unescape(steps[1]), func(root any) error { r.root = root; return nil }}
	for i, step := range steps[2:] {
		child, err := at.get()
		if err != nil || isScalar(child) {
			return place{}, fmt.Errorf("the object has no map or list at %q: add that first, and write a / in a key as ~1", strings.Join(steps[:i+2], "/"))
		}
		at = place{child, unescape(step), at.set}
	}
	return at, nil
}

func unescape(step string) string {
	return strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
}

func (p place) get() (any, error) {
	list, isList := p.parent.([]any)
	if !isList {
		return object.AsMap(p.parent)[p.key], nil
	}
	i, err := listIndex(p.key, len(list))
	if err != nil {
		return nil, err
	}
	return list[i], nil
}

func (p place) set(value any) error {
	list, isList := p.parent.([]any)
	if !isList {
		object.AsMap(p.parent)[p.key] = value
		return nil
	}
	i, err := listIndex(p.key, len(list))
	if err == nil {
		list[i] = value
	}
	return err
}

// listIndex reads an index below size. A negative one counts from the end.
func listIndex(key string, size int) (int, error) {
	i, err := strconv.Atoi(key)
	if err != nil || i >= size || i < -size {
		return 0, fmt.Errorf("the list has no index %q", key)
	}
	if i < 0 {
		i += size
	}
	return i, nil
}
