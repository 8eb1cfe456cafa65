package flux

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/jsonpointer"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value []any  `json:"value,omitempty"`
}

// patch sends the operations, if there are any, and returns the live object after them.
func (t *task) patch(ctx context.Context, client applyset.Client, live object.Map, operations []operation) (object.Map, error) {
	if len(operations) == 0 {
		return live, nil
	}
	data, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	patched, err := client.Patch(ctx, t.GVK, t.Key, types.JSONPatchType, data, metav1.PatchOptions{FieldManager: fluxrules.Manager})
	t.patched = t.patched || err == nil
	return contentOf(patched), err
}

// cleanup removes what kubectl and older versions of Flux have left in an object's metadata.
func (r *run) cleanup(live object.Map) (operations []operation) {
	for _, path := range []jsonpointer.Pointer{
		{"metadata", "annotations", wellknown.LastAppliedAnnotation},
		{"metadata", "annotations", fluxrules.Group + "/checksum"},
		{"metadata", "annotations", "fluxcd.io/sync-checksum"},
		{"metadata", "labels", "fluxcd.io/sync-gc-mark"},
	} {
		if live.Has(path...) {
			operations = append(operations, operation{Op: "remove", Path: path.String()})
		}
	}
	return append(operations, r.takeover(live)...)
}

// takeover unites kubectl's entries with Flux's own, so that the next apply removes the fields
// which the manifest lacks. It does so whatever their API versions are.
func (r *run) takeover(live object.Map) []operation {
	entries, _ := fieldset.RawEntries(live) // a server stores none that cannot be read
	taken := func(entry fieldset.Entry) bool { return fluxrules.TakesOver(entry, r.OverrideManagers) }
	own := slices.IndexFunc(entries, func(e fieldset.Entry) bool { return e.Manager == fluxrules.Manager && e.Operation == fieldset.Apply })
	first := slices.IndexFunc(entries, taken)
	if first < 0 {
		return nil
	}
	if own < 0 {
		own = first
	}
	united := entries[own]
	united.Manager, united.Operation = fluxrules.Manager, fieldset.Apply
	var kept []fieldset.Entry
	for _, entry := range slices.Delete(entries, own, own+1) {
		if taken(entry) {
			united.Fields = united.Fields.Union(entry.Fields)
		} else {
			kept = append(kept, entry)
		}
	}
	return replacingEntries(append(kept, united))
}

// restamping gives every entry an API version, and converts none of their fields.
func restamping(live object.Map, apiVersion string) []operation {
	entries, _ := fieldset.RawEntries(live)
	if !slices.ContainsFunc(entries, func(entry fieldset.Entry) bool { return entry.APIVersion != apiVersion }) {
		return nil
	}
	for i := range entries {
		entries[i].APIVersion = apiVersion
	}
	return replacingEntries(entries)
}

func replacingEntries(entries []fieldset.Entry) []operation {
	return []operation{{Op: "replace", Path: "/metadata/managedFields", Value: fieldset.Encode(entries)}}
}
