package cluster

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// forPlugins returns the request as the admission plugins see it.
func (r *request) forPlugins(operation Operation, obj, live object.Map) *admission.Request {
	return &admission.Request{
		Context: r.ctx, Operation: admission.Operation(operation), Kind: r.kind, ID: r.addressed(),
		SentName: cmp.Or(r.name.Name, r.key.Name), Subresource: r.subresource,
		Object: obj, Old: live, Undecoded: r.undecoded, Manager: r.manager, DryRun: r.dryRun, Now: r.now,
		Stock: r.cluster.options.Stock, Catalog: r.catalog, Server: pluginServer{r},
	}
}

// pluginServer is the [admission.Server] of a request.
type pluginServer struct{ *request }

func (s pluginServer) Get(gvk runtimeschema.GroupVersionKind, namespace, name string) (object.Map, admission.Presence) {
	stored, presence := s.reads.lookUp(object.ID{GroupKind: gvk.GroupKind(), Namespace: namespace, Name: name})
	if presence != admission.Present {
		return nil, presence
	}
	return s.contentAt(gvk, stored), presence
}

func (s pluginServer) List(gvk runtimeschema.GroupVersionKind, namespace string) (contents []object.Map) {
	for _, stored := range s.reads.list(gvk.GroupKind(), namespace) {
		contents = append(contents, s.contentAt(gvk, stored))
	}
	return contents
}

// contentAt returns a stored object with its defaults, which a dump written by hand may lack. Where
// the catalog cannot give it at gvk, it is as it was stored.
func (s pluginServer) contentAt(gvk runtimeschema.GroupVersionKind, stored *record) object.Map {
	if stored = s.reads.withStaged(stored); stored.loadedAs == nil && gvk.Group == "" { // it has one version, so no schema is needed
		return stored.content
	}
	kind, err := s.catalog.Kind(gvk)
	if err != nil {
		return stored.content
	}
	content, err := modelOf(s.catalog, schema.Of(kind)).read(stored)
	if err != nil {
		return stored.content
	}
	return content
}

func (s pluginServer) HoldsAll(kind runtimeschema.GroupKind, namespace string) bool {
	return s.reads.holdsAll(kind, namespace)
}

func (s pluginServer) KnowsAllKinds() bool { return s.reads.knowsAllKinds() }

func (s pluginServer) HoldsDump() bool { return s.reads.holdsDump() }

func (s pluginServer) Seen() string {
	if s.reads.store.source != nil {
		return "the readable part of the cluster"
	}
	return "the dump"
}

func (s pluginServer) Registrations(gvk runtimeschema.GroupVersionKind) (registrations []*admission.Registration) {
	for _, stored := range s.reads.list(gvk.GroupKind(), "") {
		if stored.registration.Load() == nil {
			stored.registration.CompareAndSwap(nil, admission.NewRegistration(s.contentAt(gvk, stored), s.kind.Minor))
		}
		registrations = append(registrations, stored.registration.Load())
	}
	return registrations
}

func (s pluginServer) Convert(obj object.Map, version runtimeschema.GroupVersion) (object.Map, error) {
	converted, _, err := s.model.convert(obj, version.String())
	return converted, err
}

func (s pluginServer) Options(operation admission.Operation) object.Map {
	var dryRun []string
	if s.dryRun {
		dryRun = []string{metav1.DryRunAll}
	}
	manager := s.manager
	if manager == defaultManager {
		manager = ""
	}
	kind, options := "UpdateOptions", runtime.Object(&metav1.UpdateOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: s.validation})
	switch operation {
	case admission.Create: // with the same fields
		kind = "CreateOptions"
	case admission.Delete:
		kind, options = "DeleteOptions", cmp.Or(s.deleteOptions, &metav1.DeleteOptions{})
	case admission.Update:
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(options) // it cannot fail for these types
	content["apiVersion"], content["kind"] = metav1.SchemeGroupVersion.String(), kind
	return content
}

func (s pluginServer) Warn(text string)             { s.warn(text) }
func (s pluginServer) NotChecked(name, text string) { s.unchecked(name, warning.NotCheckedPrefix+text) }
func (s pluginServer) Assumed(text string)          { s.NotChecked("", text) }
func (s pluginServer) WarnOnce(text string)         { s.cluster.warnOnce(s.ctx, text) }
