package cluster

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// maxUnknownFields is how many of a body's unknown fields are reported, as on the server.
const maxUnknownFields = 100

// decode decodes a body, and treats its unknown fields as the request's field validation says.
func (r *request) decode(m model, kind *schema.Kind, body object.Map) (object.Map, error) {
	if err := kind.CheckType(body); err != nil {
		return nil, err
	}
	r.undecoded = body
	obj, unknown, err := m.decode(body)
	if err != nil || r.validation == metav1.FieldValidationIgnore {
		return obj, err
	}
	if unknown = unknown[:min(len(unknown), maxUnknownFields)]; r.exchange != nil {
		return obj, r.checkStrictly(unknown)
	}
	var faults []error
	for _, path := range unknown {
		fault := &object.FieldError{Object: r.key.String(), Path: "." + path, Problem: fieldset.UnknownField + r.hint(kind, body, path)}
		if r.validation == metav1.FieldValidationStrict {
			faults = append(faults, fault)
		} else {
			fault.Problem = "is dropped as an " + fault.Problem
			r.warn(fault.Error())
		}
	}
	return obj, errors.Join(faults...)
}

// hint says what to do about an unknown field. path is spelled spec.containers[0].x.
func (r *request) hint(kind *schema.Kind, body map[string]any, path string) string {
	if release, found := r.catalog.ReleaseWithField(kind.GVK, "."+path); found {
		return fmt.Sprintf(" in Kubernetes %s (%s has it)", r.catalog.Release(), release)
	}
	var holder *schema.Type
	var name string
	if steps, err := fieldset.Parse("."+path, kind.Root, body); err == nil && len(steps) > 0 {
		last := len(steps) - 1
		holder = steps[:last].Type(kind.Root)
		name, _ = steps[last].Field()
	}
	return ": " + fieldset.UnknownFieldFix(holder, name)
}

// withRelease adds, to an apply's error about a field that this release lacks, one that has it.
func (r *request) withRelease(err error) error {
	var fault *object.FieldError
	if !errors.As(err, &fault) {
		return err
	}
	if _, lacking := (*openapi.Kind)(schema.NewHandle(r.kind)).Field(fault.Path); lacking == nil {
		return err
	}
	if release, found := r.catalog.ReleaseWithField(r.kind.GVK, fault.Path); found {
		return fmt.Errorf("%w (Kubernetes %s lacks it, and %s has it)", err, r.catalog.Release(), release)
	}
	return err
}
