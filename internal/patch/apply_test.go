package patch

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const web = `.spec.containers[name="web"]`

func TestStrategicRefusalsNameTheField(t *testing.T) {
	live := container(`env: [{name: A, value: hunter2}, {name: B}], ports: [], envFrom: [{prefix: a}]`)
	cases := []struct {
		reason, patch, path string
		code                int32
	}{
		{"strategicpatch panics on null as a first item", container(`ports: [null]`), web + ".ports[0]", 500},
		{"and on a merge key that is a map", container(`env: [{name: {}}]`), web + ".env[0].name", 500},
		{"or a list", container(`env: [{name: []}]`), web + ".env[0].name", 500},
		{"and on a map in $retainKeys", container(`$retainKeys: [{}]`), web, 500},
		{"and on an order for maps that have no merge key", container(`$setElementOrder/envFrom: [{prefix: a}]`), web + ".envFrom", 500},
		{"and on what a map in place of a list of deletions holds", `{$deleteFromPrimitiveList/spec: {containers: [null]}}`, ".$deleteFromPrimitiveList/spec", 500},
		{"an item needs its merge key", container(`env: [{value: hunter2}]`), web + ".env[0]", 500},
		{"a directive is delete or replace", container(`env: [{name: A, value: hunter2, $patch: remove}]`), web + ".env[0]", 500},
		{"$retainKeys must name what the patch sets", container(`$retainKeys: [name], image: x`), web + ".image", 400},
		{"the items must follow the order", container(`$setElementOrder/env: [{name: B}, {name: A}], env: [{name: A, value: hunter2}, {name: B}]`), web + ".env", 500},
		{"no list merges lists", container(`ports: [[1]]`), web + ".ports[0]", 422},
		{"strategicpatch's quadratic merge is bounded", container(`env: ` + repeated(`{name: A}`, maxSlowListItems+1)), web + ".env", 500},
		{"a patch is an object", `[1]`, "", 400},
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			content := contentOf(t, live)
			_, err := Apply(kindOf(t, "pod"), content, types.StrategicMergePatchType, jsonOf(t, c.patch))
			failOnPanic(t, err)
			var status *apierrors.StatusError
			var field *object.FieldError
			if !errors.As(err, &status) || !errors.As(err, &field) || status.ErrStatus.Code != c.code || field.Path != c.path {
				t.Fatalf("got %v; want code %d at %s", err, c.code, c.path)
			}
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes a value: %v", err)
			}
			if !object.Equal(content, contentOf(t, live)) {
				t.Error("the object was changed")
			}
		})
	}
}

func TestApplyRefusesTheRequest(t *testing.T) {
	pod := kindOf(t, "pod")
	cases := []struct {
		reason    string
		kind      *schema.Kind
		patchType types.PatchType
		data      string
		is        func(error) bool
	}{
		{"a custom resource has no patch strategies", &schema.Kind{Custom: &schema.Custom{}}, types.StrategicMergePatchType, "{}", apierrors.IsUnsupportedMediaType},
		{"an apply is not this package's", pod, types.ApplyPatchType, "{}", apierrors.IsUnsupportedMediaType},
		{"a request has at most 3 MiB", pod, types.MergePatchType, strings.Repeat(" ", MaxBytes) + "{}", apierrors.IsRequestEntityTooLargeError},
		{"a merge patch is an object", pod, types.MergePatchType, "null", apierrors.IsBadRequest},
		{"nesting is bounded", pod, types.MergePatchType, strings.Repeat(`{"a":`, 2000) + "1" + strings.Repeat("}", 2000), apierrors.IsBadRequest},
	}
	for _, c := range cases {
		if _, err := Apply(c.kind, map[string]any{}, c.patchType, []byte(c.data)); !c.is(err) {
			t.Errorf("%s: got %v", c.reason, err)
		}
	}
}

func TestDiffSaysWhenTheFaultIsNotInTheManifest(t *testing.T) {
	in := Inputs{Live: contentOf(t, container(`env: [{}]`)), Desired: contentOf(t, container(`env: [{name: A}]`))}
	if _, err := Strategic(kindOf(t, "pod"), in, true); err == nil || !strings.Contains(err.Error(), "in the live object") {
		t.Errorf("got %v", err)
	}
}

func TestDiffRefusalsNameTheField(t *testing.T) {
	cases := []struct {
		reason                  string
		original, live, desired string
		overwrite               bool
		path                    string
	}{
		{"strategicpatch panics on a first item that is null", `env: [null]`, `image: a`, `env: [{name: A}]`, true, web + ".env[0]"},
		{"and on a merge key that is a map", `image: a`, `env: [{name: {}}]`, `env: [{name: {}, value: hunter2}]`, true, web + ".env[0].name"},
		{"and on args: [null] with overwrite off", `args: [a]`, `args: [b]`, `args: [null]`, false, web + ".args"},
		{"and on a repeated argument with overwrite off", `args: [c]`, `args: [a, a]`, `args: [a, b]`, false, web + ".args"},
		{"an item needs its merge key", `image: a`, `env: [{name: A}]`, `env: [{value: hunter2}]`, true, web + ".env[0]"},
		{"an unknown map cannot be compared", `extra: {a: 1}`, `image: a`, `extra: {a: hunter2}`, true, web + ".extra"},
		{"overwrite off keeps another's change", `env: [{name: A, value: a}]`, `env: [{name: A, value: hunter2}]`, `env: [{name: A, value: a}]`, false, web + `.env[name="A"].value`},
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			in := Inputs{contentOf(t, container(c.original)), contentOf(t, container(c.live)), contentOf(t, container(c.desired))}
			_, err := Strategic(kindOf(t, "pod"), in, c.overwrite)
			failOnPanic(t, err)
			if field := (*object.FieldError)(nil); !errors.As(err, &field) || field.Path != c.path || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("got %v; want an error at %s that quotes no value", err, c.path)
			}
		})
	}
}
