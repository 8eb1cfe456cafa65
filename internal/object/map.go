// Package object reads, copies and compares unstructured content.
//
// Content is normal when it holds only what a JSON decoder gives: nil, bool, string, int64,
// float64, []any and map[string]any. [Normalize] makes it so at the edge of every public
// package; all else here, and under internal/, may assume it.
package object

// Map is a view of a JSON object whose readers are safe on nil and on values of another type:
// they give the zero value.
type Map map[string]any

// AsMap views value as a Map, which is nil unless value is an object.
func AsMap(value any) Map {
	m, _ := value.(map[string]any)
	return m
}

// Get returns the value at a path of keys.
func (m Map) Get(path ...string) any {
	var value any = map[string]any(m)
	for _, key := range path {
		value = AsMap(value)[key]
	}
	return value
}

// Has reports whether a value other than null is at the path.
func (m Map) Has(path ...string) bool { return m.Get(path...) != nil }

// Map returns the object at the path. It shares memory with m.
func (m Map) Map(path ...string) Map { return AsMap(m.Get(path...)) }

// String returns the string at the path.
func (m Map) String(path ...string) string { return at[string](m, path) }

// Int returns the integer at the path.
func (m Map) Int(path ...string) int64 { return at[int64](m, path) }

// Bool returns the boolean at the path.
func (m Map) Bool(path ...string) bool { return at[bool](m, path) }

// List returns the list at the path. It shares memory with m.
func (m Map) List(path ...string) []any { return at[[]any](m, path) }

// Maps returns each item of the list at the path as a Map, at its own index.
func (m Map) Maps(path ...string) []Map {
	list := m.List(path...)
	maps := make([]Map, len(list))
	for i, item := range list {
		maps[i] = AsMap(item)
	}
	return maps
}

// Strings returns each item of the list at the path as a string, at its own index.
func (m Map) Strings(path ...string) []string {
	list := m.List(path...)
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i], _ = item.(string)
	}
	return texts
}

// StringMap returns the entries of the object at the path whose values are strings.
func (m Map) StringMap(path ...string) map[string]string {
	entries := m.Map(path...)
	texts := make(map[string]string, len(entries))
	for key, value := range entries {
		if text, ok := value.(string); ok {
			texts[key] = text
		}
	}
	return texts
}

// Ensure returns the object at the path, first making it and its parents where they are missing.
// m must not be nil.
func (m Map) Ensure(path ...string) Map {
	for _, key := range path {
		child := AsMap(m[key])
		if child == nil {
			child = Map{}
			m[key] = map[string]any(child)
		}
		m = child
	}
	return m
}

// Remove deletes the value at the path, if there is one.
func (m Map) Remove(path ...string) {
	if last := len(path) - 1; last >= 0 {
		delete(m.Map(path[:last]...), path[last])
	}
}

// Take makes m's value at the path a copy of other's, or removes it where other has none.
func (m Map) Take(other Map, path ...string) {
	last := len(path) - 1
	if value, found := other.Map(path[:last]...)[path[last]]; found {
		m.Ensure(path[:last]...)[path[last]] = Copy(value)
	} else {
		m.Remove(path...)
	}
}

// List turns strings into normal content.
func List(texts ...string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

func at[T any](m Map, path []string) T {
	value, _ := m.Get(path...).(T)
	return value
}
