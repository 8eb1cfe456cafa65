package patch

import (
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
)

func TestJSONPatch(t *testing.T) {
	const live = `{a: {b: 1, "c/d": 2}, list: [1, 2], nulls: [null]}`
	cases := []struct {
		reason, patch string
		want, problem string
		code          int32
	}{
		{reason: "operations run in order, and ~1 is a slash",
			patch: `[{op: move, from: /a/c~1d, path: /list/0}, {op: remove, path: /list/-1}, {op: copy, from: /list, path: /a}, {op: remove, path: /nulls}]`,
			want:  `{a: [2, 1], list: [2, 1]}`},
		{reason: "the server panics on a test of [null]", patch: `[{op: test, path: /nulls, value: [null]}]`, code: 422, problem: "the server panics"},
		{reason: "and on a test against it", patch: `[{op: test, path: /nulls, value: [1]}]`, code: 422, problem: `1 of 1 ("test" at "/nulls")`},
		{reason: "and on replacing the root with nothing", patch: `[{op: replace, path: ""}]`, code: 422, problem: "give it a value"},
		{reason: "and on testing the root against nothing", patch: `[{op: test, path: ""}]`, code: 422, problem: `"test"`},
		{reason: "the error says which operation failed",
			patch: `[{op: test, path: /a/b, value: 1}, {op: add, path: /x/z, value: 1}]`, code: 422, problem: `2 of 2 ("add" at "/x/z") failed`},
		{reason: "an index must exist", patch: `[{op: replace, path: /list/2, value: 1}]`, code: 422, problem: `"replace" at "/list/2"`},
		{reason: "a patch is a list", patch: `{op: remove, path: /a}`, code: 400, problem: "list of operations"},
		{reason: "op is a string", patch: `[{op: 1, path: /a}]`, code: 400, problem: "are strings"},
		{reason: "the server takes 10,000 operations", patch: repeated(`{op: test, path: /a/b, value: 1}`, 10_000), want: live},
		{reason: "and no more", patch: repeated(`{op: test, path: /a/b, value: 1}`, 10_001), code: 413, problem: "limit is 10000"},
		{reason: "copies cannot double an object without end", patch: repeated(`{op: copy, from: /list, path: /list/-}`, 60), code: 422, problem: "3 MiB"},
		{reason: "a copy counts though the next one overwrites it",
			patch: `[{op: add, path: /big, value: ` + strings.Repeat("x", 1<<20) + `},` + repeated(`{op: copy, from: /big, path: /c}`, 3)[1:], code: 422, problem: "4 of 4"},
		{reason: "small copies of a large object are bounded too",
			patch: `[{op: add, path: /big, value: ` + strings.Repeat("x", 1<<20) + `},` + repeated(`{op: copy, from: /a/b, path: /c`+strings.Repeat("/c", 300)+`}`, 2)[1:], code: 413, problem: "256 MiB"},
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			got, err := Apply(kindOf(t, "pod"), contentOf(t, live), types.JSONPatchType, jsonOf(t, c.patch))
			if c.code == 0 {
				if err != nil || !object.Equal(got, contentOf(t, c.want)) {
					t.Fatalf("got %s, %v; want %s", marshal(got), err, c.want)
				}
				return
			}
			if status, _ := err.(apierrors.APIStatus); status == nil || status.Status().Code != c.code || !strings.Contains(err.Error(), c.problem) {
				t.Fatalf("got %v; want code %d and %q", err, c.code, c.problem)
			}
		})
	}
}

func repeated(operation string, count int) string {
	return "[" + strings.Repeat(operation+",", count-1) + operation + "]"
}

// A patch that is applied in runs must give what json-patch makes of it whole.
func TestRunsEqualTheWholePatch(t *testing.T) {
	kind, live := kindOf(t, "pod"), contentOf(t, `{a: {b: 1, c: null}, l: [1, {d: 2}, [3]], m: [null]}`)
	paths := []any{"", "/", "/a", "/a/b", "/a/c", "/a/c/x", "/x", "/x/y", "/l", "/l/0", "/l/1/d", "/l/2/0", "/l/-", "/l/-1", "/l/3", "/l/-4", "/m", "/m/0", "x/a"}
	accepted := 0
	for seed := range uint64(10 * rounds) {
		g := newGenerator(seed, 0)
		var operations []any
		for range 1 + g.IntN(3) {
			op := map[string]any{"op": g.pick("add", "remove", "replace", "move", "copy", "test"), "path": g.pick(paths...), "from": g.pick(paths...)}
			if g.IntN(8) > 0 {
				op["value"] = g.pick(1, g.junk())
			}
			operations = append(operations, op)
		}
		data := []byte(marshal(operations))
		got, err := Apply(kind, live, types.JSONPatchType, data)
		failOnPanic(t, err, operations)
		var patched []byte
		if !survives(func() (err error) {
			decoded, _ := jsonpatch.DecodePatch(data)
			patched, err = decoded.Apply([]byte(marshal(live)))
			return err
		}) || patched[0] != '{' {
			if err == nil && patched == nil && !strings.Contains(string(data), "copy") {
				t.Fatalf("%s: got %s, where json-patch fails", data, marshal(got))
			}
			continue
		}
		if accepted++; err != nil || !object.Equal(got, contentOf(t, string(patched))) {
			t.Fatalf("%s:\n got %s, %v\nwant %s", data, marshal(got), err, patched)
		}
	}
	if accepted < rounds {
		t.Errorf("json-patch accepted only %d patches", accepted)
	}
}
