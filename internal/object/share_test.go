package object_test

import (
	"reflect"
	"testing"

	"github.com/kubeapply/kubeapply/internal/object"
)

func TestSharedTakesWhatIsTheSame(t *testing.T) {
	const (
		likeText  = `{"metadata": {"labels": {"a": "1"}}, "spec": {"same": {"a": [1]}, "list": [{"a": 1}, {"a": 2}], "gone": {"a": null}, "empty": {}}}`
		freshText = `{"metadata": {"labels": {"a": "1"}}, "spec": {"same": {"a": [1]}, "list": [{"a": 1}, {"a": 3}, 4], "gone": {"b": null}, "empty": []}}`
	)
	read := func(text string) object.Map {
		value, err := object.ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return object.AsMap(value)
	}
	oneMap := func(a, b object.Map) bool { return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() }
	fresh, like := read(freshText), read(likeText)
	got := object.Shared(fresh, like)

	if !reflect.DeepEqual(got, read(freshText)) {
		t.Errorf("got %v", got)
	}
	if !oneMap(got.Map("spec", "same"), like.Map("spec", "same")) || !oneMap(got.Maps("spec", "list")[0], like.Maps("spec", "list")[0]) {
		t.Error("equal parts are not shared")
	}
	if oneMap(fresh.Map("spec", "same"), like.Map("spec", "same")) {
		t.Error("an input was changed")
	}
	own := object.Shared(like, like)
	own["kind"], own.Map("metadata")["name"] = "a", "b"
	if !reflect.DeepEqual(like, read(likeText)) {
		t.Errorf("the root or the metadata is shared: %v", like)
	}
}

func TestSharedFollowsAManagerThatMoves(t *testing.T) {
	content := func(managers ...string) object.Map {
		var entries []any
		for _, name := range managers {
			entries = append(entries, map[string]any{"manager": name, "fieldsV1": map[string]any{"f:" + name: map[string]any{}}})
		}
		return object.Map{"metadata": map[string]any{"managedFields": entries}}
	}
	like := content("a", "b")
	got := object.Shared(content("b", "new", "a"), like)
	if !object.Equal(got, content("b", "new", "a")) || !object.Equal(like, content("a", "b")) {
		t.Fatalf("got %v, and like became %v", got, like)
	}
	like.Maps("metadata", "managedFields")[0]["mark"] = true
	if !got.Maps("metadata", "managedFields")[2].Has("mark") {
		t.Error("the entry that moved is not shared")
	}
}
