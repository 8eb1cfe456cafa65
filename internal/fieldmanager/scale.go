package fieldmanager

import (
	"maps"
	"slices"
	"time"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Scale carries the ownership of replicas to a Scale object and back. m is the parent's manager.
// change gets the Scale's managedFields and returns them as the write left them. The result is the
// parent's new managedFields. nil stands for none throughout.
func (m Manager) Scale(parent map[string]any, replicasPath []string, change func(scaleManagedFields []any) ([]any, error)) ([]any, error) {
	entries, err := fieldset.Entries(parent)
	if err != nil {
		return nil, err
	}
	entries = distinct(entries)
	replicas, inScale := fieldset.Fields(replicasPath...), fieldset.Fields("spec", "replicas")
	var before []fieldset.Entry
	for _, entry := range entries {
		if path, _ := m.replicasAt(entry.APIVersion, replicas); entry.Fields.Has(path) {
			entry.APIVersion, entry.Fields = "autoscaling/v1", fieldset.Single(inScale)
			before = append(before, entry)
		}
	}
	changed, err := change(encodeSorted(before))
	if err != nil {
		return nil, err
	}
	after, err := fieldset.Entries(object.Map{"metadata": map[string]any{"managedFields": changed}})
	if err != nil {
		return nil, err
	}
	owners := map[fieldset.Identity]fieldset.Entry{}
	for _, entry := range after {
		if entry.Fields.Has(inScale) {
			owners[entry.Identity()] = entry
		}
	}
	return encodeSorted(m.backToParent(entries, owners, replicas)), nil
}

// backToParent makes the owners of the Scale's replicas the only owners of the parent's. An updater
// has another identity in the Scale, so it comes back as an entry of its own, without a time.
func (m Manager) backToParent(entries []fieldset.Entry, owners map[fieldset.Identity]fieldset.Entry, replicas fieldset.Path) []fieldset.Entry {
	kept, times := map[fieldset.Identity]fieldset.Entry{}, map[fieldset.Identity]time.Time{}
	for _, entry := range entries {
		id := entry.Identity()
		times[id] = entry.Time
		path, known := m.replicasAt(entry.APIVersion, replicas)
		if !known {
			continue
		}
		if entry.Fields.Has(path) {
			if _, still := owners[id]; still {
				delete(owners, id)
			} else if entry.Fields = entry.Fields.Disown(path); len(entry.Fields) == 0 {
				continue
			}
		}
		kept[id] = entry
	}
	for id, owner := range owners {
		owner.APIVersion, owner.Fields, owner.Time = m.apiVersion(), fieldset.Single(replicas), times[id]
		kept[id] = owner
	}
	return slices.Collect(maps.Values(kept))
}

// replicasAt says where an API version keeps replicas, if anywhere, given where m's own does.
func (m Manager) replicasAt(apiVersion string, own fieldset.Path) (path fieldset.Path, known bool) {
	version, err := runtimeschema.ParseGroupVersion(apiVersion)
	if err != nil || version.Group != m.Kind.GVK.Group {
		return nil, false
	}
	if m.Kind.Custom == nil || version.Version == m.Kind.GVK.Version {
		return own, true
	}
	other := m.Kind.CustomAt(apiVersion)
	if other == nil || other.Custom.Scale == nil {
		return nil, other != nil
	}
	return fieldset.Fields(other.Custom.Scale.SpecReplicas...), true
}

func encodeSorted(entries []fieldset.Entry) []any {
	if len(entries) == 0 {
		return nil
	}
	fieldset.Sort(entries)
	return fieldset.Encode(entries)
}
