package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// widest is how many characters of a value are shown.
const widest = 72

// short returns a value's JSON, cut to fit a line.
func short(value json.RawMessage) string {
	if value == nil {
		return "(none)"
	}
	return cut(string(value))
}

func cut(text string) string {
	count := 0
	for at := range text {
		if count++; count > widest {
			return text[:at] + "..."
		}
	}
	return text
}

func isLong(value json.RawMessage) bool { return utf8.RuneCount(value) > widest }

// difference is one place where two long values differ.
type difference struct{ at, from, to string }

// differences finds where two values differ, if they are too long to show whole.
func differences(from, to json.RawMessage) []difference {
	if from == nil || to == nil || len(from)+len(to) <= widest*3/4 || from[0] == '"' && !isLong(from) && !isLong(to) {
		return nil
	}
	a, errA := object.ParseJSON(from)
	b, errB := object.ParseJSON(to)
	if errA != nil || errB != nil || object.TypeName(a) != object.TypeName(b) {
		return nil
	}
	return diff(nil, "", a, b)
}

func diff(found []difference, at string, a, b any) []difference {
	if object.Equal(a, b) {
		return found
	}
	switch a := a.(type) {
	case map[string]any:
		if b := object.AsMap(b); b != nil {
			both := maps.Clone(a)
			maps.Copy(both, b)
			for _, key := range slices.Sorted(maps.Keys(both)) {
				found = diff(found, at+"."+key, a[key], b[key])
			}
			return found
		}
	case []any:
		if b, ok := b.([]any); ok {
			return diffLists(found, at, a, b)
		}
	case string:
		if b, ok := b.(string); ok {
			return append(found, diffTexts(at, a, b))
		}
	}
	return append(found, difference{at, spell(a), spell(b)})
}

// diffLists sets aside the items that both lists have, wherever they stand, and pairs the rest.
func diffLists(found []difference, at string, a, b []any) []difference {
	onlyA, onlyB := unmatched(a, b), unmatched(b, a)
	if len(onlyA)+len(onlyB) == 0 {
		return append(found, difference{at + " order", spell(a), spell(b)})
	}
	for i := range max(len(onlyA), len(onlyB)) {
		var from, to any
		index := 0
		if i < len(onlyA) {
			index, from = onlyA[i], a[onlyA[i]]
		}
		if i < len(onlyB) {
			index, to = onlyB[i], b[onlyB[i]]
		}
		found = diff(found, at+"["+strconv.Itoa(index)+"]", from, to)
	}
	return found
}

func unmatched(list, other []any) (indices []int) {
	spare := map[string]int{}
	for _, item := range other {
		spare[string(display.Compact(item))]++
	}
	for i, item := range list {
		text := string(display.Compact(item))
		if spare[text]--; spare[text] < 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// diffTexts starts both texts a little before their first difference, if that is far in.
func diffTexts(at, a, b string) difference {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	start := strings.LastIndexByte(a[:same], '\n') + 1
	if start > 0 {
		at += " line " + strconv.Itoa(strings.Count(a[:start], "\n")+1)
	}
	lead := ""
	if same-start > widest*3/4 {
		start, lead = same-widest/3, "..."
		for !utf8.RuneStart(a[start]) {
			start--
		}
	}
	return difference{at, lead + spell(a[start:]), lead + spell(b[start:])}
}

func spell(value any) string {
	if value == nil {
		return short(nil)
	}
	return short(display.Compact(value))
}
