package reads_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/remote"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// server is a cluster, or a real server behind the same methods.
type server interface {
	applyset.Client
	ListPage(context.Context, schema.GroupVersionKind, string, metav1.ListOptions) (*unstructured.UnstructuredList, error)
	Watch(context.Context, schema.GroupVersionKind, string, metav1.ListOptions) (watch.Interface, error)
	DeleteCollection(context.Context, schema.GroupVersionKind, string, metav1.DeleteOptions, metav1.ListOptions) (*unstructured.UnstructuredList, error)
}

type realServer struct {
	*remote.Client
	dynamic dynamic.Interface
}

func (s realServer) resource(gvk schema.GroupVersionKind, namespace string) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(gvk) // it is right for every kind that is listed here
	return s.dynamic.Resource(plural).Namespace(namespace)
}

func (s realServer) ListPage(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return s.resource(gvk, namespace).List(ctx, options)
}

func (s realServer) Watch(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	return s.resource(gvk, namespace).Watch(ctx, options)
}

func (s realServer) DeleteCollection(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.DeleteOptions, which metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return nil, s.resource(gvk, namespace).DeleteCollection(ctx, options, which)
}

// TestReadsAreThoseOfARealServer plays each story on both sides, and compares what they note.
func TestReadsAreThoseOfARealServer(t *testing.T) {
	config := controlplane.ForTest(t).Config()
	config.WarningHandler = rest.NoWarnings{}
	version, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion()
	check(t, err)
	catalog, err := openapi.Release(version.Major + "." + version.Minor)
	check(t, err)
	client, err := remote.New(config)
	check(t, err)
	sides := []server{cluster.New(cluster.Options{Catalog: catalog}), realServer{client, dynamic.NewForConfigOrDie(config)}}

	for name, story := range map[string]func(*play){
		"pages": pages, "watches": watches, "labels": everyFieldLabel, "values": fieldValues,
		"custom": customResources, "collections": collections, "events": events,
	} {
		t.Run(name, func(t *testing.T) {
			var notes [2][]string
			for i, side := range sides {
				p := &play{t: t, server: side, catalog: catalog, namespace: name}
				p.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
				story(p)
				notes[i] = p.notes
			}
			if diff := cmp.Diff(notes[1], notes[0]); diff != "" || len(notes[0]) == 0 {
				t.Errorf("of %d notes (-real +ours):\n%s", len(notes[0]), diff)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play is one story on one side.
type play struct {
	t *testing.T
	server
	catalog   *openapi.Catalog
	namespace string
	notes     []string
	// versions numbers the resourceVersions in the order that they are met, since the sides count differently.
	versions []string
}

func (p *play) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *play) parse(text string) *unstructured.Unstructured {
	data, err := yaml.YAMLToJSON([]byte(text))
	check(p.t, err)
	obj := &unstructured.Unstructured{}
	check(p.t, obj.UnmarshalJSON(data))
	if obj.GetNamespace() == "" {
		obj.SetNamespace(p.namespace)
	}
	return obj
}

func (p *play) apply(text string) *unstructured.Unstructured {
	p.t.Helper()
	obj := p.parse(text)
	data, err := obj.MarshalJSON()
	check(p.t, err)
	stored, err := p.Patch(p.t.Context(), obj.GroupVersionKind(), keyOf(obj), types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: "test"})
	check(p.t, err)
	p.name(stored)
	return stored
}

func (p *play) merge(obj *unstructured.Unstructured, patch string, subresource ...string) {
	p.t.Helper()
	stored, err := p.Patch(p.t.Context(), obj.GroupVersionKind(), keyOf(obj), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "editor"}, subresource...)
	check(p.t, err)
	p.name(stored)
}

func (p *play) remove(obj *unstructured.Unstructured) {
	p.t.Helper()
	check(p.t, p.Delete(p.t.Context(), obj.GroupVersionKind(), keyOf(obj), metav1.DeleteOptions{}))
}

func keyOf(obj *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func (p *play) name(obj *unstructured.Unstructured) string {
	if !slices.Contains(p.versions, obj.GetResourceVersion()) {
		p.versions = append(p.versions, obj.GetResourceVersion())
	}
	return fmt.Sprintf("%s %s@%d %v", obj.GetAPIVersion(), keyOf(obj), slices.Index(p.versions, obj.GetResourceVersion()), obj.GetLabels())
}

func outcome(err error) string {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return fmt.Sprint(err)
	}
	status := refusal.Status()
	text := fmt.Sprint(status.Code, " ", status.Reason)
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			text += fmt.Sprint(" ", cause.Type, " ", cause.Field)
		}
	}
	return text
}

// list notes a page, and returns its continue token.
func (p *play) list(about string, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) string {
	list, err := p.ListPage(p.t.Context(), gvk, namespace, options)
	if err != nil {
		p.note("%s: %s", about, outcome(err))
		return ""
	}
	p.note("%s: %s, continues: %v", about, list.GetKind(), list.GetContinue() != "")
	if count := list.GetRemainingItemCount(); count != nil {
		p.note("%s: %d remain", about, *count)
	}
	for _, item := range list.Items {
		p.note("%s: %s", about, p.name(&item))
	}
	return list.GetContinue()
}

// watch returns a function that notes the next events.
func (p *play) watch(about string, gvk schema.GroupVersionKind, options metav1.ListOptions) (read func(count int)) {
	w, err := p.Watch(p.t.Context(), gvk, p.namespace, options)
	if err != nil {
		p.note("%s: %s", about, outcome(err))
		return func(int) {}
	}
	p.t.Cleanup(w.Stop)
	return func(count int) {
		for range count {
			select {
			case event := <-w.ResultChan():
				if obj, is := event.Object.(*unstructured.Unstructured); is {
					p.note("%s: %s %s %v", about, event.Type, p.name(obj), obj.GetFinalizers())
				} else {
					p.note("%s: %q", about, event.Type)
				}
			case <-time.After(time.Minute):
				p.t.Fatalf("%s: no event came after %q", about, p.notes)
			}
		}
	}
}
