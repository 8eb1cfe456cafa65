package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// MaxDepth is how deeply a schema may nest.
const MaxDepth = 200

// Check returns what keeps an OpenAPI schema from compiling, or nil. Only what a [Compiler] reads is
// looked at. defined tells the names that a $ref may have; with nil, a $ref is refused.
func Check(source any, defined func(name string) bool) *object.FieldError {
	return check(source, defined, 0)
}

func check(value any, defined func(string) bool, depth int) *object.FieldError {
	source := object.AsMap(value)
	switch {
	case source == nil:
		return fault("", "must be a schema, not %s", object.TypeName(value))
	case depth > MaxDepth:
		return fault("", "the schema is nested more than %d levels deep", MaxDepth)
	}
	if name := Reference(source); name != "" {
		if defined == nil {
			return fault(".$ref", "a custom resource's schema cannot refer to another")
		}
		if !defined(name) {
			return fault(".$ref", "refers to %q, which no document defines", name)
		}
	}
	if failure := checkKeywords(source); failure != nil {
		return failure
	}
	return checkChildren(source, defined, depth+1)
}

func checkKeywords(source object.Map) *object.FieldError {
	for _, failure := range [...]*object.FieldError{
		checkChoice(source, "type", "object", "array", "string", "integer", "number", "boolean"),
		checkChoice(source, ExtListType, "atomic", "set", "map"),
		checkChoice(source, ExtMapType, "atomic", "granular"),
		checkIs[map[string]any](source, "properties"),
		checkIs[[]any](source, "required"),
		checkIs[[]any](source, ExtListKeys),
		checkIs[bool](source, "nullable"),
		checkIs[bool](source, ExtPreserveUnknown),
		checkIs[bool](source, ExtEmbedded),
		checkIs[bool](source, ExtIntOrString),
	} {
		if failure != nil {
			return failure
		}
	}
	if source.String("type") == "array" && !source.Has("items") {
		return fault(".items", "an array must say what its items are")
	}
	if source.String(ExtListType) == "map" {
		if keys := source.Strings(ExtListKeys); len(keys) == 0 || slices.Contains(keys, "") {
			return fault("."+ExtListKeys, "a list of type map must name its keys")
		}
	}
	return nil
}

// checkChildren reports, of several faults, the one under the least name.
func checkChildren(source object.Map, defined func(string) bool, depth int) *object.FieldError {
	var first *object.FieldError
	var firstName string
	for name, property := range source.Map("properties") {
		if property == nil {
			continue // an empty schema, once the server has decoded it
		}
		if failure := check(property, defined, depth); failure != nil && (first == nil || name < firstName) {
			first, firstName = failure, name
		}
	}
	if first != nil {
		first.Path = ".properties." + firstName + first.Path
		return first
	}
	for _, keyword := range [...]string{"items", "additionalProperties"} {
		child := source[keyword]
		if _, isBool := child.(bool); child == nil || isBool && keyword != "items" {
			continue
		}
		if failure := check(child, defined, depth); failure != nil {
			failure.Path = "." + keyword + failure.Path
			return failure
		}
	}
	return nil
}

func checkChoice(source object.Map, keyword string, choices ...string) *object.FieldError {
	if value := source[keyword]; value == nil || value == "" || slices.Contains(choices, source.String(keyword)) {
		return nil
	}
	return fault("."+keyword, "must be one of %s", strings.Join(choices, ", "))
}

func checkIs[T any](source object.Map, keyword string) *object.FieldError {
	value := source[keyword]
	if want, ok := value.(T); !ok && value != nil {
		return fault("."+keyword, "must be %s, not %s", object.TypeName(want), object.TypeName(value))
	}
	return nil
}

func fault(path, format string, args ...any) *object.FieldError {
	return &object.FieldError{Path: path, Problem: fmt.Sprintf(format, args...)}
}
