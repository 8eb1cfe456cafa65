package cluster

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// noteGap tells of what is not modelled of the request's kind. Once is enough for a person, but a
// plan lists every write that it bears on.
func (r *request) noteGap(text string, live object.Map) {
	r.cluster.warnOnce(r.ctx, text)
	if read(r.reads, func(s *state) bool { return s.collectsGaps }) && (r.kind.Custom == nil || r.converts(live)) {
		r.unchecked(r.key.GroupKind.String(), text)
	}
}

// converts reports whether a server needs a custom resource at another version than the request's.
func (r *request) converts(live object.Map) bool {
	version := r.kind.GVK.GroupVersion().String()
	entries, _ := fieldset.RawEntries(live)
	return r.kind.GVK.Version != r.kind.Custom.StorageVersion ||
		r.stored.exists() && r.stored.content.String("apiVersion") != version ||
		slices.ContainsFunc(entries, func(entry fieldset.Entry) bool { return entry.APIVersion != version })
}
