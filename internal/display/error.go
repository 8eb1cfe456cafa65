package display

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Error is [Text] for an error. It keeps the line breaks between joined errors and between
// conflicts, and escapes those that came with a name.
func Error(err error) string {
	text := err.Error()
	if !strings.Contains(text, "\n") {
		return Text(text)
	}
	var inner []error
	switch err := err.(type) { //nolint:errorlint // each level is looked at by itself
	case interface{ Escaped() }:
		return text
	case *apierrors.StatusError:
		return statusText(err.ErrStatus)
	case interface{ Unwrap() []error }:
		inner = err.Unwrap()
	default:
		inner = []error{errors.Unwrap(err)}
	}
	// From the end, since an error that is given a status has its cause last.
	var parts []string
	for _, cause := range slices.Backward(inner) {
		if cause == nil {
			continue
		}
		if at := strings.LastIndex(text, cause.Error()); at >= 0 {
			after := text[at+len(cause.Error()):]
			if after != "\n" || len(parts) == 0 {
				after = Text(after)
			}
			parts, text = append(parts, after, Error(cause)), text[:at]
		}
	}
	slices.Reverse(parts)
	return Text(text) + strings.Join(parts, "")
}

// statusText keeps the server's list of conflicts, which has a field on each line.
func statusText(status metav1.Status) string {
	if !apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, metav1.CauseTypeFieldManagerConflict) {
		return Text(status.Message)
	}
	text := status.Message
	for _, cause := range status.Details.Causes {
		for _, part := range []string{cause.Field, cause.Message} {
			if strings.Contains(part, "\n") {
				part = strings.TrimPrefix(part, "conflict with ")
				text = strings.ReplaceAll(text, part, Text(part))
			}
		}
	}
	return Lines(text)
}
