package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// widest is how many characters are shown of a value that only gives context.
const widest = 72

const nothing = "(none)"

// isMasked reports whether a value may hide a Secret's.
func isMasked(value json.RawMessage) bool { return bytes.Contains(value, []byte(display.Masked)) }

// knownEqual is false for masked values, which all read the same.
func knownEqual(a, b json.RawMessage) bool { return bytes.Equal(a, b) && !isMasked(a) }

// short returns a value's JSON, cut to fit a line.
func short(value json.RawMessage) string {
	if value == nil {
		return nothing
	}
	return cut(string(value))
}

func cut(text string) string {
	if kept, more := clip(text, widest); more > 0 {
		return kept + "..."
	}
	return text
}

func isLong(value json.RawMessage) bool { return utf8.RuneCount(value) > widest }

// absent stands for a value that is not there, which differs from null.
type absent struct{}

// difference is one place where two values differ. It has both sides whole, or else a listing.
type difference struct {
	at, from, to string
	listing      []string
	// oneSided is set if the listing is of a value that comes or goes whole.
	oneSided bool
	// rewrapped is set if two texts differ only in their spaces and line breaks.
	rewrapped bool
}

// differences returns every place where two values differ. Values that are short or equal are one.
func differences(from, to json.RawMessage) []difference {
	if len(from)+len(to) > widest*3/4 {
		a, errA := parsed(from)
		b, errB := parsed(to)
		if errA != nil || errB != nil {
			return []difference{{from: string(from), to: string(to)}}
		}
		if found := diff(nil, "", a, b); found != nil {
			return found
		}
	}
	return []difference{{from: short(from), to: short(to)}}
}

func parsed(value json.RawMessage) (any, error) {
	if value == nil {
		return absent{}, nil
	}
	return object.ParseJSON(value)
}

func diff(found []difference, at string, a, b any) []difference {
	if object.Equal(a, b) {
		return found
	}
	switch a := a.(type) {
	case map[string]any:
		if b := object.AsMap(b); b != nil {
			return diffMaps(found, at, a, b)
		}
	case []any:
		if b, ok := b.([]any); ok {
			return diffLists(found, at, a, b)
		}
	}
	return append(found, leafDifference(at, a, b))
}

func leafDifference(at string, a, b any) difference {
	from, to := spell(a), spell(b)
	fits := func(spelled string) bool {
		return len(spelled) <= widest/2 || len(spelled) <= longLine && !strings.Contains(spelled, `\n`)
	}
	if fits(from) && fits(to) {
		return difference{at: at, from: from, to: to}
	}
	textA, isTextA := a.(string)
	textB, isTextB := b.(string)
	if isTextA && isTextB {
		return difference{at: at, listing: textListing(textA, textB), rewrapped: slices.Equal(strings.Fields(textA), strings.Fields(textB))}
	}
	return difference{
		at: at, listing: slices.Concat(wholeListing(goneMark, a), wholeListing(comeMark, b)),
		oneSided: a == absent{} || b == absent{},
	}
}

func diffMaps(found []difference, at string, a, b map[string]any) []difference {
	field := func(m map[string]any, key string) any {
		if value, present := m[key]; present {
			return value
		}
		return absent{}
	}
	both := maps.Clone(a)
	maps.Copy(both, b)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		found = diff(found, at+"."+key, field(a, key), field(b, key))
	}
	return found
}

// diffLists lines two lists up, and compares the items that face each other. An item that moves
// goes in one place and comes in another.
func diffLists(found []difference, at string, a, b []any) []difference {
	compare := func(index int, from, to any) {
		step := strconv.Itoa(index)
		if name := cmp.Or(object.AsMap(from).String("name"), object.AsMap(to).String("name")); name != "" {
			step = "name=" + strconv.Quote(name)
		}
		found = diff(found, at+"["+step+"]", from, to)
	}
	var i, j int
	facing := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			compare(j, a[i], b[j])
		}
	}
	for _, edit := range edits(identities(a), identities(b)) {
		facing(edit.Start)
		for i < edit.End || j < edit.ReplEnd {
			switch {
			case i < edit.End && j < edit.ReplEnd && alike(a[i], b[j]):
				facing(i + 1)
			case edit.End-i >= edit.ReplEnd-j:
				compare(i, a[i], absent{})
				i++
			default:
				compare(j, absent{}, b[j])
				j++
			}
		}
	}
	facing(len(a))
	return found
}

// identities tells items apart by their names, or else by all that they hold.
func identities(list []any) []string {
	all := make([]string, len(list))
	for i, item := range list {
		if name := object.AsMap(item).String("name"); name != "" {
			all[i] = "name " + name
		} else {
			all[i] = spell(item)
		}
	}
	return all
}

// alike reports whether one item reads as an edit of the other: of a map, half the fields are the same.
func alike(a, b any) bool {
	from, to := object.AsMap(a), object.AsMap(b)
	same := 0
	for key, value := range from {
		if object.Equal(value, to[key]) {
			same++
		}
	}
	return from.String("name") == to.String("name") && same >= max(len(from), len(to))/2
}

func spell(value any) string {
	if value == (absent{}) {
		return nothing
	}
	return string(display.Compact(value))
}
