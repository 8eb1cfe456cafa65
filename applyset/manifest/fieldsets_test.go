package manifest

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/internal/object"
)

const managed = `metadata:
  managedFields:
  - fieldsV1:
      f:data:
        .: {}
        k:{"name":"a"}: {}
    manager: one
  - manager: two
    fieldsV1:
      f:spec: {}
spec: {a: b}
`

// checkFieldSets reports whether the blocks of text were parsed apart from it.
func checkFieldSets(t *testing.T, sets *fieldSets, text []byte) bool {
	s := source{text: withLineFeeds(text), line: 1}
	apart := sets.parseDocument(s)
	if apart == nil {
		return false
	}
	whole, unread, err := parseYAML(s)
	if err != nil || unread != nil {
		t.Fatalf("%q is read in parts, but not whole: %v %v", text, err, unread)
	}
	got, gotErr := new(builder).build(apart, s)
	want, wantErr := new(builder).build(whole, s)
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotErr, wantErr) {
		t.Fatalf("%q\ngot  %+v, %v\nwant %+v, %v", text, got, gotErr, want, wantErr)
	}
	return true
}

func TestFieldSetsParsedOnceGiveTheSameResult(t *testing.T) {
	var sets fieldSets
	indented := strings.ReplaceAll("\n"+managed, "\n", "\n  ")
	for _, text := range []string{"note: |" + indented, "note: '" + indented + "'", "a: {\n  fieldsV1:\n    b: c\n}"} {
		if checkFieldSets(t, &sets, []byte(text)) {
			t.Errorf("a block was taken out of %q", text)
		}
	}
	g, apart := generator{rand.New(rand.NewPCG(3, 4))}, 0
	for range 5 * *rounds {
		text := []byte(managed)
		for range g.IntN(3) {
			at := g.IntN(len(text))
			text = slices.Replace(text, at, at+g.IntN(2), []byte(g.piece())...)
		}
		if checkFieldSets(t, &sets, text) && !bytes.Equal(text, []byte(managed)) {
			apart++
		}
	}
	if apart < *rounds/2 {
		t.Errorf("only %d damaged documents were parsed in parts", apart)
	}
}

func TestObjectsShareNoFieldSet(t *testing.T) {
	set := read(t, dumpOf(2), Options{})
	owned := func(i int) object.Map {
		return object.Map(set.Objects[i].Object).Maps("metadata", "managedFields")[0].Map(fieldSetKey, "f:containers")
	}
	if clear(owned(0)); len(owned(1)) == 0 {
		t.Error("a change to one object shows in another")
	}
}

func FuzzFieldSets(f *testing.F) {
	f.Add([]byte(managed))
	f.Fuzz(func(t *testing.T, text []byte) { checkFieldSets(t, new(fieldSets), text) })
}
