package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/openapi"
)

// Collect returns a context for the requests about one object. Their warnings are added to
// warnings, each once, as "file:line: object: text".
func Collect(ctx context.Context, position manifest.Position, obj *unstructured.Unstructured, warnings *[]string) context.Context {
	var seen map[string]bool
	return warning.WithHandler(ctx, func(text string) {
		if seen[text] {
			return
		}
		if seen == nil {
			seen = map[string]bool{}
		}
		seen[text] = true
		*warnings = append(*warnings, display.Text(describe(position, obj, text)))
	})
}

// maxWarnings keeps a generated manifest that repeats one mistake from burying all else.
const maxWarnings = 20

// PatchWarnings says what a client-side patch would silently get wrong about sent, now or on a
// later apply: list items that share a merge key, in sent or in live, and integers that it rounds.
// live may be nil. Neither can happen to a server-side apply.
func PatchWarnings(kind *openapi.Kind, source manifest.Object, sent, live *unstructured.Unstructured) []string {
	var liveContent map[string]any
	if live != nil {
		liveContent = live.Object
	}
	var found []pitfall
	if kind.Custom() {
		found = roundedIntegers(sent.Object)
	} else {
		found = sharedKeys(schema.Of(kind).Root, sent.Object, liveContent)
	}
	slices.SortFunc(found, func(a, b pitfall) int { return cmp.Compare(a.path, b.path) })
	var warnings []string
	for _, p := range found[:min(len(found), maxWarnings)] {
		warnings = append(warnings, display.Text(describe(source.Locate(p.path), sent, p.path+": "+p.problem)))
	}
	if more := len(found) - maxWarnings; more > 0 {
		warnings = append(warnings, display.Text(describe(source.Position, sent, fmt.Sprintf("%d more fields have the same problem", more))))
	}
	return warnings
}

// pitfall has a path from the value that was searched. Paths are built on the way back up, so a
// clean manifest costs none.
type pitfall struct{ path, problem string }

func below(step fieldset.Step, found []pitfall) []pitfall {
	for i := range found {
		found[i].path = step.String() + found[i].path
	}
	return found
}

// roundedIntegers finds what a JSON merge patch changes, as it is made with float64 numbers.
func roundedIntegers(value any) (found []pitfall) {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if inner := roundedIntegers(entry); inner != nil {
				found = append(found, below(fieldset.Field(key), inner)...)
			}
		}
	case []any:
		for i, item := range value {
			if inner := roundedIntegers(item); inner != nil {
				found = append(found, below(fieldset.Index(i), inner)...)
			}
		}
	case int64:
		const exact = 1 << 53
		if -exact <= value && value <= exact {
			return nil
		}
		if rounded := strconv.FormatFloat(float64(value), 'f', -1, 64); rounded != strconv.FormatInt(value, 10) {
			problem := fmt.Sprintf("a client-side patch rounds the integer %d to %s: use server-side apply, or make the field a string", value, rounded)
			return []pitfall{{problem: problem}}
		}
	}
	return found
}

func sharedKeys(t *schema.Type, sent, live map[string]any) (found []pitfall) {
	if t == nil {
		return nil
	}
	for key, value := range sent {
		field := t.Fields[key]
		if field == nil {
			continue
		}
		var inner []pitfall
		if list, isList := value.([]any); !isList {
			inner = sharedKeys(field.Type, object.AsMap(value), object.AsMap(live[key]))
		} else if field.PatchMergeKey != "" && strings.Contains(field.PatchStrategy, "merge") {
			liveList, _ := live[key].([]any)
			inner = sharedKeysInList(field, list, liveList)
		}
		if inner != nil {
			found = append(found, below(fieldset.Field(key), inner)...)
		}
	}
	return found
}

func sharedKeysInList(field *schema.Field, sent, live []any) (found []pitfall) {
	name := field.PatchMergeKey
	sentAt, liveAt := positionsByKey(sent, name), positionsByKey(live, name)
	for i, item := range sent {
		key := scalarAt(item, name)
		var liveItem map[string]any
		if at := liveAt[key]; len(at) > 0 {
			liveItem = object.AsMap(live[at[0]])
		}
		inner := sharedKeys(field.Type.Item(), object.AsMap(item), liveItem)
		if at := sentAt[key]; len(at) > 1 && at[1] == i {
			inner = append(inner, pitfall{problem: sharedKeyProblem(field, "the manifest", key)})
		} else if len(at) == 1 && len(liveAt[key]) > 1 {
			inner = append(inner, pitfall{problem: sharedKeyProblem(field, "the live object", key)})
		}
		if inner != nil {
			found = append(found, below(fieldset.Index(i), inner)...)
		}
	}
	return found
}

func sharedKeyProblem(field *schema.Field, where string, key any) string {
	fix := "remove one of them"
	if len(field.Type.Keys) > 1 {
		fix = "use server-side apply, which goes by " + strings.Join(field.Type.Keys, " and ")
	}
	return fmt.Sprintf("%s has two items with %s %#v, a duplicate merge key, so a client-side patch can change or delete the wrong one, or both: %s",
		where, field.PatchMergeKey, key, fix)
}

func positionsByKey(list []any, name string) map[any][]int {
	positions := make(map[any][]int, len(list))
	for i, item := range list {
		if key := scalarAt(item, name); key != nil {
			positions[key] = append(positions[key], i)
		}
	}
	return positions
}

func scalarAt(item any, name string) any {
	switch value := object.AsMap(item)[name].(type) {
	case string, int64:
		return value
	default:
		return nil
	}
}
