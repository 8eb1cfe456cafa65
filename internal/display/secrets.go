package display

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Secrets knows what may be secret in some objects, and so finds it where [Mask] cannot: in a
// message, in a key, and in an object of another kind. The zero value knows nothing.
type Secrets struct {
	byKind map[string]map[string]*Secret
	// oddNames are those that are no word of a message, and so count as named by all.
	oddNames []string
	// areParams is set if a policy reads Secrets, so that a message about any object may quote one.
	areParams bool
}

// Secret is what may be secret in all versions of one object. A nil one masks nothing.
type Secret struct {
	kind, name string
	// fields are the top-level fields that hold a Secret's values, in an object that is no Secret.
	fields []string
	// values are by namespace, which is empty for a manifest that names none.
	values map[string]map[string]bool
	// strays are the keys that may be a piece of a value, and proven those that a version shows not to be.
	strays, proven map[string]bool
}

// Note learns from a version of an object. strayFields are those that a Secret left in it. They
// count for the versions that are noted later too.
func (s *Secrets) Note(content object.Map, strayFields ...string) {
	var id object.ID
	id.Kind, id.Namespace, id.Name = content.String("kind"), content.String("metadata", "namespace"), content.String("metadata", "name")
	s.note(content, id, strayFields)
}

// NotePatch learns from a patch, of any type, to the Secret with this name.
func (s *Secrets) NotePatch(name string, patch any) {
	id := object.ID{Name: name}
	id.Kind = "Secret"
	secret := s.entry(id)
	secret.noteSecret(object.AsMap(patch), false)
	operations, _ := patch.([]any)
	for _, operation := range operations {
		secret.noteValue(object.AsMap(operation)["value"])
	}
}

func (s *Secrets) note(content object.Map, id object.ID, fields []string) {
	if id.Kind == "ValidatingAdmissionPolicy" && content.String("spec", "paramKind", "kind") == "Secret" {
		s.areParams = true
	}
	isSecret := IsSecret(content.String("apiVersion"), id.Kind)
	if known := s.Of(id.Kind, id.Name); known != nil {
		fields = slices.Concat(fields, known.fields)
	}
	if content["stringData"] != nil {
		fields = append(slices.Clip(fields), "stringData")
	}
	if last := content.String("metadata", "annotations", wellknown.LastAppliedAnnotation); last != "" && (isSecret || len(fields) > 0 || strings.Contains(last, `"stringData"`)) {
		if parsed, err := object.ParseJSON([]byte(last)); err == nil && object.AsMap(parsed) != nil {
			s.note(object.AsMap(parsed), id, fields)
		} else if isSecret {
			s.entry(id).ownValues[last] = true
		}
	}
	// What the server stored has "" where a manifest had null.
	stored := content.Has("metadata", "uid") || content.Has("metadata", "managedFields")
	if isSecret {
		s.entry(id).noteSecret(content, stored)
		return
	}
	for field, value := range content {
		if value == nil && len(fields) > 0 {
			s.entry(id).noteKey(field, nil, stored)
		}
	}
	for _, field := range fields {
		secret := s.entry(id)
		if !slices.Contains(secret.fields, field) {
			secret.fields = append(secret.fields, field)
		}
		if content.Has(field) {
			secret.noteField(field, content[field], stored)
		}
	}
}

func (s *Secrets) entry(id object.ID) version {
	if s.byKind == nil {
		s.byKind = map[string]map[string]*Secret{}
	}
	if s.byKind[id.Kind] == nil {
		s.byKind[id.Kind] = map[string]*Secret{}
	}
	secret := s.Of(id.Kind, id.Name)
	if secret == nil {
		secret = &Secret{kind: id.Kind, name: id.Name, values: map[string]map[string]bool{}, strays: map[string]bool{}, proven: map[string]bool{}}
		s.byKind[id.Kind][id.Name] = secret
		if id.Name == "" || strings.ContainsFunc(id.Name, endsName) {
			s.oddNames = append(s.oddNames, id.Name)
		}
	}
	if secret.values[id.Namespace] == nil {
		secret.values[id.Namespace] = map[string]bool{}
	}
	return version{secret, secret.values[id.Namespace]}
}

// Of returns what is known of the objects of this kind and name, or nil. Namespaces do not count,
// since a manifest may lack one.
func (s *Secrets) Of(kind, name string) *Secret { return s.byKind[kind][name] }

// Text masks, in a message, what is secret in the objects that it names.
func (s *Secrets) Text(message string) string {
	if len(s.byKind) == 0 || message == "" {
		return message
	}
	if s.areParams && strings.Contains(message, "ValidatingAdmissionPolicy") {
		return s.Anywhere(message)
	}
	lower, words := strings.ToLower(message), strings.FieldsFunc(message, endsName)
	for _, kind := range slices.Sorted(maps.Keys(s.byKind)) {
		if !strings.Contains(lower, strings.ToLower(kind)) {
			continue
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(words, s.oddNames)))) {
			message = s.Of(kind, name).Text(message)
		}
	}
	return message
}

func endsName(r rune) bool { return r > '~' || r <= ' ' || strings.ContainsRune(`/\"':,;()[]`, r) }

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
