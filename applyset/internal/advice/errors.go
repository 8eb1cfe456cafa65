// Package advice is what kubectl's flows and Helm's say about a manifest: the checks that both make
// before they write, and errors and warnings tied to its file and line.
package advice

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// ConflictHint names the ways out of a conflict. Which one fits depends on who should decide the value.
const ConflictHint = "to keep the live values, write them into the manifest; to overwrite them, use --force-conflicts; " +
	"to leave a field to its manager for good, stop declaring it"

// Error returns err as "file:line: object: err; hint", at the line of the field that err is about.
// It unwraps to err. sent is the object with its namespace. source may be zero, sent nil and hint empty.
func Error(source manifest.Object, sent *unstructured.Unstructured, err error, hint string) error {
	position := source.Position
	if path := pathOf(err); path != "" && source.Unstructured != nil {
		position = source.Locate(path)
	}
	message := display.Error(err)
	if hint != "" {
		message += "; " + display.Text(hint)
	}
	return &located{text: describe(position, sent, message), cause: err}
}

type located struct {
	text  string
	cause error
}

func (e *located) Error() string { return e.text }
func (e *located) Unwrap() error { return e.cause }

// Escaped tells [display.Error] that the line breaks which are left are meant.
func (e *located) Escaped() {}

// Status returns the server's answer that err holds, or nil if the client refused by itself.
func Status(err error) *metav1.Status {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return nil
	}
	status := refusal.Status()
	return &status
}

// AnnotationsTooLong reports whether that is a cause of a refusal, as last-applied often makes it.
func AnnotationsTooLong(status *metav1.Status) bool {
	return status.Details != nil && slices.ContainsFunc(status.Details.Causes, func(cause metav1.StatusCause) bool {
		return cause.Type == metav1.CauseTypeTooLong && cause.Field == "metadata.annotations"
	})
}

// pathOf returns the first field that err is about, in either of the spellings that Locate takes.
func pathOf(err error) string {
	var field *openapi.FieldError
	if errors.As(err, &field) && field.Path != "" {
		return field.Path
	}
	if status := Status(err); status != nil && status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" {
				return cause.Field
			}
		}
	}
	return ""
}

// describe puts the position and the object's name before a message that lacks the name.
func describe(position manifest.Position, obj *unstructured.Unstructured, message string) string {
	if obj != nil {
		if name := display.Text(object.Name(obj.Object)); name != "" && !strings.Contains(display.Lines(message), name+": ") {
			message = name + ": " + message
		}
	}
	if where := position.String(); where != "" {
		return where + ": " + message
	}
	return message
}
