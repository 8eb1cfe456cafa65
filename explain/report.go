package explain

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Report is what an apply would do, and why. Its JSON form is stable: keys and values may be added,
// and none is renamed or changes its meaning. Prose is for people, and its wording may change.
type Report struct {
	// Objects are in the order in which the tool visits them.
	Objects []Object `json:"objects"`
	// Hooks are in the order in which they run. They are not among Objects, and count as no change.
	Hooks []Hook `json:"hooks,omitempty"`
	// Errors are the refusals that belong to none of Objects, such as a file that cannot be read or
	// a hook that is refused.
	Errors []string `json:"errors,omitempty"`
	// Warnings are what the tool and the server would say, and doubts about the inputs.
	Warnings []string `json:"warnings,omitempty"`
	// Unchecked is what may make the writes of this plan end otherwise than the report says. It is
	// sorted by name. A doubt about the inputs is in Warnings too, with the same text.
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	// Untried counts the findings for which a remedy may exist and was not tried, to bound the cost.
	Untried int `json:"untried,omitempty"`
}

// Changed reports whether any of Objects would change, if only in who owns its fields.
func (r *Report) Changed() bool {
	return r != nil && slices.ContainsFunc(r.Objects, func(o Object) bool { return o.Written })
}

// Refused reports whether the tool would fail. It may have changed other objects by then.
func (r *Report) Refused() bool {
	return r != nil && (len(r.Errors) > 0 || slices.ContainsFunc(r.Objects, func(o Object) bool { return o.Outcome == Refused }))
}

