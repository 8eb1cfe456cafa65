package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// History is what has happened to one field of one object. It prints as a line for each change.
type History struct {
	// Changes are the writes that changed the field's value or its owners, oldest first.
	Changes []Change `json:"changes"`
	// Forgotten says that there may have been changes before the first. The server remembers the last
	// 10,000 writes to all objects, and fewer once those have replaced about 8 MiB.
	Forgotten bool `json:"forgotten,omitempty"`
}

// Change is one write in a [History]. Its Write counts the remembered writes to the object, from 0.
type Change struct {
	explain.Change
	// Manager made the write. It is the request's field manager or, for want of one, the program in its
	// User-Agent. It is empty for an object of a dump.
	Manager string `json:"manager"`
	// Verb is create, update, patch, apply, delete or load.
	Verb        string `json:"verb"`
	Subresource string `json:"subresource,omitempty"`
	// ResourceVersion is the server's after the write.
	ResourceVersion string `json:"resourceVersion"`
}

// History says who changed a field of an object, such as ".spec.replicas" or
// `.status.conditions[type="Ready"].status`. It covers the writes that came by HTTP, those made
// through [Server.Cluster], and the server's own. One that was refused or changed nothing is not there.
//
// The object may be deleted by now. A Secret's values are masked. A path that the object had after
// none of the writes is an [*openapi.FieldError].
func (s *Server) History(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, path string) (*History, error) {
	history, err := s.history(ctx, gvk, key, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.NewID(gvk.GroupKind(), key), err)
	}
	return history, nil
}

func (s *Server) history(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, path string) (*History, error) {
	past, err := inside.Of(s.Cluster()).Past(ctx, gvk, key)
	if err != nil {
		return nil, err
	}
	history := &History{Forgotten: past.Forgotten}
	if past.Before == nil && len(past.Changes) == 0 {
		if past.Forgotten {
			return history, nil
		}
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, key.Name)
	}
	writes := []explain.Write{writeOf("", past.Before)}
	for _, change := range past.Changes {
		writes = append(writes, writeOf(labelOf(change), change.New))
	}
	catalog, err := s.Cluster().Catalog(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := explain.History(path, writes, explain.HistoryOptions{Catalog: catalog})
	for _, change := range changes {
		if change.Write--; change.Write >= 0 { // the first is no write, but where they start from
			by := past.Changes[change.Write]
			history.Changes = append(history.Changes, Change{change, by.Manager, string(by.Verb), by.Subresource, strconv.FormatUint(by.Revision, 10)})
		}
	}
	return history, err
}

func writeOf(label string, content object.Map) explain.Write {
	if content == nil {
		return explain.Write{Label: label}
	}
	return explain.Write{Label: label, Object: &unstructured.Unstructured{Object: content}}
}

// labelOf gives a label such as "update of scale by autoscaler".
func labelOf(change inside.Change) string {
	label := string(change.Verb)
	if change.Subresource != "" {
		label += " of " + change.Subresource
	}
	if change.Manager != "" {
		label += " by " + change.Manager
	}
	if change.Cause != (object.ID{}) && change.Cause != change.ID {
		label += ", because of " + change.Cause.String()
	}
	return label
}

func (h *History) String() string {
	var text strings.Builder
	if h.Forgotten {
		text.WriteString("(earlier writes are forgotten)\n")
	}
	changes := make([]explain.Change, len(h.Changes))
	for i, change := range h.Changes {
		changes[i] = change.Change
	}
	_ = render.History(&text, changes, render.Options{}) // a Builder takes everything
	return cmp.Or(text.String(), "no write changed it\n")
}
