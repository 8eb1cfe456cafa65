package rules

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (n node) dnsLabel()      { n.satisfies(validation.IsDNS1123Label) }
func (n node) dnsSubdomain()  { n.satisfies(validation.IsDNS1123Subdomain) }
func (n node) qualifiedName() { n.satisfies(validation.IsQualifiedName) }

// ifSet checks a field, unless it is missing.
func (n node) ifSet(name string, check func(node)) {
	if n.has(name) {
		check(n.at(name))
	}
}

// each checks every item of a list field.
func (n node) each(name string, check func(node)) {
	if n.has(name) {
		for _, item := range n.at(name).items() {
			check(item)
		}
	}
}

// needValid reports a missing or zero value, and checks any other.
func (n node) needValid(check func(node)) {
	if n.need() {
		check(n)
	}
}

// needAll reports each of the fields that is missing or zero.
func (n node) needAll(names ...string) {
	for _, name := range names {
		n.at(name).need()
	}
}

// noneNegative reports each of the fields that is below zero.
func (n node) noneNegative(names ...string) {
	for _, name := range names {
		if n.fields().Int(name) < 0 {
			n.at(name).notNegative()
		}
	}
}

// forbidAll reports each of the fields that is there.
func (n node) forbidAll(why string, names ...string) {
	for _, name := range names {
		if n.has(name) {
			n.at(name).forbidden(why)
		}
	}
}

// oneOf reports a value that is none of the allowed ones, a missing one too.
func (n node) oneOf(allowed ...string) {
	n.value = n.text()
	n.among(allowed...)
}

// needOneOf reports a missing value as required, and any other as oneOf does.
func (n node) needOneOf(allowed ...string) {
	if n.zero() {
		n.required("set it to one of " + strings.Join(allowed, ", "))
		return
	}
	n.among(allowed...)
}

// between reports a number outside a range. A missing number counts as 0.
func (n node) between(lowest, highest int64) {
	if number := n.number(); number < lowest || number > highest {
		n.value = number
		n.invalid("has to be from %d to %d", lowest, highest)
	}
}

func (n node) positive() {
	if n.number() <= 0 {
		n.invalid("has to be at least 1")
	}
}

// port checks a port's number or, where it is a string, its name.
func (n node) port() {
	name, named := n.value.(string)
	if !named {
		n.between(1, math.MaxUint16)
	} else if _, err := strconv.Atoi(name); err == nil {
		n.invalid("a quoted port is taken as a name; remove the quotes to make it a number")
	} else {
		n.satisfies(validation.IsValidPortName)
	}
}

func (n node) ipAddress(w *Write) {
	n.grandfathered("ip", func() { n.add(validation.IsValidIPForLegacyField(n.path, n.text(), w.Kind.Minor >= 36, nil)...) })
}

// seenBefore reports whether key is among those seen, and adds it to them.
func seenBefore[K comparable](seen sets.Set[K], key K) bool {
	found := seen.Has(key)
	seen.Insert(key)
	return found
}

// repeats is [seenBefore] for n's text.
func (n node) repeats(seen sets.Set[string]) bool { return seenBefore(seen, n.text()) }

// unique reports a text that is among those seen as a duplicate, and adds it to them.
func (n node) unique(seen sets.Set[string]) {
	if n.repeats(seen) {
		n.duplicate()
	}
}

func (n node) atMostItems(limit int) {
	if n.size() > limit {
		n.add(field.TooMany(n.path, n.size(), limit))
	}
}

// tooLongAbove reports a size above the limit, for which the server gives the reason TooLong.
func (n node) tooLongAbove(size, limit int, unit string) {
	if size > limit {
		err := field.TooLong(n.path, "", limit)
		err.Detail = fmt.Sprintf("can have %d %s at most", limit, unit)
		n.add(err)
	}
}

func (n node) quantity() *resource.Quantity {
	quantity, _ := quantityOf(n.value)
	return &quantity
}

func (n node) notNegativeQuantity() {
	if n.quantity().Sign() < 0 {
		n.invalid(apivalidation.IsNegativeErrorMsg)
	}
}

// keys returns a map's keys in order, so that faults are always reported in one order.
func (n node) keys() []string {
	if len(n.fields()) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(n.fields()))
}

// holding returns n with another value, for a fault in a key or an item that is reported at n.
func (n node) holding(value any) node {
	n.value = value
	return n
}

func (n node) labels() {
	for _, key := range n.keys() {
		n.holding(key).qualifiedName()
		n.holding(n.fields()[key]).satisfies(validation.IsValidLabelValue)
	}
}

func (n node) annotations() {
	size := 0
	for _, key := range n.keys() {
		n.holding(strings.ToLower(key)).qualifiedName()
		size += len(key) + len(n.fields().String(key))
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		n.add(field.TooLong(n.path, "", apivalidation.TotalAnnotationSizeLimitB))
	}
}

// standardConditions checks a list of the Condition type that newer kinds share.
func (n node) standardConditions() {
	types := sets.New[string]()
	for _, condition := range n.items() {
		name := condition.at("type")
		name.qualifiedName()
		name.unique(types)
		condition.at("status").oneOf("False", "True", "Unknown")
		condition.noneNegative("observedGeneration")
		condition.needAll("lastTransitionTime", "reason")
	}
}

// withoutBacksteps reports a path that has a ".." in it.
func (n node) withoutBacksteps() {
	if slices.Contains(strings.Split(n.text(), "/"), "..") {
		n.invalid(`cannot have a ".." element`)
	}
}

// relativePath reports a path that could leave the directory it starts in.
func (n node) relativePath() {
	if strings.HasPrefix(n.text(), "/") {
		n.invalid("has to be relative; remove the leading slash")
	}
	n.withoutBacksteps()
}

// countOrPercent checks a number of pods, and returns it or the percentage.
func (n node) countOrPercent() int64 {
	text, isText := n.value.(string)
	if !isText {
		n.notNegative()
		return n.number()
	}
	if len(validation.IsValidPercent(text)) > 0 {
		n.invalid(`has to be a number without quotes or a percentage such as "25%%"`)
	} else {
		text = strings.TrimSuffix(text, "%")
	}
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}

// shareOfPods is countOrPercent for a value that cannot be above 100%.
func (n node) shareOfPods() int64 {
	amount := n.countOrPercent()
	if amount > 100 && strings.HasSuffix(n.text(), "%") {
		n.invalid("cannot be above 100%%")
	}
	return amount
}
