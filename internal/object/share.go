package object

import (
	"maps"
	"slices"
)

// Shared returns content equal to fresh that saves memory: wherever like has the same map or list at
// the same place, it is like's. Its root and its metadata are its own, and the rest must not be changed.
func Shared(fresh, like Map) Map {
	value, _ := shared(map[string]any(fresh), map[string]any(withManagersOf(fresh, like)))
	return WithOwnMetadata(AsMap(value))
}

// withManagersOf returns like with each managedFields entry where fresh has that manager's, since a
// write moves its own entry to the end.
func withManagersOf(fresh, like Map) Map {
	entries := fresh.Maps("metadata", "managedFields")
	if len(entries) < 2 || like.Map("metadata") == nil {
		return like
	}
	identity := func(entry Map) [3]string {
		return [3]string{entry.String("manager"), entry.String("operation"), entry.String("subresource")}
	}
	earlier := map[[3]string]map[string]any{}
	for _, entry := range like.Maps("metadata", "managedFields") {
		earlier[identity(entry)] = entry
	}
	aligned := make([]any, len(entries))
	for i, entry := range entries {
		aligned[i] = earlier[identity(entry)]
	}
	like = WithOwnMetadata(like)
	like.Map("metadata")["managedFields"] = aligned
	return like
}

// overlap is how much of a value is taken from another.
type overlap int

const (
	none overlap = iota
	part
	whole
)

func shared(fresh, like any) (any, overlap) {
	switch fresh := fresh.(type) {
	case map[string]any:
		if like, ok := like.(map[string]any); ok && fresh != nil && like != nil {
			return sharedEntries(fresh, like)
		}
	case []any:
		if like, ok := like.([]any); ok && fresh != nil && like != nil {
			return sharedItems(fresh, like)
		}
	case nil, bool, string, int64, float64:
		if fresh == like {
			return like, whole
		}
	}
	return fresh, none
}

func sharedEntries(fresh, like map[string]any) (any, overlap) {
	if sameMap(fresh, like) {
		return like, whole
	}
	type entry struct {
		key   string
		value any
	}
	taken, same := make([]entry, 0, 16), len(fresh) == len(like)
	for key, value := range fresh {
		other, found := like[key]
		value, how := shared(value, other)
		if same = same && found && how == whole; how != none {
			taken = append(taken, entry{key, value})
		}
	}
	switch {
	case same:
		return like, whole
	case len(taken) == 0:
		return fresh, none
	}
	mixed := maps.Clone(fresh)
	for _, e := range taken {
		mixed[e.key] = e.value
	}
	return mixed, part
}

func sharedItems(fresh, like []any) (any, overlap) {
	mixed, same := slices.Clone(fresh), len(fresh) == len(like)
	for i := range min(len(fresh), len(like)) {
		var how overlap
		mixed[i], how = shared(fresh[i], like[i])
		same = same && how == whole
	}
	if same {
		return like, whole
	}
	return mixed, part
}
