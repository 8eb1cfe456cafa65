package transcript

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	maxShownBytes = 300
	absent        = "nothing"
)

// Difference is one place where two transcripts disagree.
type Difference struct {
	// Step counts from 1. It is 0 where the number of steps differs.
	Step int
	// Part is the step's key, such as "written".
	Part string
	// Object is set where Part holds objects.
	Object string
	// Path leads to the value inside the object or the part.
	Path string
	// Want and Got are JSON cut to a readable length, or "nothing". A Secret's values are masked.
	Want, Got string
}

func (d Difference) String() string {
	where := strings.Join(strings.Fields(d.Part+" "+d.Object+" "+d.Path), " ")
	if d.Step > 0 {
		where = fmt.Sprintf("step %d: %s", d.Step, where)
	}
	return fmt.Sprintf("%s\n    want %s\n    got  %s", where, d.Want, d.Got)
}

// Compare returns the differences of every step, in order.
func Compare(want, got []map[string]any, given Given) []Difference {
	if len(want) != len(got) {
		return []Difference{{Part: "the number of steps", Want: fmt.Sprint(len(want)), Got: fmt.Sprint(len(got))}}
	}
	var comparer Comparer
	var found []Difference
	for i := range want {
		found = append(found, comparer.Next(want[i], got[i], given)...)
	}
	return found
}

// Comparer compares two transcripts as they grow. The zero value is at their start.
type Comparer struct {
	steps  int
	stored map[string]any
}

// Next compares the next step of each.
func (c *Comparer) Next(want, got map[string]any, given Given) []Difference {
	c.steps++
	a, b := compared(want, given), compared(got, given)
	for _, part := range unrecorded(want) {
		delete(a, part)
		delete(b, part)
	}
	c.excuseInvisibleWrites(a.Map("written"), b.Map("written"))
	if object.Equal(a, b) {
		return nil
	}
	var found []Difference
	wanted, gotten := side{map[string]any(a), maskSecrets(a), true}, side{map[string]any(b), maskSecrets(b), true}
	for _, part := range []string{"ok", "status", "errors", "output", "patches", "deleted"} {
		found = append(found, differences(Difference{Step: c.steps, Part: part}, wanted.key(part), gotten.key(part))...)
	}
	for _, part := range []string{"written", "returned"} {
		for _, name := range keysOfBoth(a.Map(part), b.Map(part)) {
			at := Difference{Step: c.steps, Part: part, Object: name}
			found = append(found, differences(at, wanted.key(part).key(name), gotten.key(part).key(name))...)
		}
	}
	return found
}

// unrecorded names the parts of a step that its recorder could not see.
func unrecorded(step object.Map) []string {
	parts := map[string][]string{
		"flux":   {"returned", "patches", "output"},
		"argocd": {"returned", "patches", "output", "errors"}, // it does not write through the recorder
	}[step.String("tool")]
	if step.String("status") == "" {
		parts = append(parts, "status")
	}
	return parts
}

// excuseInvisibleWrites lets got leave out a write that changed nothing but the resourceVersion.
func (c *Comparer) excuseInvisibleWrites(want, got object.Map) {
	if c.stored == nil {
		c.stored = map[string]any{}
	}
	for name, obj := range want {
		if !got.Has(name) && object.Equal(c.stored[name], obj) {
			got[name] = obj
		}
		c.stored[name] = obj
	}
}

// compared keeps what counts of a step, in an order that does not depend on the run.
func compared(step object.Map, given Given) object.Map {
	var deleted []string
	for _, reference := range step.Maps("deleted") {
		deleted = append(deleted, label(reference))
	}
	return object.Map{
		"ok":       step["ok"],
		"status":   step["status"],
		"errors":   object.List(Refusals(step)...),
		"output":   object.List(slices.Sorted(slices.Values(step.Strings("output")))...),
		"patches":  append([]any{}, step.List("patches")...),
		"deleted":  object.List(slices.Sorted(slices.Values(deleted))...),
		"written":  byIdentity(step.Maps("written"), given),
		"returned": byIdentity(step.Maps("returned"), given),
	}
}

func byIdentity(objects []object.Map, given Given) map[string]any {
	named := make(map[string]any, len(objects))
	for _, obj := range objects {
		named[label(obj)] = given.Normal(obj)
	}
	return named
}

// Refusals gives what counts of each of a step's errors, sorted and without repeats: the code,
// the reason, and each cause's reason and field. A field conflict's wording counts too, because
// tools parse it.
func Refusals(step object.Map) []string {
	var refusals []string
	for _, status := range step.Maps("errors") {
		var causes []string
		for _, cause := range status.Maps("details", "causes") {
			text := fmt.Sprintf("%s at <%s>", cause.String("reason"), cause.String("field"))
			if cause.String("reason") == "FieldManagerConflict" {
				text += ": " + cause.String("message")
			}
			causes = append(causes, text)
		}
		head := fmt.Sprintf("%d %s", status.Int("code"), status.String("reason"))
		refusals = append(refusals, strings.Join(append([]string{head}, sortedSet(causes)...), "; "))
	}
	return sortedSet(refusals)
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func keysOfBoth(a, b map[string]any) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

// side is a value in one transcript, with the form in which it may be shown.
type side struct {
	value, shown any
	present      bool
}

func (s side) key(key string) side {
	value, present := object.AsMap(s.value)[key]
	return side{value, object.AsMap(s.shown)[key], present}
}

func (s side) items() []side {
	values, _ := s.value.([]any)
	shown, _ := s.shown.([]any) // none, if the list is masked whole
	items := make([]side, len(shown))
	for i := range shown {
		items[i] = side{values[i], shown[i], true}
	}
	return items
}

func differences(at Difference, want, got side) []Difference {
	if want.present == got.present && object.Equal(want.value, got.value) {
		return nil
	}
	var found []Difference
	descend := func(step string, want, got side) {
		below := at
		below.Path += step
		found = append(found, differences(below, want, got)...)
	}
	if a, b := object.AsMap(want.shown), object.AsMap(got.shown); a != nil && b != nil {
		for _, key := range keysOfBoth(a, b) {
			descend("."+key, want.key(key), got.key(key))
		}
		return found
	}
	if a, b := want.items(), got.items(); len(a) > 0 && len(a) == len(b) {
		for i := range a {
			descend(itemLabel(i, a[i], b[i]), a[i], b[i])
		}
		return found
	}
	at.Want, at.Got = excerpts(want.text(), got.text())
	return []Difference{at}
}

// itemLabel names a list's item by its manager or its name, where both sides agree on one.
func itemLabel(index int, want, got side) string {
	for _, key := range []string{"manager", "name"} {
		if name := object.AsMap(want.shown).String(key); name != "" && name == object.AsMap(got.shown).String(key) {
			return fmt.Sprintf("[%s=%q]", key, name)
		}
	}
	return fmt.Sprintf("[%d]", index)
}

func (s side) text() string {
	if !s.present {
		return absent
	}
	return strings.TrimSpace(string(encode(s.shown, "")))
}

// excerpts cuts two long texts to the part where they begin to differ.
func excerpts(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := func(text string) string {
		if skip := same - maxShownBytes/3; skip > 0 && max(len(a), len(b)) > maxShownBytes {
			text = "..." + text[skip:]
		}
		if len(text) > maxShownBytes {
			text = text[:maxShownBytes] + "..."
		}
		return strings.ToValidUTF8(text, "")
	}
	return cut(a), cut(b)
}

// encode leaves <, > and & readable. Normal content always encodes.
func encode(content any, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(content)
	return out.Bytes()
}
