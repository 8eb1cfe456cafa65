package snapshot

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

var namespaceKind = runtimeschema.GroupKind{Kind: "Namespace"}

// memory is the answers so far. The first answer about an object stands, whatever the cluster does later.
type memory struct {
	objects map[object.ID]*unstructured.Unstructured
	// within has each object under the lists that hold it; see [scopesOf].
	within map[object.ID][]*unstructured.Unstructured
	// owned has the objects by the UIDs of their owners.
	owned map[string][]*unstructured.Unstructured
	byUID map[string]object.ID
	// asked has nil for each question that was answered in full. For an object, that means it is absent.
	asked map[inside.Question]*inside.Unread
}

func newMemory() memory {
	return memory{
		objects: map[object.ID]*unstructured.Unstructured{}, within: map[object.ID][]*unstructured.Unstructured{},
		owned: map[string][]*unstructured.Unstructured{}, byUID: map[string]object.ID{}, asked: map[inside.Question]*inside.Unread{},
	}
}

// scopesOf returns the lists that have all that id stands for: those of its kind in its namespace, and everywhere.
func scopesOf(id object.ID) []object.ID {
	return slices.Compact([]object.ID{{GroupKind: id.GroupKind, Namespace: id.Namespace}, {GroupKind: id.GroupKind}})
}

func (m *memory) keep(objects ...*unstructured.Unstructured) {
	for _, obj := range objects {
		content := object.Map(obj.Object)
		id := content.ID()
		if m.objects[id] != nil || m.answered(inside.Question{ID: id}) {
			continue
		}
		m.objects[id], m.byUID[content.String("metadata", "uid")] = obj, id
		for _, scope := range scopesOf(id) {
			m.within[scope] = append(m.within[scope], obj)
		}
		if home := (object.ID{Namespace: id.Namespace}); home.Namespace != "" {
			m.within[home] = append(m.within[home], obj)
		}
		for _, uid := range ownersOf(obj) {
			m.owned[uid] = append(m.owned[uid], obj)
		}
	}
}

func ownersOf(obj *unstructured.Unstructured) (uids []string) {
	for _, reference := range object.Map(obj.Object).Maps("metadata", "ownerReferences") {
		uids = append(uids, reference.String("uid"))
	}
	return uids
}

func (m *memory) answered(q inside.Question) bool {
	unread, asked := m.asked[q]
	return asked && unread == nil
}

// settled reports whether there is nothing more to ask, and if so whether the answer is whole.
func (m *memory) settled(q inside.Question) (unread *inside.Unread, settled bool) {
	if _, isReal := m.byUID[q.Owner]; q.Owner != "" && !isReal {
		return nil, true // the copy made the owner
	}
	if m.objects[q.ID] != nil || q.Namespace != "" && m.lacksNamespace(q.Namespace) {
		return nil, true
	}
	for _, scope := range scopesOf(q.ID) {
		if q.Kind != "" && (m.answered(inside.Question{ID: scope}) || m.answered(inside.Question{ID: scope, Labels: q.Labels})) {
			return nil, true
		}
	}
	unread, settled = m.asked[q]
	return unread, settled
}

func (m *memory) lacksNamespace(name string) bool {
	id := object.ID{GroupKind: namespaceKind, Name: name}
	return m.objects[id] == nil && (m.answered(inside.Question{ID: id}) || m.answered(inside.Question{ID: object.ID{GroupKind: namespaceKind}}))
}

// matching returns the objects that have been read of those that a question is about.
func (m *memory) matching(q inside.Question) []*unstructured.Unstructured {
	switch {
	case q.Owner != "":
		return slices.Clone(m.owned[q.Owner])
	case q.Name == "":
		selector, err := labels.Parse(q.Labels)
		return slices.DeleteFunc(slices.Clone(m.within[q.ID]), func(obj *unstructured.Unstructured) bool {
			return q.Labels != "" && (err != nil || !selector.Matches(labels.Set(obj.GetLabels())))
		})
	case m.objects[q.ID] != nil:
		return []*unstructured.Unstructured{m.objects[q.ID]}
	default:
		return nil
	}
}
