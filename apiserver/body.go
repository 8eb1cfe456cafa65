package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/yamlalias"
)

// readBody takes in the body of a write, and decodes it unless it is a patch.
func (r *request) readBody() (err error) {
	if r.http.Method == http.MethodGet || r.http.Body == nil {
		return nil
	}
	var overflow *http.MaxBytesError
	if r.http.ContentLength <= patch.MaxBytes {
		r.Body, err = io.ReadAll(http.MaxBytesReader(r.w, r.http.Body, patch.MaxBytes))
	}
	switch {
	case r.http.ContentLength > patch.MaxBytes, errors.As(err, &overflow):
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", patch.MaxBytes))
	case err != nil:
		return badRequest("reading the body: %v", err)
	case r.Verb == inside.Create || r.Verb == inside.Update:
		r.Object, r.undecodable = r.decodeBody()
	case r.Verb == inside.Delete || r.Verb == inside.DeleteCollection:
		r.DeleteOptions, r.undecodable = r.readDeleteOptions()
		r.DryRun = len(r.DeleteOptions.DryRun) > 0
	}
	if r.Verb == inside.Create && r.Subresource == "" {
		r.Name = r.Object.String("metadata", "name")
	}
	return nil
}

func (r *request) decodeBody() (object.Map, error) {
	switch cmp.Or(r.ContentType, jsonType) {
	case jsonType:
		return r.decodeJSON(r.Body)
	case yamlType:
		data, repeated, err := yamlalias.ToJSON(r.Body, patch.MaxBytes)
		if err != nil {
			return nil, badRequest("the body cannot be read as YAML: %v", err)
		}
		if repeated != nil {
			r.exchange.Repeated = []error{repeated}
		}
		return r.decodeJSON(data)
	case protobufType:
		if r.kind == nil || r.kind.Custom == nil || r.Subresource == scaleSubresource {
			return r.decodeProtobuf()
		}
		return nil, unsupportedMedia("a custom resource cannot be sent as protobuf; send %s or %s", jsonType, yamlType)
	default:
		return nil, unsupportedMedia("the body of the request was in an unknown format (%.80q); accepted media types include: %s, %s, %s",
			r.ContentType, jsonType, yamlType, protobufType)
	}
}

func (r *request) decodeJSON(data []byte) (object.Map, error) {
	var value any
	repeated, err := kjson.UnmarshalStrict(data, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return nil, badRequest("the body is not JSON: %v", err)
	}
	if object.AsMap(value) == nil {
		return nil, badRequest("the body must be an object, but is %s", object.TypeName(value))
	}
	r.exchange.Repeated = append(r.exchange.Repeated, repeated...)
	return object.AsMap(value), nil
}

// sent returns the body as an object of the wanted kind, at the URL's address. The cluster finds an
// object by what it says of itself, so the two must agree.
func (r *request) sent(want runtimeschema.GroupVersionKind) (*unstructured.Unstructured, error) {
	if r.undecodable != nil {
		return nil, r.undecodable
	}
	content := object.WithOwnMetadata(r.Object)
	if r.kind.Custom == nil || want != r.Kind { // the server knows the type of a typed object
		content.FillType(want)
	}
	switch apiVersion, kind := content.String("apiVersion"), content.String("kind"); {
	case kind == "":
		return nil, badRequest("Object 'Kind' is missing in the body")
	case apiVersion != want.GroupVersion().String():
		return nil, badRequest("the API version in the data (%.80s) does not match the expected API version (%s)", apiVersion, want.GroupVersion())
	case kind != want.Kind:
		return nil, badRequest("%.80s in version %q cannot be handled as a %s", kind, want.Version, want.Kind)
	}
	if value := content["metadata"]; value != nil && object.AsMap(value) == nil {
		return nil, badRequest("metadata must be a map, but is %s", object.TypeName(value))
	}
	metadata := content.Ensure("metadata")
	if name := metadata.String("name"); name != r.Name {
		return nil, badRequest("the name of the object (%.253s) does not match the name on the URL (%.253s)", name, r.Name)
	}
	switch namespace := metadata["namespace"]; {
	case !r.kind.Namespaced:
	case namespace == nil || namespace == "":
		metadata["namespace"] = r.Namespace
	case namespace != r.Namespace:
		return nil, badRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	return &unstructured.Unstructured{Object: content}, nil
}
