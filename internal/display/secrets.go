package display

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Secrets knows what may be secret in some objects, and so finds it where [Mask] cannot: in a
// message, in a key, and in an object of another kind. The zero value knows nothing.
type Secrets struct {
	byKind map[string]map[string]*Secret
	// areParams is set if a policy reads Secrets, so that a message about any object may quote one.
	areParams bool
}

// Secret is what may be secret in all versions of one object. A nil one masks nothing.
type Secret struct {
	kind, name string
	// fields are the top-level fields that hold a Secret's values, in an object that is no Secret.
	fields []string
	values map[string]bool
	// keys are true where they may be a piece of a value, and false once a version shows otherwise.
	keys map[string]bool
}

// Note learns from a version of an object. strayFields are those that a Secret left in it. They
// count for the versions that are noted later too.
func (s *Secrets) Note(content object.Map, strayFields ...string) {
	s.note(content, content.String("kind"), content.String("metadata", "name"), strayFields)
}

// NotePatch learns from a patch, of any type, to the Secret with this name.
func (s *Secrets) NotePatch(name string, patch any) {
	secret := s.entry("Secret", name)
	secret.noteSecret(object.AsMap(patch), false)
	operations, _ := patch.([]any)
	for _, operation := range operations {
		secret.noteValue(object.AsMap(operation)["value"])
	}
}

func (s *Secrets) note(content object.Map, kind, name string, fields []string) {
	if kind == "ValidatingAdmissionPolicy" && content.String("spec", "paramKind", "kind") == "Secret" {
		s.areParams = true
	}
	isSecret := IsSecret(content.String("apiVersion"), kind)
	if known := s.Of(kind, name); known != nil {
		fields = slices.Concat(fields, known.fields)
	}
	if content["stringData"] != nil {
		fields = append(slices.Clip(fields), "stringData")
	}
	if last := content.String("metadata", "annotations", wellknown.LastAppliedAnnotation); last != "" && (isSecret || len(fields) > 0 || strings.Contains(last, `"stringData"`)) {
		if parsed, err := object.ParseJSON([]byte(last)); err == nil && object.AsMap(parsed) != nil {
			s.note(object.AsMap(parsed), kind, name, fields)
		} else if isSecret {
			s.entry(kind, name).values[last] = true
		}
	}
	// What the server stored has "" where a manifest had null.
	stored := content.Has("metadata", "uid") || content.Has("metadata", "managedFields")
	if isSecret {
		s.entry(kind, name).noteSecret(content, stored)
		return
	}
	for field, value := range content {
		if value == nil && len(fields) > 0 {
			s.entry(kind, name).noteKey(field, nil, stored)
		}
	}
	for _, field := range fields {
		secret := s.entry(kind, name)
		if !slices.Contains(secret.fields, field) {
			secret.fields = append(secret.fields, field)
		}
		if content.Has(field) {
			secret.noteField(field, content[field], stored)
		}
	}
}

func (s *Secrets) entry(kind, name string) *Secret {
	if s.byKind == nil {
		s.byKind = map[string]map[string]*Secret{}
	}
	if s.byKind[kind] == nil {
		s.byKind[kind] = map[string]*Secret{}
	}
	if s.byKind[kind][name] == nil {
		s.byKind[kind][name] = &Secret{kind: kind, name: name, values: map[string]bool{}, keys: map[string]bool{}}
	}
	return s.byKind[kind][name]
}

// Of returns what is known of the objects of this kind and name, or nil. Namespaces do not count,
// since a manifest may lack one.
func (s *Secrets) Of(kind, name string) *Secret { return s.byKind[kind][name] }

// Text masks, in a message, what is secret in the objects that it names.
func (s *Secrets) Text(message string) string {
	for _, kind := range slices.Sorted(maps.Keys(s.byKind)) {
		quotable := s.areParams && kind == "Secret" && strings.Contains(message, "ValidatingAdmissionPolicy")
		if !quotable && !strings.Contains(strings.ToLower(message), strings.ToLower(kind)) {
			continue
		}
		var named []string
		for name := range s.byKind[kind] {
			if shown := Text(name); quotable || strings.Contains(message, "/"+shown) || strings.Contains(message, " "+shown) || strings.Contains(message, `"`+shown+`"`) {
				named = append(named, name)
			}
		}
		slices.Sort(named)
		for _, name := range named {
			message = s.byKind[kind][name].Text(message)
		}
	}
	return message
}

// Anywhere is [Secrets.Text] for a text that does not say which object it is about.
func (s *Secrets) Anywhere(text string) string {
	for _, kind := range slices.Sorted(maps.Keys(s.byKind)) {
		for _, name := range slices.Sorted(maps.Keys(s.byKind[kind])) {
			text = s.byKind[kind][name].Text(text)
		}
	}
	return text
}

// Error returns err with the text that [Secrets.Text] makes of it. It still unwraps to err.
func (s *Secrets) Error(err error) error {
	if err == nil || s.Text(err.Error()) == err.Error() {
		return err
	}
	return &maskedError{s.Text(Error(err)), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }
func (e *maskedError) Escaped()      {}

func (s *Secret) noteSecret(content object.Map, stored bool) {
	for name, value := range content {
		if !IsPublic(name, false) {
			s.noteField(name, value, stored)
		}
	}
	for name, value := range content.Map("metadata") {
		if !IsPublic(name, true) {
			s.noteField(name, value, stored)
		}
	}
	for key, value := range content.Map("metadata", "labels") {
		s.noteKey(key, value, false)
	}
	for key, value := range content.Map("metadata", "annotations") {
		if !IsPublicAnnotation(key) && key != wellknown.LastAppliedAnnotation {
			s.noteKey(key, value, true) // kubectl itself turns a null annotation into ""
			s.noteValue(value)
		}
	}
}

// noteField takes a field for a map of keys to values if it is data, however spelled, and else for a value.
func (s *Secret) noteField(name string, value any, stored bool) {
	s.noteKey(name, value, stored)
	entries := object.AsMap(value)
	if entries == nil || !strings.Contains(strings.ToLower(name), "data") {
		s.noteValue(value)
		return
	}
	for key, value := range entries {
		s.noteKey(key, value, stored)
		s.noteValue(value)
	}
}

func (s *Secret) noteKey(key string, value any, stored bool) {
	isField := key == "data" || key == "stringData" || IsPublic(key, false) || IsPublic(key, true)
	if isField || !MayBeValue(key, value) && (value != "" || !stored) {
		s.keys[key] = false
	} else if _, known := s.keys[key]; !known {
		s.keys[key] = true
	}
}

// noteValue notes all of a value. If that is a map, it was meant as text, keys and all.
func (s *Secret) noteValue(value any) {
	switch value := value.(type) {
	case nil, bool:
	case string:
		s.values[value] = true
	case []any:
		for _, item := range value {
			s.noteValue(item)
		}
	case map[string]any:
		for key, entry := range value {
			s.noteKey(key, nil, false)
			s.noteValue(entry)
		}
	default:
		s.values[string(Compact(value))] = true
	}
}

var keyName = regexp.MustCompile(`^([-.a-z0-9]+\.[a-z]+/)?[-._a-zA-Z0-9]{1,253}$`)

// MayBeValue reports whether a key in a Secret may be a piece of a value. A slip such as
// {password:abc} or {password: a,bc} makes a key that has no value, or that no key can be.
func MayBeValue(key string, value any) bool { return value == nil || !keyName.MatchString(key) }