// Findings returns the findings of all objects that have one of the causes, or all if none is given.
func (r *Report) Findings(causes ...Cause) []Finding {
	if r == nil {
		return nil
	}
	var findings []Finding
	for _, o := range r.Objects {
		for _, f := range o.Findings {
			if len(causes) == 0 || slices.Contains(causes, f.Cause) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// Unchecked is something that decides a write, and that the plan could not run or see.
type Unchecked struct {
	// Name is short and stays the same from plan to plan, so that a gate can accept the item. It is
	// the name of a webhook configuration or a policy, or a word such as "empty-dump". Items with
	// different reasons may share a name.
	Name string `json:"name"`
	// Reason says what was not checked, and what may come of it.
	Reason string `json:"reason"`
	// Objects are those that it concerns. There are none if it concerns the whole plan.
	Objects []Ref `json:"objects,omitempty"`
	// Accepted is for the caller to set, on an item that its gate lets pass. The item is still shown.
	Accepted bool `json:"accepted,omitempty"`
}

// Ref names an object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String returns the name for a person, as in "Deployment default/web".
func (r Ref) String() string {
	return object.ID{GroupKind: schema.GroupKind{Kind: r.Kind}, Namespace: r.Namespace, Name: r.Name}.String()
}

// Outcome is what becomes of an object.
type Outcome string

// The outcomes.
const (
	// Created: the object did not exist.
	Created Outcome = "created"
	// Configured: the stored object changes.
	Configured Outcome = "configured"
	// Unchanged: it does not, whatever the tool prints.
	Unchanged Outcome = "unchanged"
	// Replaced: the object is deleted and made again.
	Replaced Outcome = "replaced"
	// Deleted: the object is pruned or uninstalled. Finalizers may still hold it.
	Deleted Outcome = "deleted"
	// Kept: the object left the release, and Helm does not delete it.
	Kept Outcome = "kept"
	// Refused: the tool or the server refuses the object.
	Refused Outcome = "refused"
)

// Object is the part of a [Report] that is about one object.
type Object struct {
	Ref     Ref     `json:"object"`
	Outcome Outcome `json:"outcome"`
	// Written is set if the stored object changes. That can be so for a refused one, whose
	// ownership a tool has already rewritten.
	Written bool `json:"written"`
	// Error says why the object is refused.
	Error string `json:"error,omitempty"`
	// Position is where the object's manifest starts.
	Position manifest.Position `json:"position,omitzero"`
	// Engine and Manager say how it is applied, and under which name.
	Engine  Engine `json:"engine,omitempty"`
	Manager string `json:"manager,omitempty"`
	// LastFrom is where the Last values of the findings come from.
	LastFrom Source `json:"lastFrom,omitempty"`
	// Notes tell what is true of the object and of no single field.
	Notes []string `json:"notes,omitempty"`
	// Findings are in the order of the object's fields. After those comes one for each object that
	// a deletion takes along, and one if the Pods of a workload would be refused.
	Findings []Finding `json:"findings,omitempty"`
	// Shared is set if a server-side apply leaves some of its fields with other managers too.
	Shared *Shared `json:"shared,omitempty"`
	// Patch is what a client-side apply sends.
	Patch json.RawMessage `json:"patch,omitempty"`
	// After is the object as it would be stored, without its resourceVersion. It is there for an
	// object that is written. What a server makes up (UIDs, times, addresses) is made up here too.
	After json.RawMessage `json:"after,omitempty"`
	// Before is the live object without its bookkeeping, for a diff. It is there for an object that is
	// written, and is no part of the JSON form. A masked value that changes reads "*** (before)".
	Before json.RawMessage `json:"-"`
}

// Hook is one run of an object that a tool creates for an event, such as Helm's Job before an upgrade.
// A hook that the server accepts is taken to succeed.
type Hook struct {
	Ref Ref `json:"object"`
	// Event is in the tool's words, as in "pre-upgrade".
	Event string `json:"event"`
	// Outcome is Replaced if the tool first deletes an object of the same name.
	Outcome Outcome `json:"outcome"`
	// Temporary is set if the tool deletes the hook once it has succeeded.
	Temporary bool `json:"temporary,omitempty"`
	// Position is where the hook's manifest starts.
	Position manifest.Position `json:"position,omitzero"`
}

// Finding says why one field changed, or why it did not.
//
// Its values are JSON. One that is nil stands for a field that is not there, which differs from
// null. A Secret's values read "***" unless [Options].ShowSecrets is set.
type Finding struct {
	// Object is the one that has the field, or one that its deletion takes along.
	Object Ref `json:"object"`
	// Path is spelled as in a conflict: .spec.containers[name="web"].image. It is "." for the whole object.
	Path  string `json:"path"`
	Cause Cause  `json:"cause"`
	// Surprising marks what a person should look at: a value that someone else set is lost, or the
	// manifest does not get its way.
	Surprising bool `json:"surprising,omitempty"`
	// Uncertain marks a declared value that overwrites the live one and may be a revert: no earlier
	// manifest is known.
	Uncertain bool `json:"uncertain,omitempty"`
	// Reason is the cause in words, for this field.
	Reason string `json:"reason"`

	// Before is the live value, and After the stored one when the apply is over.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Manifest is the value that is applied, and Last the one that was applied last time.
	Manifest json.RawMessage `json:"manifest,omitempty"`
	Last     json.RawMessage `json:"last,omitempty"`

	// Managers owned the field before the apply. Others are those of them that are not the applier.
	Managers []string `json:"managers"`
	Others   []string `json:"others,omitempty"`
	Rule     Rule     `json:"rule,omitempty"`
	// Within is the outermost parent that came or went together with the field, if one did.
	Within string `json:"within,omitempty"`
	// Position is the field's line in the manifest, or that of its nearest parent there.
	Position manifest.Position `json:"position,omitzero"`
	// Remedies have been replayed, and worked. The one to prefer comes first.
	Remedies []Remedy `json:"remedies,omitempty"`
}

// Remedy is a way around a finding, which was replayed on a fork of the cluster. In that replay
// the object was accepted, the field ended as After says, and no other field came out worse.
type Remedy struct {
	Action RemedyAction `json:"action"`
	// Summary says what to do.
	Summary string `json:"summary"`
	// Commands are run in a shell before the apply.
	Commands []string `json:"commands,omitempty"`
	// Fields are all the paths that were treated in the same replay, if there were several.
	// The findings of one replay share Commands and Fields, so treat both as read-only.
	Fields []string `json:"fields,omitempty"`
	// SameAs is set where one replay treated more than 50 fields, on the remedy of each but the
	// first. It is the first one's path. JSON has Commands and Fields only there.
	SameAs string `json:"sameAs,omitempty"`
	// After is the field's stored value at the end of the replay, and Managers its owners then.
	After    json.RawMessage `json:"after,omitempty"`
	Managers []string        `json:"managers"`
}

// MarshalJSON leaves out what SameAs refers to. Thousands of findings would each list all the others.
func (r Remedy) MarshalJSON() ([]byte, error) {
	type plain Remedy
	if r.SameAs != "" {
		r.Commands, r.Fields = nil, nil
	}
	return display.JSON(plain(r), "")
}

// RemedyAction is a kind of remedy.
type RemedyAction string

// The actions. Each ends with the apply.
const (
	// DropField deletes the field from the manifest.
	DropField RemedyAction = "drop-field"
	// HandOver first ends the applier's ownership of the field, and then deletes it from the manifest.
	HandOver RemedyAction = "hand-over"
	// MatchLive writes the live value into the manifest.
	MatchLive RemedyAction = "match-live"
	// KeepParent leaves the field's parent in the manifest, empty.
	KeepParent RemedyAction = "keep-parent"
	// UseServerSide applies server-side.
	UseServerSide RemedyAction = "server-side"
	// ApplyTwice applies the manifest one more time.
	ApplyTwice RemedyAction = "apply-twice"
	// Force takes the field from its owners.
	Force RemedyAction = "force"
	// SetNull gives the field the value null in the manifest.
	SetNull RemedyAction = "set-null"
	// PatchOut removes the field with a patch.
	PatchOut RemedyAction = "patch-out"
	// RemoveManager takes the entries of other managers out of managedFields; see [Shared].
	RemoveManager RemedyAction = "remove-manager"
	// UseApply applies the manifest, in place of kubectl create or kubectl replace.
	UseApply RemedyAction = "use-apply"
	// Rename gives the object another name, so that a new one is made beside the live one.
	Rename RemedyAction = "rename"
	// DeleteFirst deletes an object that is in the way, and that the tool would delete afterwards.
	DeleteFirst RemedyAction = "delete-first"
	// Recreate deletes the object, so that it is made again. It is offered only where nothing else works.
	Recreate RemedyAction = "recreate"
)
