package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// controlledKind gets a status from a controller inside the server, a moment after each write.
const controlledKind = "FlowSchema"

// remote is the real server as a fixtures.Client, for the length of one case.
type remote struct {
	client  *server.Client
	catalog *openapi.Catalog
	probe   *probe
	stock   bool
	// written has the paths to clean up.
	written []objectPath
	// known has what was read and cannot have changed since. It saves most of the requests.
	known map[objectPath]*unstructured.Unstructured
	// uncompiled is set while a policy or a binding may not be in force as it is stored.
	uncompiled bool
	// failure is the first error that was no answer of the server's. It must not pass for a refusal.
	failure error
}

type request struct {
	method      string
	gvk         schema.GroupVersionKind
	key         types.NamespacedName
	subresource []string
	options     runtime.Object
	contentType string
	body        []byte
}

func (r *remote) Catalog(context.Context) (*openapi.Catalog, error) { return r.catalog, nil }

func (r *remote) Get(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error) {
	return r.do(ctx, request{method: http.MethodGet, gvk: gvk, key: key, subresource: subresource, options: &metav1.GetOptions{}})
}

func (r *remote) List(context.Context, schema.GroupVersionKind, string, metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	return nil, r.fail(errors.New("no generated step lists objects"))
}

func (r *remote) Create(ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	return r.send(ctx, request{method: http.MethodPost, gvk: obj.GroupVersionKind(), options: &options}, obj)
}

func (r *remote) Update(ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresource ...string) (*unstructured.Unstructured, error) {
	return r.send(ctx, request{method: http.MethodPut, gvk: obj.GroupVersionKind(), subresource: subresource, options: &options}, obj)
}

func (r *remote) UpdateScale(ctx context.Context, gvk schema.GroupVersionKind, scale *unstructured.Unstructured, options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return r.send(ctx, request{method: http.MethodPut, gvk: gvk, subresource: []string{"scale"}, options: &options}, scale)
}

func (r *remote) Patch(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error) {
	return r.do(ctx, request{http.MethodPatch, gvk, key, subresource, &options, string(patchType), data})
}

func (r *remote) Delete(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) error {
	_, err := r.do(ctx, request{method: http.MethodDelete, gvk: gvk, key: key, options: &options})
	return err
}

func (r *remote) send(ctx context.Context, q request, obj *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	q.key, q.contentType = types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, server.JSON
	if q.body, err = json.Marshal(obj.Object); err != nil {
		return nil, r.fail(err)
	}
	return r.do(ctx, q)
}

func (r *remote) do(ctx context.Context, q request) (*unstructured.Unstructured, error) {
	kind, err := r.catalog.Kind(q.gvk)
	if err != nil {
		return nil, err
	}
	collection := path.Join(server.Root(q.gvk.GroupVersion().String()), kind.Resource())
	if kind.Namespaced() {
		collection = path.Join(path.Dir(collection), "namespaces", q.key.Namespace, kind.Resource())
	}
	own := objectPath(path.Join(collection, q.key.Name))
	if q.method == http.MethodGet {
		return r.get(ctx, q, own)
	}
	if !isPolicy(own) {
		if err := r.awaitPolicies(ctx); err != nil {
			return nil, r.fail(err)
		}
	}
	r.forget(own)
	return r.exchange(ctx, q, own)
}

func (r *remote) get(ctx context.Context, q request, own objectPath) (*unstructured.Unstructured, error) {
	if known := r.known[own]; known != nil && len(q.subresource) == 0 {
		return known.DeepCopy(), nil
	}
	obj, err := r.exchange(ctx, q, own)
	if err == nil && len(q.subresource) == 0 && q.gvk.Kind != controlledKind && !transcript.SettlesLater(obj.Object) {
		r.known[own] = obj.DeepCopy()
	}
	return obj, err
}

func (r *remote) exchange(ctx context.Context, q request, own objectPath) (*unstructured.Unstructured, error) {
	target := path.Join(string(own), path.Join(q.subresource...))
	if q.method == http.MethodPost {
		target = path.Dir(target)
	}
	query, err := metav1.ParameterCodec.EncodeParameters(q.options, metav1.SchemeGroupVersion)
	if err != nil {
		return nil, r.fail(err)
	}
	code, reply, err := r.client.Do(ctx, q.method, target+"?"+query.Encode(), q.contentType, q.body)
	switch {
	case err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR; received from peer"):
		// A handler of the server's panicked, which resets the stream: a refusal like any other.
		return nil, apierrors.NewInternalError(err)
	case err != nil:
		return nil, r.fail(err)
	case reply == nil: // plain text, as for a path that is not served
		return nil, apierrors.NewGenericServerResponse(code, q.method, schema.GroupResource{}, q.key.Name, "", 0, false)
	case code >= http.StatusBadRequest:
		return nil, apierrors.FromObject(&unstructured.Unstructured{Object: reply})
	case q.method != http.MethodGet && !query.Has("dryRun"):
		if err := r.wrote(ctx, own, reply); err != nil {
			return nil, r.fail(err)
		}
	}
	return &unstructured.Unstructured{Object: withoutControllerWrites(reply)}, nil
}

func withoutControllerWrites(obj object.Map) object.Map {
	if obj.String("kind") != controlledKind {
		return obj
	}
	obj["status"] = map[string]any{}
	entries := slices.DeleteFunc(obj.List("metadata", "managedFields"), func(entry any) bool {
		return object.AsMap(entry).String("manager") == "api-priority-and-fairness-config-consumer-v1"
	})
	if obj.Map("metadata")["managedFields"] = entries; len(entries) == 0 {
		obj.Remove("metadata", "managedFields")
	}
	return obj
}

func (r *remote) fail(err error) error {
	if r.failure == nil {
		r.failure = err
	}
	return err
}

// read gives nil for an object that is not there, or that the server cannot show.
func (r *remote) read(ctx context.Context, target fixtures.Target) (object.Map, error) {
	key := types.NamespacedName{Namespace: target.Namespace, Name: target.Name}
	if key.Namespace == "" {
		key.Namespace = metav1.NamespaceDefault
	}
	if obj, err := r.Get(ctx, schema.FromAPIVersionAndKind(target.APIVersion, target.Kind), key); err == nil {
		return obj.Object, nil
	}
	return nil, r.failure
}
