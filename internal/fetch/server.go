package fetch

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// server is a [snapshot.Server]. Its context is the snapshot's, as all who ask share the answers.
type server struct {
	*Reader
	ctx context.Context
}

func (s server) request(resource snapshot.Resource, namespace string) *rest.Request {
	return s.rest.Get().AbsPath(snapshot.APIPath(resource.GVK().GroupVersion())).
		NamespaceIfScoped(namespace, namespace != "").Resource(resource.Plural)
}

// send retries by client-go's rules.
func (s server) send(request *rest.Request) ([]byte, error) {
	result := request.Do(s.ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func (s server) Get(resource snapshot.Resource, key types.NamespacedName) (*unstructured.Unstructured, error) {
	body, err := s.send(s.request(resource, key.Namespace).Name(key.Name))
	var obj *unstructured.Unstructured
	switch {
	case err == nil:
		obj, err = decode(resource, body)
	case isAboutObject(err):
		return nil, nil // it does not exist
	case apierrors.IsNotFound(err):
		err = snapshot.ErrVanished
	}
	if err != nil {
		return nil, s.failure("reading "+object.NewID(resource.GVK().GroupKind(), key).String(), err)
	}
	return obj, nil
}

// isAboutObject tells a 404 for an object from one for a URL that leads nowhere.
func isAboutObject(err error) bool {
	var status apierrors.APIStatus
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && errors.As(err, &status) &&
		status.Status().Details != nil && status.Status().Details.Name != ""
}

// decode gives an object its type, which the items of a list lack.
func decode(resource snapshot.Resource, text []byte) (*unstructured.Unstructured, error) {
	value, err := object.ParseJSON(text)
	if err != nil {
		return nil, fmt.Errorf("the answer is not JSON: %w", err)
	}
	return typed(resource, value)
}

func typed(resource snapshot.Resource, value any) (*unstructured.Unstructured, error) {
	content := object.AsMap(value)
	if content.String("metadata", "name") == "" {
		return nil, errors.New("the answer is no object with a name")
	}
	content["apiVersion"], content["kind"] = resource.APIVersion, resource.Kind
	return &unstructured.Unstructured{Object: content}, nil
}

func (s server) Document(version schema.GroupVersion) ([]byte, error) {
	body, err := s.send(s.rest.Get().AbsPath(snapshot.DocumentPath(version)))
	if err != nil {
		return nil, s.failure("reading the OpenAPI of "+version.String(), err)
	}
	return body, nil
}
