package generate

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// route leads from a kind's root to a field. Lists and maps on the way are not named.
type route []place

// part is the share of an object that a request can change.
type part bool

const (
	mainPart   part = false
	statusPart part = true
)

// mutator changes objects by their schema.
type mutator struct {
	maker
	coverage *coverage
}

// mutate makes one change to content.
func (m *mutator) mutate(content object.Map, k *kind, where part) {
	if where == mainPart && len(k.traits) > 0 && m.chance(60) {
		m.addTrait(content, pick(m.random, k.traits))
		return
	}
	spots := m.spots(content, k, where)
	roll := m.random.IntN(100)
	if roll < 62 || len(spots) == 0 {
		if to := m.route(k, where); len(to) > 0 {
			m.set(content, to, roll < 9)
		}
		return
	}
	s := pick(m.random, spots)
	switch list, _ := s.holder[s.key].([]any); {
	case roll < 76 && len(list) > 0 && s.schema != nil && s.schema.isList():
		s.holder[s.key] = m.rearranged(list, s)
	case roll < 76 && s.schema != nil:
		s.holder[s.key] = m.value(s.schema, s.at)
	case roll < 94:
		delete(s.holder, s.key)
	case roll < 99:
		s.holder[s.key] = m.zero(s.schema)
	default:
		s.holder["unheardOf"] = m.oneOf(m.hints.List("types", "any")...)
	}
}

func (m *mutator) rearranged(list []any, s spot) []any {
	i := m.random.IntN(len(list))
	switch roll := m.random.IntN(100); {
	case roll < 35 && len(list) > 1:
		return slices.Delete(list, i, i+1)
	case roll < 60 && len(list) > 1:
		m.random.Shuffle(len(list), func(a, b int) { list[a], list[b] = list[b], list[a] })
		return list
	case roll < 92:
		return m.withNewItem(list, s.schema, s.at)
	default:
		return append(list, object.Copy(list[i]))
	}
}

// route heads for a field that no accepted step has had yet, or else wanders, which favours the
// fields near the root.
func (m *mutator) route(k *kind, where part) route {
	if missing := m.coverage.missing(k, where); len(missing) > 0 && m.chance(60) {
		to := pick(m.random, missing)
		m.coverage.tried(k, to)
		return to
	}
	var to route
	for n := k.root; len(n.fields) > 0 && (len(to) == 0 || m.chance(88)); {
		next := slices.DeleteFunc(m.hints.placesIn(n), func(at place) bool { return len(to) == 0 && !k.holds(where, at.field) })
		if len(next) == 0 {
			break
		}
		at := pick(m.random, next)
		if at.field == "metadata" && m.chance(60) {
			at = pick(m.random, next)
		}
		to, n = append(to, at), n.fields[at.field].leaf()
	}
	return to
}

func (h hints) placesIn(n *node) []place {
	var places []place
	for _, field := range n.names() {
		if at := (place{n, field}); h.settable(at) {
			places = append(places, at)
		}
	}
	return places
}

// holds reports whether a field of the root belongs to a part.
func (k *kind) holds(where part, field string) bool {
	return where == part(k.status && field == "status")
}

// set gives the field at the end of a route a new value, and makes what is missing on the way.
func (m *mutator) set(content object.Map, to route, zero bool) {
	at := to[0]
	n := at.owner.fields[at.field]
	if len(to) > 1 {
		if !content.Has(at.field) {
			m.makeRoomFor(content, at)
		}
		if !content.Has(at.field) {
			content[at.field] = m.value(n, at)
		}
		var inner object.Map
		content[at.field], inner = m.enter(content[at.field], n, at)
		m.set(inner, to[1:], zero)
		return
	}
	fixed := m.makeRoomFor(content, at)
	switch list, entries := content.List(at.field), content.Map(at.field); {
	case zero:
		content[at.field] = m.zero(n)
	case fixed:
	case n.isList() && len(list) > 0 && m.chance(70):
		content[at.field] = m.withNewItem(list, n, at)
	case n.isMap() && entries != nil:
		key := m.key(n, at)
		entries[key] = m.value(n.elem, at)
	default:
		content[at.field] = m.value(n, at)
	}
}

// enter finds a struct inside value, adding one if need be. It returns value too, as it may have grown.
func (m *mutator) enter(value any, n *node, at place) (any, object.Map) {
	var inner object.Map
	switch entries := object.AsMap(value); {
	case n.isList():
		list, _ := value.([]any)
		if len(list) == 0 || len(list) < 3 && m.chance(20) {
			list = m.withNewItem(list, n, at)
		}
		i := m.random.IntN(len(list))
		list[i], inner = m.enter(list[i], n.elem, at)
		return list, inner
	case n.isMap():
		if len(entries) == 0 {
			entries = object.AsMap(m.value(n, at))
		}
		key := pick(m.random, sortedKeys(entries))
		entries[key], inner = m.enter(entries[key], n.elem, at)
		return map[string]any(entries), inner
	case entries == nil:
		entries = m.smallStruct(n)
		return map[string]any(entries), entries
	default:
		return value, entries
	}
}

// spot is an entry that an object has.
type spot struct {
	holder object.Map
	key    string
	schema *node // nil inside content that has none
	at     place
}

func (m *mutator) spots(content object.Map, k *kind, where part) []spot {
	var found []spot
	for _, field := range sortedKeys(content) {
		if at := (place{k.root, field}); k.holds(where, field) && field != "apiVersion" && field != "kind" {
			if field != "metadata" {
				found = append(found, spot{content, field, k.root.child(field), at})
			}
			m.hints.walk(content[field], k.root.child(field), at, func(s spot) { found = append(found, s) })
		}
	}
	return found
}

// walk visits each settable entry below value.
func (h hints) walk(value any, n *node, at place, visit func(spot)) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			h.walk(item, n.child(""), at, visit)
		}
	}
	entries := object.AsMap(value)
	for _, key := range sortedKeys(entries) {
		below := at
		if n != nil && n.fields[key] != nil {
			if below = (place{n, key}); !h.settable(below) {
				continue
			}
		}
		visit(spot{entries, key, n.child(key), below})
		h.walk(entries[key], n.child(key), below, visit)
	}
}

// share gives a random share of value, as a manager with few opinions would declare it. Items
// keep their keys, and what is owned whole is mostly kept whole.
func (m *mutator) share(value any, n *node, keys []string) any {
	if n == nil || n.raw.String("x-kubernetes-map-type") == "atomic" || n.isList() && len(n.keys()) == 0 && m.chance(90) {
		return object.Copy(value)
	}
	switch value := value.(type) {
	case []any:
		list := []any{}
		for _, item := range value {
			if m.chance(65) {
				list = append(list, m.share(item, n.elem, n.keys()))
			}
		}
		return list
	case map[string]any:
		entries := map[string]any{}
		for _, key := range sortedKeys(value) {
			if slices.Contains(keys, key) || m.chance(55) {
				entries[key] = m.share(value[key], n.child(key), nil)
			}
		}
		return entries
	default:
		return value
	}
}
