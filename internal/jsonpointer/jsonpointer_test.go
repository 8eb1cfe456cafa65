package jsonpointer

import (
	"encoding/json"
	"testing"

	"github.com/kubeapply/kubeapply/internal/object"
)

func TestPointers(t *testing.T) {
	const whole = `{"a/b":{"~":1},"list":[{"x":1},2]}`
	for text, without := range map[string]string{
		"/a~1b/~0":  `{"a/b":{},"list":[{"x":1},2]}`,
		"/list/0/x": `{"a/b":{"~":1},"list":[{},2]}`,
		"/list/0":   `{"a/b":{"~":1},"list":[2]}`,
		"/list/2":   whole,
		"/list/x":   whole,
		"/list/1/x": whole,
		"/none/x":   whole,
	} {
		parsed, _ := object.ParseJSON([]byte(whole))
		pointer, err := Parse(text)
		if err != nil || pointer.String() != text {
			t.Fatalf("%s reads as %s, %v", text, pointer, err)
		}
		path, found := pointer.Path(nil, parsed)
		if back, _ := Of(nil, parsed, path); found && back.String() != text {
			t.Errorf("%s is the path %s, whose pointer is %s", text, path, back)
		}
		removed := pointer.Remove(object.AsMap(parsed))
		if got, _ := json.Marshal(parsed); string(got) != without || removed != found || found != (without != whole) {
			t.Errorf("%s: found %v, removed %v, left %s", text, found, removed, got)
		}
	}
	if _, err := Parse("spec/replicas"); err == nil {
		t.Error("a pointer without a slash was read")
	}
}
