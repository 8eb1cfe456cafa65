package cluster

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// errStale makes a request start again from what is stored now.
var errStale = errors.New("the store changed during the request")

// refuse gives cause the server's code and reason, unless it has a status already.
func refuse(code int32, reason metav1.StatusReason, cause error) error {
	var status apierrors.APIStatus
	if errors.As(cause, &status) {
		return cause
	}
	return object.WithStatus(&apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: cause.Error(),
	}}, cause)
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, metav1.StatusReasonBadRequest, fmt.Errorf(format, args...))
}

// unclassified is how the server reports a failure that it has no reason for, such as a
// server-side apply that does not fit the schema.
func unclassified(cause error) error {
	return refuse(http.StatusInternalServerError, metav1.StatusReasonUnknown, cause)
}

// notServed is the server's 404 for a URL that leads nowhere. cause is what a client's REST mapper
// would say, which tells this from a missing object.
func notServed(cause error) error {
	return refuse(http.StatusNotFound, metav1.StatusReasonNotFound, cause)
}

// invalidPatch is how the server reports a patch whose result does not decode.
func invalidPatch(cause error) error {
	status := apierrors.NewInvalid(runtimeschema.GroupKind{}, "", field.ErrorList{
		field.Invalid(field.NewPath("patch"), field.OmitValueType{}, cause.Error()),
	})
	status.ErrStatus.Message = cause.Error()
	return object.WithStatus(status, cause)
}

func invalidOptions(kind string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(runtimeschema.GroupKind{Group: metav1.GroupName, Kind: kind}, "", errs)
}

func (r *request) notFound() error { return apierrors.NewNotFound(r.groupResource(), r.key.Name) }

func (r *request) conflict(format string, args ...any) error {
	return apierrors.NewConflict(r.groupResource(), r.key.Name, fmt.Errorf(format, args...))
}

// maxListedFaults bounds a message, which apimachinery builds in quadratic time. The causes are all kept.
const maxListedFaults = 50

func invalid(kind runtimeschema.GroupKind, name string, errs field.ErrorList) error {
	listed := errs[:min(len(errs), maxListedFaults)]
	status := apierrors.NewInvalid(kind, name, listed)
	if rest := errs[len(listed):]; len(rest) > 0 {
		status.ErrStatus.Message += fmt.Sprintf(", and %d more", len(rest))
		for _, err := range rest {
			status.ErrStatus.Details.Causes = append(status.ErrStatus.Details.Causes,
				metav1.StatusCause{Type: metav1.CauseType(err.Type), Message: err.ErrorBody(), Field: err.Field})
		}
	}
	return status
}

// tellIfRefused is deferred by a write of obj, whose error it is handed.
func (r *request) tellIfRefused(obj object.Map, err *error) {
	if tell := r.cluster.listener.Refused; tell != nil && *err != nil && !errors.Is(*err, errStale) {
		tell(obj)
	}
}
