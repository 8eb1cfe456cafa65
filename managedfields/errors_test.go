package managedfields_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
)

func TestUnsetIsNoTypo(t *testing.T) {
	kind, obj := setUp(t)
	for _, test := range []struct {
		path, want string
		unset      bool
	}{
		{"spec.size", "is not set", true},
		{"spec.routes[port=81].weight", "as far as .spec.routes", true},
		{"metadata.annotations.example.com/a", "is not set", true},
		{"spec.sise", `did you mean "size"`, false},
		{"spec.routes[port=81].wieght", `did you mean "weight"`, false},
		{"spec.free.a.b", "ambiguous", false},
	} {
		_, err := managedfields.Owners(kind, obj, test.path)
		var fault *openapi.FieldError
		if !errors.As(err, &fault) || errors.Is(err, managedfields.ErrUnset) != test.unset || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v", test.path, err)
		}
	}
}

func TestExtractFromATypedClient(t *testing.T) {
	kind, obj := setUp(t)
	options := managedfields.ExtractOptions{Manager: "a"}
	want, _ := managedfields.Extract(kind, obj, options)
	obj.SetKind("")
	delete(obj.Object, "apiVersion")
	if got, err := managedfields.Extract(kind, obj, options); err != nil || !cmp.Equal(want, got) {
		t.Errorf("without a TypeMeta: %v\n%s", err, cmp.Diff(want, got))
	}
	obj.SetManagedFields(nil)
	if got, err := managedfields.Extract(kind, obj, options); !errors.Is(err, managedfields.ErrUntracked) {
		t.Errorf("without managedFields: got %v and %v", got, err)
	}
}
