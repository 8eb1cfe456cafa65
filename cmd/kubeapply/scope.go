package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/openapi"
)

// scope chooses objects of a cluster, as the arguments of kubectl get do.
type scope struct {
	namespace     string
	allNamespaces bool
	// kind is nil for all kinds, and name empty for all objects of the kind.
	kind *openapi.Kind
	name string
}

func (s *scope) registerAllNamespaces(command *cobra.Command, usage string) {
	command.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, usage)
}

func (s scope) validate(command *cobra.Command) error {
	if s.allNamespaces && command.Flags().Lookup("namespace").Value.String() != "" {
		return errors.New("-A cannot go with -n")
	}
	return nil
}

// read returns the objects, of which there is at least one. Of all kinds it passes over those that
// it may not list, and returns why as skipped.
func (s scope) read(from *snapshot.Snapshot) (objects []*unstructured.Unstructured, skipped *inside.Unread, err error) {
	id := object.ID{Name: s.name}
	if !s.allNamespaces && (s.kind == nil || s.kind.Namespaced()) {
		id.Namespace = cmp.Or(s.namespace, from.Namespace(), "default")
	}
	if s.kind == nil {
		objects, skipped = from.Everything(id.Namespace)
	} else {
		if s.name != "" && s.allNamespaces && s.kind.Namespaced() {
			return nil, nil, errors.New("-A cannot go with a name; give its namespace with -n")
		}
		from.Prefer(s.kind.GroupVersionKind())
		id.GroupKind = s.kind.GroupVersionKind().GroupKind()
		objects, skipped = from.Answer(inside.Question{ID: id})
	}
	switch {
	case from.Err() != nil:
		return nil, nil, from.Err()
	case skipped != nil && (s.kind != nil || len(objects) == 0):
		return nil, nil, skipped
	case len(objects) == 0:
		return nil, nil, absent(id)
	}
	return objects, skipped, nil
}

func absent(id object.ID) error {
	place := "the cluster"
	if id.Namespace != "" {
		place = "the namespace " + id.Namespace
	}
	if id.Name != "" {
		return fmt.Errorf("%s has no %s %q", place, id.Kind, id.Name)
	}
	return fmt.Errorf("%s has no %s", place, cmp.Or(id.Kind, "objects"))
}
