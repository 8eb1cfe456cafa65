package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// reasonNotServed marks what a real server would answer, and this one does not.
const reasonNotServed metav1.StatusReason = "NotImplemented"

func failure(code int32, reason metav1.StatusReason, format string, args ...any) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: fmt.Sprintf(format, args...),
	}}
}

func badRequest(format string, args ...any) error {
	return failure(http.StatusBadRequest, metav1.StatusReasonBadRequest, format, args...)
}

func notServed(format string, args ...any) error {
	return failure(http.StatusNotImplemented, reasonNotServed, "kubeapply: "+format, args...)
}

func unsupportedMedia(format string, args ...any) error {
	return failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, format, args...)
}

func errNoSuchPath() error {
	return failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")
}

func errMethod() error {
	return failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "the server does not allow this method on the requested resource")
}

// statusOf returns the answer for an error.
func statusOf(err error) metav1.Status {
	var known apierrors.APIStatus
	switch {
	case errors.As(err, &known):
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		known = apierrors.NewTimeoutError(err.Error(), 0)
	default:
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta, status.Status = statusType(), metav1.StatusFailure
	if status.Code < http.StatusBadRequest || status.Code > 599 { // a hook may have given any
		status.Code = http.StatusInternalServerError
	}
	return status
}

func statusType() metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: "Status"} }

func writeError(w http.ResponseWriter, err error) {
	status := statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	_ = (format{mediaType: jsonType}).write(w, int(status.Code), status) // a Status always encodes
}
