package main

import (
	"errors"
	"fmt"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/schema/table"
)

// release is what either route learns of a Kubernetes release.
type release struct {
	header      table.Header
	resources   []schema.Resource
	definitions map[string]object.Map
	source      *source
}

// table joins the OpenAPI with what the Go source says of each field.
func (r *release) table() (string, error) {
	var failures []error
	compiler := schema.Compiler{Definitions: r.definitions, Declare: func(owner *schema.Type, field *schema.Field) {
		if err := errors.Join(r.source.declare(owner.Name, field), r.checkSchema(owner, field)); err != nil {
			failures = append(failures, fmt.Errorf("%s.%s: %w", owner.Name, field.Name, err))
		}
	}}
	text, err := table.Write(r.header, r.resources, compiler.Named)
	return text, errors.Join(append(failures, err)...)
}

// checkSchema keeps a reference to a missing definition from becoming a field that takes anything.
func (r *release) checkSchema(owner *schema.Type, field *schema.Field) error {
	defined := func(name string) bool { return r.definitions[name] != nil }
	if failure := schema.Check(r.definitions[owner.Name].Get("properties", field.Name), defined); failure != nil {
		return failure
	}
	return nil
}
