package cluster

import (
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Once a dump is loaded, the store is a part of some cluster, and what it lacks may exist there all
// the same. A record that is marked absent says otherwise: of one object, or, if its key has no
// name, of all that is not stored of a kind in a namespace, or in all namespaces.

// lookUp is get, and says what is known of the object.
func (r *reader) lookUp(k object.ID) (*record, admission.Presence) {
	switch stored := r.get(k); {
	case stored.standIn && r.holdsDump(), stored.implied:
		return stored, admission.Unknown
	case stored.exists():
		return stored, admission.Present
	case r.store.source != nil && k == defaultAccountKey(k.Namespace): // a controller is about to make it
		return stored, admission.Unknown
	case stored.absent || r.holdsAll(k.GroupKind, k.Namespace):
		return stored, admission.Absent
	default:
		return stored, admission.Unknown
	}
}

// holdsAll reports whether the store has every object of a kind. An empty namespace means all.
func (r *reader) holdsAll(kind runtimeschema.GroupKind, namespace string) bool {
	return !r.holdsDump() || r.get(object.ID{GroupKind: kind}).absent || r.get(object.ID{GroupKind: kind, Namespace: namespace}).absent
}

// markAbsent leaves an object that is stored as it is.
func (s *state) markAbsent(k object.ID) {
	if !s.find(k).exists() {
		s.records.ReplaceOrInsert(&record{key: k, absent: true})
	}
}

func (c internals) KnowAbsent(ids ...object.ID) {
	c.store.edit(func(s *state) {
		for _, id := range ids {
			s.markAbsent(id)
		}
	})
}

func (c internals) AssumeNamespace(name string) bool {
	reads := c.store.reader()
	stored := reads.get(namespaceKey(name))
	return !stored.exists() && len(validation.IsDNS1123Label(name)) == 0 &&
		reads.commit(write{stored, systemNamespace(name, c.options.Now()), inside.Writer{Verb: inside.Load}}) == nil
}
