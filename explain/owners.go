package explain

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
)

// owner is an entry of managedFields, and what it is to the applier.
type owner struct {
	manager string
	// own: the applier wrote it, under whichever engine.
	own bool
	// applied: it is the applier's own Apply entry, which lists what that declared last time.
	applied bool
	// absorbed: the move to server-side apply folds it into the applier's entry.
	absorbed bool
}

// claim is what an owner has at and below a field.
type claim struct {
	*owner
	fields fieldset.Tree
	// inherited: the owner has an atomic parent of the field, and fields is nil.
	inherited bool
}

// claimsOn returns every owner's claim on a whole object. An object whose managedFields cannot be
// read has none; the cluster warns of that.
func claimsOn(content map[string]any, m method) []claim {
	entries, _ := fieldset.RawEntries(content)
	claims := make([]claim, len(entries))
	for i, entry := range entries {
		var o owner
		if m.tool != nil && entry.Subresource == m.subresource {
			o = m.tool.ownerOf(entry, content, m)
		}
		o.manager = entry.Manager
		claims[i] = claim{owner: &o, fields: entry.Fields}
	}
	return claims
}

// owners returns the claims on the field, or on anything below it.
func (f *field) owners() []claim {
	if f.resolved {
		return f.claims
	}
	f.resolved = true
	for _, above := range f.parent.owners() {
		below := above.fields.Child(f.step)
		if f.is("data") && isSecret(f.parent) {
			if written := above.fields.Child(fieldset.Field("stringData")); written != nil {
				below = written.Union(below)
			}
		}
		switch {
		case below != nil:
			f.claims = append(f.claims, claim{owner: above.owner, fields: below})
		case above.inherited || above.fields.Leaf() && f.parent.atomic():
			f.claims = append(f.claims, claim{owner: above.owner, inherited: true})
		}
	}
	return f.claims
}

// atomic reports whether server-side apply owns the field whole.
func (f *field) atomic() bool {
	if holds[[]any](f) {
		return !fieldset.Associative(f.typ)
	}
	return !fieldset.Granular(f.typ)
}

func (f *field) ownedBy(is func(claim) bool) bool { return slices.ContainsFunc(f.owners(), is) }

func byAnyone(claim) bool       { return true }
func byApplier(c claim) bool    { return c.own }
func byOthers(c claim) bool     { return !c.own }
func byAbsorbed(c claim) bool   { return c.absorbed }
func byLastApply(c claim) bool  { return c.applied && !c.inherited }
func byWholeApply(c claim) bool { return c.applied }

// managers returns the sorted names of the owners that pass a test. It is never nil.
func (f *field) managers(is func(claim) bool) []string {
	names := []string{}
	for _, c := range f.owners() {
		if is(c) {
			names = append(names, c.manager)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
