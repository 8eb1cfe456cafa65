package rules

import (
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Check runs the validation that is the kind's own.
func (k *Kind) Check(w *Write) field.ErrorList {
	validate := k.Validate
	if w.Subresource == "status" {
		validate = k.ValidateStatus
	} else if w.Subresource != "" {
		validate = k.Subresources[w.Subresource].Validate
	}
	if validate == nil {
		return nil
	}
	errs := faultsOf(w, validate)
	if w.Old == nil || !slices.ContainsFunc(errs, isGrandfathered) {
		return errs
	}
	unchanged := *w
	unchanged.Unchecked = func(_, _ string) {}
	unchanged.Object, unchanged.Warn, unchanged.NotChecked = w.Old, func(string) {}, func(string) {}
	broken := map[string]bool{}
	for _, err := range faultsOf(&unchanged, validate) {
		broken[err.Origin] = isGrandfathered(err)
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool { return broken[err.Origin] })
}

func faultsOf(w *Write, validate func(*Write, node)) field.ErrorList {
	var errs field.ErrorList
	validate(w, node{value: map[string]any(w.Object), t: w.Kind.Root, errs: &errs})
	return errs
}

// grandfatheredRule starts the Origin of a fault that [node.grandfathered] found.
const grandfatheredRule = "grandfathered: "

func isGrandfathered(err *field.Error) bool { return strings.HasPrefix(err.Origin, grandfatheredRule) }

// grandfathered runs the check of a rule that is younger than objects in use. The server waives
// such a rule for an object that already breaks it.
func (n node) grandfathered(rule string, check func()) {
	before := len(*n.errs)
	check()
	for _, err := range (*n.errs)[before:] {
		err.Origin = grandfatheredRule + rule
	}
}

// passes runs a check and reports whether it found nothing.
func (n node) passes(check func(node)) bool {
	before := len(*n.errs)
	check(n)
	return len(*n.errs) == before
}

// node is a place in the object under validation, present or not, where faults can be reported.
type node struct {
	value any
	t     *schema.Type
	path  *field.Path
	errs  *field.ErrorList
}

// at descends through fields.
func (n node) at(names ...string) node {
	for _, name := range names {
		n.value, n.t, n.path = n.fields()[name], n.t.Child(name), n.path.Child(name)
	}
	return n
}

// key descends to a map's entry, which the server spells [key].
func (n node) key(key string) node {
	return node{n.fields()[key], n.t.Child(key), n.path.Key(key), n.errs}
}

// items returns a list's items.
func (n node) items() []node {
	list, _ := n.value.([]any)
	items := make([]node, len(list))
	for i, item := range list {
		items[i] = node{item, n.t.Item(), n.path.Index(i), n.errs}
	}
	return items
}

// spelled returns n under another path, for a field that the server reports by another name.
func (n node) spelled(path *field.Path) node {
	n.path = path
	return n
}

func (n node) fields() object.Map { return object.AsMap(n.value) }
func (n node) present() bool      { return n.value != nil }
func (n node) zero() bool         { return object.IsZero(n.value) }

// has, str and flag read a field without the cost of descending to it.
func (n node) has(name string) bool   { return n.fields()[name] != nil }
func (n node) str(name string) string { return n.fields().String(name) }
func (n node) flag(name string) bool  { return n.fields().Bool(name) }

// size is the length of a list.
func (n node) size() int {
	list, _ := n.value.([]any)
	return len(list)
}

func (n node) text() string {
	text, _ := n.value.(string)
	return text
}

func (n node) number() int64 {
	number, _ := n.value.(int64)
	return number
}

func (n node) equals(other any) bool { return semanticEqual(n.t, n.value, other) }

func (n node) add(errs ...*field.Error) { *n.errs = append(*n.errs, errs...) }

// shown is the value as an error quotes it: scalars only, since a subtree may be long or secret.
func (n node) shown() any {
	switch n.value.(type) {
	case nil, map[string]any, []any:
		return field.OmitValueType{}
	default:
		return n.value
	}
}

func (n node) required(why string)  { n.add(field.Required(n.path, why)) }
func (n node) forbidden(why string) { n.add(field.Forbidden(n.path, why)) }
func (n node) duplicate()           { n.add(field.Duplicate(n.path, n.shown())) }
func (n node) notFound()            { n.add(field.NotFound(n.path, n.shown())) }

func (n node) notFoundBecause(why string) {
	err := field.NotFound(n.path, n.shown())
	err.Detail = why
	n.add(err)
}

func (n node) invalid(format string, args ...any) {
	n.add(field.Invalid(n.path, n.shown(), fmt.Sprintf(format, args...)))
}

// need reports a missing or zero value, and returns whether there is one.
func (n node) need() bool {
	if n.zero() {
		n.required("")
	}
	return !n.zero()
}

// among reports a value that is present and none of the allowed ones.
func (n node) among(allowed ...string) {
	if n.present() && !slices.Contains(allowed, n.text()) {
		n.add(field.NotSupported(n.path, n.shown(), allowed))
	}
}

// satisfies reports each complaint that one of apimachinery's string checks has.
func (n node) satisfies(check func(string) []string) {
	for _, complaint := range check(n.text()) {
		n.invalid("%s", complaint)
	}
}

// notNegative reports a number below zero.
func (n node) notNegative() {
	if n.number() < 0 {
		n.invalid(apivalidation.IsNegativeErrorMsg)
	}
}

// immutable reports a value that differs from the stored one.
func (n node) immutable(old any) {
	if !n.equals(old) {
		n.invalid(isImmutable+"%s", n.whereChanged(old))
	}
}

// whereChanged names, for a message, the first field inside n that differs from old.
func (n node) whereChanged(old any) string {
	if inside := firstDifference(n.t, n.value, old); inside != "" {
		return fmt.Sprintf(" (%s%s changed)", n.path, inside)
	}
	return ""
}
