package explain

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
)

// owner is an entry of managedFields, and what it is to the applier.
type owner struct {
	manager string
	// byApply: its operation is Apply, so someone declared its fields.
	byApply bool
	// own: the applier wrote it, under whichever engine.
	own bool
	// applied: it is the applier's own Apply entry, which lists what that declared last time.
	applied bool
	// absorbed: the move to server-side apply folds it into the applier's entry.
	absorbed bool
}

// share is the part of a field, and of what is in it, that one owner has.
type share struct {
	*owner
	fields fieldset.Tree
	// inherited: the owner has an atomic parent of the field, and fields is nil.
	inherited bool
}

// sharesOf returns every owner's share of a whole object. An object whose managedFields cannot be
// read has none; the cluster warns of that.
func sharesOf(content map[string]any, m method) []share {
	entries, _ := fieldset.RawEntries(content)
	shares := make([]share, len(entries))
	for i, entry := range entries {
		var o owner
		if m.tool != nil && entry.Subresource == m.subresource {
			o = m.tool.ownerOf(entry, content, m)
		}
		o.manager, o.byApply = entry.Manager, entry.Operation == fieldset.Apply
		shares[i] = share{owner: &o, fields: entry.Fields}
	}
	return shares
}

// owners returns the shares of those who own the field, or anything in it.
func (f *field) owners() []share {
	if f.sharesKnown {
		return f.shares
	}
	f.sharesKnown = true
	for _, above := range f.parent.owners() {
		below := above.fields.Child(f.step)
		if f.is("data") && isSecret(f.parent) {
			if written := above.fields.Child(fieldset.Field("stringData")); written != nil {
				below = written.Union(below)
			}
		}
		switch {
		case below != nil:
			f.shares = append(f.shares, share{owner: above.owner, fields: below})
		case above.inherited || above.fields.Leaf() && f.parent.atomic():
			f.shares = append(f.shares, share{owner: above.owner, inherited: true})
		}
	}
	return f.shares
}

// atomic reports whether server-side apply owns the field whole.
func (f *field) atomic() bool {
	if holds[[]any](f) {
		return !fieldset.Associative(f.typ)
	}
	return !fieldset.Granular(f.typ)
}

func (f *field) ownedBy(is func(share) bool) bool { return slices.ContainsFunc(f.owners(), is) }

func byAnyone(share) bool                 { return true }
func byApplier(c share) bool              { return c.own }
func byOthers(c share) bool               { return !c.own }
func byAbsorbed(c share) bool             { return c.absorbed }
func byLastApply(c share) bool            { return c.applied && !c.inherited }
func byLastApplyOrItsParent(c share) bool { return c.applied }

// managers returns the sorted names of the owners that pass a test. It is never nil.
func (f *field) managers(is func(share) bool) []string {
	names := []string{}
	for _, c := range f.owners() {
		if is(c) {
			names = append(names, c.manager)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
