package fieldmanager

import (
	"errors"
	"fmt"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/merge"
	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
	"sigs.k8s.io/structured-merge-diff/v4/typed"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// run is one call of SMD: it takes objects and entries there and back.
type run struct {
	Manager
	version fieldpath.APIVersion
	live    map[string]any
	entries []fieldset.Entry
	// unowned lists the fields that this request cannot own.
	unowned [][]string
	// applier is the index of the writer's entry in an apply, or -1.
	applier int
	// shown is the view, or nil where SMD sees whole objects. sorts says to show it [sorted].
	shown *view
	sorts bool
	// dropsNothing keeps the applier's entry from SMD.
	dropsNothing bool
	// given holds the set that each entry went to SMD with, or nil.
	given []*fieldpath.Set
	// kinds tells which version each object that SMD holds is at.
	kinds map[*smd.Schema]*schema.Kind
	// convertError is kept here because SMD flattens errors to text.
	convertError error
}

func (m Manager) newRun(live operand, entries []fieldset.Entry) *run {
	return &run{
		Manager: m, version: fieldpath.APIVersion(m.apiVersion()), live: live.content,
		entries: distinct(entries), unowned: resetsOf(m.Kind, m.Subresource).unowned,
		applier: -1, kinds: map[*smd.Schema]*schema.Kind{},
	}
}

// viewable reports whether a view will do. SMD needs whole objects where items share a key,
// and for an entry that is at another version, corrupt, edited, or from before a change of the schema.
func (r *run) viewable(live, next operand, applierFits bool) bool {
	for i, entry := range r.entries {
		if entry.APIVersion != string(r.version) {
			return false
		}
		if (i != r.applier || !applierFits) && !entry.Fields.Fits(r.Kind.Root) {
			return false
		}
	}
	return !r.whole && !live.Duplicates && !next.Duplicates
}

func (r *run) show(shown *view, live, next operand) {
	r.shown, r.sorts = shown, max(live.Widest, next.Widest) >= wide
}

// distinct keeps the last of the entries that share an identity, as the server does.
func distinct(entries []fieldset.Entry) []fieldset.Entry {
	index := make(map[fieldset.Identity]int, len(entries))
	out := make([]fieldset.Entry, 0, len(entries))
	for _, entry := range entries {
		if i, seen := index[entry.Identity()]; seen {
			out[i] = entry
			continue
		}
		index[entry.Identity()] = len(out)
		out = append(out, entry)
	}
	return out
}

func (r *run) name(index int) string {
	if index == r.applier {
		return writerName
	}
	return strconv.Itoa(index)
}

// sets decodes the entries for SMD, but for those at a version that is gone.
func (r *run) sets() (fieldpath.ManagedFields, error) {
	sets := fieldpath.ManagedFields{}
	r.given = make([]*fieldpath.Set, len(r.entries))
	for i, entry := range r.entries {
		if i == r.applier && r.dropsNothing {
			continue
		}
		_, kind, err := r.convert(r.live, r.Kind, entry.APIVersion)
		if errors.Is(err, ErrVersionGone) {
			continue
		} else if err != nil {
			return nil, err
		}
		if r.shown != nil {
			if entry.Fields = r.shown.within(entry.Fields); entry.Fields == nil {
				continue
			}
		}
		if r.given[i], err = entry.Fields.Set(kind.Root); err != nil {
			return nil, fmt.Errorf("live object: %w", fieldset.Corrupt(r.live, i, "fieldsV1", err.Error()))
		}
		sets[r.name(i)] = fieldpath.NewVersionedSet(r.given[i], fieldpath.APIVersion(entry.APIVersion), entry.Operation == fieldset.Apply)
	}
	return sets, nil
}

// survivors returns the entries, the applier's aside, that still own something.
func (r *run) survivors(sets fieldpath.ManagedFields) []fieldset.Entry {
	entries := make([]fieldset.Entry, 0, len(r.entries)+1)
	for i, entry := range r.entries {
		if i == r.applier {
			continue
		}
		left := fieldpath.NewSet()
		if set, kept := sets[r.name(i)]; kept {
			left = set.Set()
		}
		if given := r.given[i]; r.shown == nil {
			entry.Fields = fieldset.FromSet(left)
		} else if given != nil && given != left {
			entry.Fields = entry.Fields.Difference(fieldset.FromSet(given.Difference(left)))
		}
		if len(entry.Fields) > 0 {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (r *run) typed(kind *schema.Kind, content map[string]any) *typed.TypedValue {
	shown := value.NewValueInterface(content)
	if r.sorts {
		shown = sorted(kind.Root, content)
	}
	wrapped := fieldset.Typed(kind, shown)
	r.kinds[wrapped.Schema()] = kind
	return wrapped
}

// differing returns the live object and next for SMD to compare, less what is the same.
func (r *run) differing(live, next operand) (before, after *typed.TypedValue) {
	if !r.viewable(live, next, false) {
		return r.typed(r.Kind, live.content), r.typed(r.Kind, next.content)
	}
	r.show(viewer{}.root(sides{t: r.Kind.Root, live: live.content, next: next.content}), live, next)
	return r.typed(r.Kind, object.AsMap(r.shown.live)), r.typed(r.Kind, object.AsMap(r.shown.next))
}

func (r *run) updater() *merge.Updater {
	builder := merge.UpdaterBuilder{Converter: converter{r}, ReturnInputOnNoop: true}
	if len(r.unowned) == 0 {
		return builder.BuildUpdater()
	}
	reset := fieldpath.NewSet()
	for _, names := range r.unowned {
		path := make(fieldpath.Path, len(names))
		for i := range names {
			path[i].FieldName = &names[i]
		}
		reset.Insert(path)
	}
	filter := fieldpath.NewExcludeSetFilter(reset)
	builder.IgnoreFilter = map[fieldpath.APIVersion]fieldpath.Filter{r.version: filter}
	// The server knows a custom resource's reset fields only at the version of the request.
	if r.Kind.Custom == nil {
		for _, entry := range r.entries {
			builder.IgnoreFilter[fieldpath.APIVersion(entry.APIVersion)] = filter
		}
	}
	return builder.BuildUpdater()
}

// failure explains an error of SMD's. Both objects fit the schema, so but for a conversion
// the one cause left is that pruning took the keys of an item that stays.
func (r *run) failure() error {
	if r.convertError != nil {
		return r.convertError
	}
	return &object.FieldError{
		Object: object.Name(r.live), Path: ".metadata.managedFields",
		Problem: "a manager owns a list's item but not its keys, which this apply would remove: give it the keys too, or take the item from it",
	}
}

// convert takes content of a kind to an API version.
func (r *run) convert(content map[string]any, kind *schema.Kind, apiVersion string) (map[string]any, *schema.Kind, error) {
	if r.Convert == nil || apiVersion == kind.GVK.GroupVersion().String() {
		return content, kind, nil
	}
	converted, kind, err := r.Convert(content, apiVersion)
	if err == nil {
		err = checkConverted(kind, converted)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("converting to %s, at which a manager owns fields: %w", apiVersion, err)
	}
	return converted, kind, nil
}

// checkConverted is as strict as with a manifest, since the server is. But an unknown field of a
// built-in kind is one that a later release knows.
func checkConverted(kind *schema.Kind, content map[string]any) error {
	if traits, err := fieldset.Check(kind.Root, content, fieldset.Lenient); err != nil || kind.Custom == nil && !traits.Duplicates {
		return err
	}
	_, err := fieldset.Check(kind.Root, content, fieldset.Strict)
	return err
}

// converter is a run as SMD's merge.Converter.
type converter struct{ *run }

func (c converter) Convert(from *typed.TypedValue, version fieldpath.APIVersion) (*typed.TypedValue, error) {
	kind := c.kinds[from.Schema()]
	// Even at the same version the object is wrapped again, so that each stage of pruning is sorted.
	content, kind, err := c.convert(object.AsMap(from.AsValue().Unstructured()), kind, string(version))
	if err != nil {
		if !c.IsMissingVersionError(err) {
			c.convertError = err
		}
		return from, err
	}
	return c.typed(kind, content), nil
}

func (converter) IsMissingVersionError(err error) bool { return errors.Is(err, ErrVersionGone) }
