package explain

import (
	"fmt"
	"slices"
	"strings"
)

// Cause says why a field changed, or why it did not.
type Cause string

// The causes. The first that fits a field is its cause.
const (
	// Conflict: the field is owned by another manager with another value, so the apply was refused.
	Conflict Cause = "conflict"
	// Refusal: the field is why the server refuses the object in any other way. It is immutable,
	// invalid or denied. The name Refused is that of the object's [Outcome]. On a workload that is
	// stored, it is the template of Pods that would be refused.
	Refusal Cause = "refused"
	// Forced: the field was taken from another manager by force.
	Forced Cause = "forced"
	// Reverted: the field is declared as it was last time; someone else changed it since, and the
	// apply changed it back. That holds for a part of a list or a text too.
	Reverted Cause = "reverted"
	// Declared: the field changed because the manifest asks for a new value.
	Declared Cause = "declared"
	// Reset: the field was dropped from the manifest, and its value changed to the default.
	Reset Cause = "reset"
	// Removed: the field was dropped from the manifest, and is gone.
	Removed Cause = "removed"
	// Collateral: the field was lost although this applier did not drop it. A list or a parent went
	// whole, two items share a merge key, or a migration took it over. A whole object is collateral
	// if it goes with its owner, definition or Namespace, or is pruned although others made it.
	Collateral Cause = "collateral"
	// Defaulted: the field changed because the server set it.
	Defaulted Cause = "defaulted"
	// LeftBehind: the field was dropped from the manifest, and is still there.
	LeftBehind Cause = "left-behind"
	// Normalized: the field is stored in another spelling than the manifest's, so it is sent again
	// on each apply.
	Normalized Cause = "normalized"
	// Ignored: the field is in the manifest, and the stored object does not have that value.
	Ignored Cause = "ignored"
)

// Causes returns every cause, in the order in which they are tried.
func Causes() []Cause {
	return []Cause{Conflict, Refusal, Forced, Reverted, Declared, Reset, Removed, Collateral, Defaulted, LeftBehind, Normalized, Ignored}
}

// ParseCause returns the cause of that name. The error lists the names.
func ParseCause(name string) (Cause, error) {
	if slices.Contains(Causes(), Cause(name)) {
		return Cause(name), nil
	}
	var names []string
	for _, cause := range Causes() {
		names = append(names, string(cause))
	}
	return "", fmt.Errorf("%q is not a cause; the causes are %s", name, strings.Join(names, ", "))
}

// Rule is the merge rule that decided a field's fate.
type Rule string

// The merge rules.
const (
	// ByField: each field of a map is merged by itself.
	ByField Rule = "by-field"
	// ByKey: the field is in a list whose items are matched by a key, or by value in a set.
	ByKey Rule = "by-key"
	// Atomic: the field is, or is in, a list or a map that is replaced whole.
	Atomic Rule = "atomic"
	// RetainKeys: the field is in a map that a patch clears of all that the manifest does not name.
	RetainKeys Rule = "retain-keys"
)

// Engine is the way in which a manifest is merged into a live object.
type Engine string

// The engines.
const (
	// StrategicMerge is the three-way patch of kubectl and Helm for a built-in kind.
	StrategicMerge Engine = "strategic-merge"
	// JSONMerge is kubectl's three-way patch for a custom resource. It replaces every list whole.
	JSONMerge Engine = "json-merge"
	// TwoWay is Helm's patch for a custom resource. It does not look at the live object.
	TwoWay Engine = "two-way"
	// ServerSide is server-side apply.
	ServerSide Engine = "server-side"
	// Replacement merges nothing: the manifest takes the live object's place, as with Argo CD's Replace=true.
	Replacement Engine = "replacement"
)

// Source is where the applier's last manifest of an object was found.
type Source string

// The sources. The zero value means that no earlier manifest is known.
const (
	// FromLastApplied is the annotation kubectl.kubernetes.io/last-applied-configuration.
	FromLastApplied Source = "last-applied"
	// FromRelease is Helm's last release.
	FromRelease Source = "release"
	// FromPrevious is [Options].Previous.
	FromPrevious Source = "previous"
)
