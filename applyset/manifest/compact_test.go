package manifest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCompactSharesEqualPartsAndChangesNoValue(t *testing.T) {
	var documents, list strings.Builder
	list.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for i := 0; list.Len() < longListBytes; i++ {
		item := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: a%d, labels: {n: x%d}}, data: {text: %s}}\n", i, i%3, strings.Repeat("x", 2000))
		documents.WriteString("---\n" + "# not JSON\n" + item)
		list.WriteString("- " + item)
	}
	for _, text := range []string{documents.String(), list.String()} {
		plain, compact := read(t, text, Options{}).Unstructured(), read(t, text, Options{Compact: true}).Unstructured()
		if diff := cmp.Diff(plain, compact); diff != "" {
			t.Fatalf("-plain +compact:\n%s", diff)
		}
		if reflect.ValueOf(compact[0].Object["data"]).Pointer() != reflect.ValueOf(compact[1].Object["data"]).Pointer() {
			t.Error("two objects have their own copies of equal data")
		}
	}
}
