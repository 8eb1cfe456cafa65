package cluster

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/custom"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// These refusals have two wordings. Ours says what to do about a manifest. A call that comes by HTTP
// gets the server's, since clients and their tests match on it.

func (r *request) phrase(ours, servers string) string {
	if r.exchange != nil {
		return servers
	}
	return ours
}

func (r *request) modifiedSince(sent, stored string) error {
	return r.conflict("%s", r.phrase(
		fmt.Sprintf("the request is for resourceVersion %s, but the object has been modified and is at %s; "+
			"read it again, or remove metadata.resourceVersion from the manifest", sent, stored),
		"the object has been modified; please apply your changes to the latest version and try again"))
}

func (r *request) replacedSince(sentUID, storedUID string) error {
	return r.conflict(r.phrase(
		"the request is for the object with uid %s, but the stored one has uid %s",
		"Precondition failed: UID in precondition: %s, UID in object meta: %s"), sentUID, storedUID)
}

// unmet refuses a delete whose precondition does not hold.
func (r *request) unmet(precondition, sent, stored string) error {
	return r.conflict(r.phrase(
		"the request is for the %[1]s %[2]q, but the object has %[3]s",
		"the %[1]s in the precondition (%[2]s) does not match the %[1]s in record (%[3]s)"), precondition, sent, stored)
}

func (r *request) newWithVersion() error {
	if r.exchange != nil {
		return unclassified(errors.New("resourceVersion should not be set on objects to be created"))
	}
	return unclassified(&object.FieldError{Object: r.key.String(), Path: ".metadata.resourceVersion", Problem: "must not be set on a new object; remove it"})
}

func (r *request) alreadyExists() error {
	status := apierrors.NewAlreadyExists(r.groupResource(), r.key.Name)
	if isBeingDeleted(r.stored.content) {
		status.ErrStatus.Message = "object is being deleted: " + status.ErrStatus.Message
	}
	return status
}

func (r *request) invalidObject(errs field.ErrorList) error {
	if r.exchange != nil {
		custom.RepeatFields(errs)
	}
	return invalid(r.kind.GVK.GroupKind(), r.key.Name, errs)
}

// undeclared is for the error of an apply, which may be about a field that the schema lacks.
func (r *request) undeclared(err error) error {
	var fault *object.FieldError
	if r.exchange == nil || !errors.As(err, &fault) || !strings.HasPrefix(fault.Problem, fieldset.UnknownField) {
		return err
	}
	return fmt.Errorf("failed to create typed patch object: %s: field not declared in schema (%w)", fault.Path, err)
}
