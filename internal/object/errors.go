package object

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// maxPathInError keeps the error for content that contains itself readable.
const maxPathInError = 400

// FieldError says that an object, or one field of it, cannot be used as it is.
type FieldError struct {
	// Object names the object, as in "Deployment default/web". It is empty where that is not known.
	Object string
	// Path is the field as conflicts spell it. It is empty for the object as a whole.
	Path string
	// Problem says what is wrong and, where there is one, the fix.
	Problem string
}

func (e *FieldError) Error() string {
	parts := slices.DeleteFunc([]string{e.Object, e.Path, e.Problem}, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}

func (e *FieldError) under(step string) *FieldError {
	if e.Path = step + e.Path; len(e.Path) > maxPathInError {
		e.Path = strings.ToValidUTF8(e.Path[:maxPathInError], "") + "..."
	}
	return e
}

// Tag returns an error that reads as fault does, and for which errors.Is finds the sentinel.
func Tag(fault *FieldError, sentinel error) error { return tagged{fault, sentinel} }

type tagged struct {
	*FieldError
	sentinel error
}

func (t tagged) Unwrap() []error { return []error{t.FieldError, t.sentinel} }

// WithStatus returns an error that is the server's answer, and through which errors.As also finds its cause.
func WithStatus(status *apierrors.StatusError, cause error) error { return &refusal{status, cause} }

type refusal struct {
	*apierrors.StatusError
	cause error
}

func (r *refusal) Unwrap() []error { return []error{r.StatusError, r.cause} }

// Name names an object for a person: "Deployment default/web", or as much of that as it has.
func Name(content Map) string {
	name := content.String("metadata", "name")
	if namespace := content.String("metadata", "namespace"); namespace != "" && name != "" {
		name = namespace + "/" + name
	}
	return strings.TrimSpace(content.String("kind") + " " + name)
}

// TypeName says what sort of JSON value this is, as in "a list".
func TypeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	default:
		return "a number"
	}
}
