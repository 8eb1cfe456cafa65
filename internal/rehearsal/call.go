package rehearsal

import (
	"context"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Call is one request of the tool, and what came of it. A collection's deletion is a call for each object.
type Call struct {
	inside.Request
	// Number is its place among all calls.
	Number int
	Err    error
	// Caused are the changes that the cluster made by itself because of it, but for the stand-ins'.
	Caused []inside.Change
	// Start and End are the cluster just before and just after it.
	Start, End Moment
}

// ID names the object that the call is about.
func (c *Call) ID() object.ID {
	return object.ID{GroupKind: c.Kind.GroupKind(), Namespace: c.Namespace, Name: c.Name}
}

// Writes reports whether the call asks for a change.
func (c *Call) Writes() bool { return c.Verb.Writes() }

// Agent tells one kind of client from another. It starts with the program's name and a slash.
func (c *Call) Agent() string { return c.Header.Get("User-Agent") }

// Program is the name in [Call.Agent].
func (c *Call) Program() string {
	name, _, _ := strings.Cut(c.Agent(), "/")
	return name
}

// Forces reports whether an apply takes fields from other managers.
func (c *Call) Forces() (force bool) {
	values := c.Query["force"]
	_ = runtime.Convert_Slice_string_To_bool(&values, &force, nil) // it takes any text
	return force
}

// NotServed reports whether the copy refused what a real cluster would have answered.
func (c *Call) NotServed() bool {
	status, refused := c.Err.(apierrors.APIStatus) // the server does not wrap its own
	return refused && status.Status().Code == http.StatusNotImplemented
}

// Content is the body of a write: an object, or a patch. It is nil if it cannot be read, and must not be changed.
func (c *Call) Content() any {
	if c.Object != nil {
		return map[string]any(c.Object)
	}
	value, err := object.ParseJSON(c.Body)
	if err != nil && c.Verb == inside.Apply {
		if text, err := yaml.YAMLToJSON(c.Body); err == nil {
			value, _ = object.ParseJSON(text)
		}
	}
	return value
}

// Manifest is the whole object that a call sends, or nil if it sends none.
func (c *Call) Manifest() object.Map {
	content := object.AsMap(c.Content())
	if content == nil || c.Verb != inside.Create && c.Verb != inside.Update && c.Verb != inside.Apply {
		return nil
	}
	content = object.WithOwnMetadata(content)
	if content.FillType(c.Kind); c.Namespace != "" {
		content.Ensure("metadata")["namespace"] = c.Namespace
	}
	return content
}

// Moment is the cluster at one time.
type Moment struct {
	cluster  *cluster.Cluster
	standIns *standIns
	// written is how many writes the stand-ins had made.
	written int
}

// Object returns the object of a call as it would be without the stand-ins, or nil if there is none.
func (m Moment) Object(ctx context.Context, about *Call) object.Map {
	content, _ := m.read(ctx, about)
	return content
}

// Cluster returns a fork in which the object of a call is as [Moment.Object] has it.
func (m Moment) Cluster(ctx context.Context, about *Call) *cluster.Cluster {
	fork := m.cluster.Fork()
	if content, undone := m.read(ctx, about); undone {
		_ = fork.Load(ctx, &unstructured.Unstructured{Object: content}) // it has been stored once
	}
	return fork
}

func (m Moment) read(ctx context.Context, about *Call) (content object.Map, undone bool) {
	stored, err := m.cluster.Get(ctx, about.Kind, about.ID().Key())
	if err != nil {
		return nil, false
	}
	return stored.Object, m.standIns.undo(stored.Object, m.written)
}
