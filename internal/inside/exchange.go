package inside

import (
	"context"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// Exchange is what a call that comes by HTTP says and learns, beyond a method's arguments and results.
type Exchange struct {
	// Repeated tells the cluster of the keys that the body had twice, in the decoder's words.
	Repeated []error
	// Lenient marks a body whose format the server cannot read strictly. An unknown field then gets
	// at most a warning.
	Lenient bool
	// NotOlderThan is the resourceVersion that a get asks for, if any.
	NotOlderThan string
	// Deleter is logged as the manager of a delete, whose options name none.
	Deleter string

	// Created says that there was no such object before.
	Created bool
	// Deleted is the object that a delete answers with. It is nil where the server answers with a Status.
	Deleted *unstructured.Unstructured
	// GoneUID is set if the delete removed the object, and did not only mark it.
	GoneUID string
}

// Request is an HTTP request that an apiserver.Server is about to serve.
type Request struct {
	// Verb is empty if the method does not go with the URL. Where that names no resource, it is the
	// method in lower case.
	Verb Verb
	// Path is the URL's. It is all that a request for discovery or the like has.
	Path     string
	Resource runtimeschema.GroupVersionResource
	// Kind is zero if the cluster does not serve the resource.
	Kind runtimeschema.GroupVersionKind
	// Name is the body's, for a create. Once that is served, it is the stored object's.
	Namespace, Name, Subresource string
	LabelSelector, FieldSelector string
	Manager                      string
	DryRun                       bool
	// Object is the decoded body of a create or an update, and must not be changed.
	Object object.Map
	// Body is as it was sent.
	Body        []byte
	ContentType string
	// DeleteOptions are those of a delete.
	DeleteOptions metav1.DeleteOptions
	Query         url.Values
	Header        http.Header
	// Warnings are those of a write, once it is served.
	Warnings []warning.Warning
}

// Interceptor stands between an apiserver.Server and its cluster.
type Interceptor struct {
	// Around is called concurrently, and may be nil. serve sends the answer, or else returns the
	// error that refuses the request. The error of Around is the one that is sent.
	Around func(ctx context.Context, request *Request, serve func() error) error
	// OneShape serves every version of a kind that has a conversion webhook, as if they were alike.
	OneShape bool
}

// ServerDoor leads to the inside of the apiserver.Server that embeds it.
type ServerDoor struct{ intercept func(Interceptor) }

// NewServerDoor returns a door through which [Intercept] calls intercept.
func NewServerDoor(intercept func(Interceptor)) ServerDoor { return ServerDoor{intercept} }

func (d ServerDoor) serverDoor() ServerDoor { return d }

// Intercept passes a server's later requests through an interceptor.
func Intercept(server interface{ serverDoor() ServerDoor }, interceptor Interceptor) {
	server.serverDoor().intercept(interceptor)
}
