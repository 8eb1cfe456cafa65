package display

import (
	"regexp"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// version adds one version of an object to its Secret.
type version struct {
	*Secret
	ownValues map[string]bool
}

func (v version) noteSecret(content object.Map, stored bool) {
	for name, value := range content {
		if !IsPublic(name, false) {
			v.noteField(name, value, stored)
		}
	}
	for name, value := range content.Map("metadata") {
		if !IsPublic(name, true) {
			v.noteField(name, value, stored)
		}
	}
	for key, value := range content.Map("metadata", "labels") {
		v.noteKey(key, value, false)
	}
	for key, value := range content.Map("metadata", "annotations") {
		if !IsPublicAnnotation(key) && key != wellknown.LastAppliedAnnotation {
			v.noteKey(key, value, true) // kubectl itself turns a null annotation into ""
			v.noteValue(value)
		}
	}
}

// noteField takes a field for a map of keys to values if it is data, however spelled, and else for a value.
func (v version) noteField(name string, value any, stored bool) {
	v.noteKey(name, value, stored)
	entries := object.AsMap(value)
	if entries == nil || !strings.Contains(strings.ToLower(name), "data") {
		v.noteValue(value)
		return
	}
	for key, value := range entries {
		v.noteKey(key, value, stored)
		v.noteValue(value)
	}
}

func (v version) noteKey(key string, value any, stored bool) {
	isField := key == "data" || key == "stringData" || IsPublic(key, false) || IsPublic(key, true)
	if isField || !MayBeValue(key, value) && (value != "" || !stored) {
		v.proven[key] = true
		delete(v.strays, key)
	} else if !v.proven[key] && key != "" {
		v.strays[key] = true
	}
}

// noteValue notes all of a value. If that is a map, it was meant as text, keys and all.
func (v version) noteValue(value any) {
	switch value := value.(type) {
	case nil, bool:
	case string:
		v.ownValues[value] = true
	case []any:
		for _, item := range value {
			v.noteValue(item)
		}
	case map[string]any:
		for key, entry := range value {
			v.noteKey(key, nil, false)
			v.noteValue(entry)
		}
	default:
		v.ownValues[string(Compact(value))] = true
	}
}

var keyName = regexp.MustCompile(`^([-.a-z0-9]+\.[a-z]+/)?[-._a-zA-Z0-9]{1,253}$`)

// MayBeValue reports whether a key in a Secret may be a piece of a value. A slip such as
// {password:abc} or {password: a,bc} makes a key that has no value, or that no key can be.
func MayBeValue(key string, value any) bool { return value == nil || !keyName.MatchString(key) }
