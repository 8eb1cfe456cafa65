package apiserver

import (
	"net/http/httptest"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"
)

// The fields of a Go type are read from its tags, which its generated encoder does not go by. Where
// the two disagreed, a sound body would be refused.
func TestEveryFieldThatAGoTypeSendsIsKnown(t *testing.T) {
	t.Parallel()
	scheme, err := goTypes()
	if err != nil {
		t.Fatal(err)
	}
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(func(raw *runtime.RawExtension, _ randfill.Continue) { raw.Raw = []byte("{}") })
	checked := 0
	for gvk, goType := range scheme.AllKnownTypes() {
		value := reflect.New(goType).Interface()
		message, encodes := value.(interface{ Marshal() ([]byte, error) })
		if !encodes {
			continue
		}
		if filler.MaxDepth(100); gvk.Group == "apiextensions.k8s.io" { // a schema branches at every level
			filler.MaxDepth(13)
		}
		filler.Fill(value)
		data, err := message.Marshal()
		if err != nil {
			t.Fatal(gvk, err)
		}
		r := &request{w: httptest.NewRecorder()}
		if err := r.checkFields(data, goType, []string{gvk.Kind}); err != nil || len(r.w.Header()) > 0 {
			t.Errorf("%s: %v %q", gvk.GroupVersion(), err, r.w.Header())
		}
		checked++
	}
	if checked < 100 {
		t.Errorf("only %d types were checked", checked)
	}
}
