package transcript

import (
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/object"
)

var (
	uidReference = regexp.MustCompile(`\$\(uid [\w.-]+/[^)\n]+\)`)
	anyUID       = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// UIDs translates between UIDs and a scenario's references to them, such as
// "$(uid ConfigMap/settings)". The zero value knows none.
type UIDs struct {
	// latest has the UID that each reference stands for now.
	latest map[string]string
	// references has the reference to each UID that was ever noted.
	references map[string]string
	used       map[string]bool
}

// Note takes in an object that a step has written.
func (u *UIDs) Note(obj object.Map) {
	if u.latest == nil {
		u.latest, u.references, u.used = map[string]string{}, map[string]string{}, map[string]bool{}
	}
	reference, uid := fmt.Sprintf("$(uid %s/%s)", obj.String("kind"), obj.String("metadata", "name")), obj.String("metadata", "uid")
	u.latest[reference], u.references[uid] = uid, reference
}

// Fill replaces the references in texts.
func (u *UIDs) Fill(texts ...*string) (err error) {
	for _, text := range texts {
		*text = uidReference.ReplaceAllStringFunc(*text, func(reference string) string {
			uid, known := u.latest[reference]
			if known {
				u.used[reference] = true
			} else if err == nil {
				err = fmt.Errorf("%.200q: no earlier step wrote an object of that kind and name", reference)
			}
			return uid
		})
	}
	return err
}

// Named returns the steps with each UID whose reference was used turned back into that, in keys and
// inside texts too. So they are the same on each run.
func (u *UIDs) Named(steps []map[string]any) []map[string]any {
	if len(u.used) == 0 {
		return steps
	}
	name := func(uid string) string {
		if reference := u.references[uid]; u.used[reference] {
			return reference
		}
		return uid
	}
	named := make([]map[string]any, len(steps))
	for i, step := range steps {
		named[i] = object.AsMap(mapTexts(step, func(text string) string { return anyUID.ReplaceAllStringFunc(text, name) }))
	}
	return named
}

// mapTexts returns a copy of value with each key and each string changed.
func mapTexts(value any, change func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, item := range value {
			out[change(key)] = mapTexts(item, change)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = mapTexts(item, change)
		}
		return out
	case string:
		return change(value)
	default:
		return value
	}
}

// PropagationPolicy gives a step's propagation as a request spells it, or nil for none.
func PropagationPolicy(name string) *metav1.DeletionPropagation {
	if name == "" {
		return nil
	}
	policy := metav1.DeletionPropagation(strings.ToUpper(name[:1]) + name[1:])
	return &policy
}
