package patch

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Panicked begins the problem that a recovered panic is reported as. Fuzz targets fail on it.
const Panicked = "strategicpatch or json-patch panicked"

// fault is what is wrong with a patch or an input. It quotes no value, as that may be a secret.
type fault struct {
	code    int32
	path    string
	problem string
	// undecodable marks a patch that applied and gave no object, for which the status has a cause.
	undecodable bool
}

func faultf(code int32, path, format string, args ...any) *fault {
	return &fault{code: code, path: path, problem: fmt.Sprintf(format, args...)}
}

// recoverInto is the last guard: every known panic is checked for before strategicpatch is called.
func recoverInto(failure **fault) {
	if cause := recover(); cause != nil {
		*failure = faultf(http.StatusInternalServerError, "", "%s: %v", Panicked, cause)
	}
}

func (f *fault) asField(content map[string]any) *object.FieldError {
	return &object.FieldError{Object: object.Name(content), Path: f.path, Problem: f.problem}
}

func (f *fault) asStatus(content map[string]any) error {
	field := f.asField(content)
	status := metav1.Status{Status: metav1.StatusFailure, Code: f.code, Reason: reasonFor(f.code), Message: field.Error()}
	if f.undecodable {
		status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseTypeFieldValueInvalid, Field: "patch", Message: f.problem}}}
	}
	return object.WithStatus(&apierrors.StatusError{ErrStatus: status}, field)
}

func reasonFor(code int32) metav1.StatusReason {
	switch code {
	case http.StatusBadRequest:
		return metav1.StatusReasonBadRequest
	case http.StatusRequestEntityTooLarge:
		return metav1.StatusReasonRequestEntityTooLarge
	case http.StatusUnsupportedMediaType:
		return metav1.StatusReasonUnsupportedMediaType
	case http.StatusUnprocessableEntity:
		return metav1.StatusReasonInvalid
	default:
		return metav1.StatusReasonUnknown
	}
}
