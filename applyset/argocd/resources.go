package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// resource is an object of the Application: in its manifests, live, or both.
type resource struct {
	Resource
	source manifest.Object
	// kind is nil while the server does not serve it.
	kind *openapi.Kind
	// target is the manifest with its namespace and tracking. All but its metadata is the source's.
	target, live object.Map
	// matches is set once the comparison has found no difference.
	matches bool
}

// content is what says how the resource is synced.
func (r *resource) content() object.Map {
	if r.target != nil {
		return r.target
	}
	return r.live
}

// refusal ties an error to the resource's file and line.
func (r *resource) refusal(err error, hint string) error {
	return advice.Error(r.source, wrap(r.content()), err, hint)
}

// resources returns the objects of the manifests, and then those that are tracked without one.
func (s *syncer) resources(ctx context.Context, warn func(*resource, string)) ([]*resource, error) {
	catalog, err := s.client.Catalog(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the server's kinds: %w", err)
	}
	var all []*resource
	index := map[object.ID]int{}
	for i, source := range s.set.Objects {
		r, err := s.resourceOf(catalog, source, i)
		if err != nil {
			return nil, err
		}
		switch at, repeated := index[r.id()]; {
		case s.settings.excludes(r.GVK.GroupKind()):
			warn(r, "is not synced, as Argo CD excludes its kind")
		case repeated && r.Key.Name != "":
			warn(r, "is in the manifests more than once, and Argo CD takes only the last")
			all[at] = r
		default:
			index[r.id()], all = len(all), append(all, r)
		}
	}
	for _, r := range all {
		if r.kind != nil && advice.CheckAddress(r.Key) == nil {
			if r.live, err = find(ctx, s.client, r.Resource); err != nil {
				return nil, r.refusal(err, "")
			}
		}
	}
	others, err := s.candidates(ctx, catalog, func(id object.ID) bool { _, found := index[id]; return found })
	for _, live := range others {
		if _, found := index[live.ID()]; !found && s.settings.tracking.Tracks(live) {
			index[live.ID()] = len(all)
			all = append(all, &resource{Resource: Resource{wrap(live).GroupVersionKind(), live.ID().Key()}, live: live})
		}
	}
	return all, err
}

func (s *syncer) resourceOf(catalog *openapi.Catalog, source manifest.Object, index int) (*resource, error) {
	content, err := object.Borrow(fmt.Sprintf("object %d", index+1), source.Unstructured)
	if err != nil {
		return nil, err
	}
	r := &resource{source: source, target: content}
	r.GVK = wrap(content).GroupVersionKind()
	r.kind, _ = catalog.Kind(r.GVK) // the sync refuses a kind that nothing defines
	marked := !isDefinition(content)
	if namespace := r.target.ID().Namespace; r.kind != nil && !r.kind.Namespaced() {
		r.target.Remove("metadata", "namespace")
		marked = marked || namespace != "" // Argo CD marks anew whatever it takes a namespace from
	} else if namespace = cmp.Or(namespace, s.Namespace); namespace != "" {
		r.target.Ensure("metadata")["namespace"] = namespace
	}
	r.Key = r.target.ID().Key()
	if marked {
		if err := mark(s.settings.tracking, r.target, s.Namespace); err != nil {
			return nil, r.refusal(err, "")
		}
	}
	return r, nil
}

// candidates returns the live objects that the Application may track. It need not return known ones.
func (s *syncer) candidates(ctx context.Context, catalog *openapi.Catalog, known func(object.ID) bool) (found []object.Map, err error) {
	for _, listed := range s.Inventory {
		versions := catalog.Versions(listed.GVK.GroupKind())
		if known(listed.id()) || len(versions) == 0 || s.settings.excludes(listed.GVK.GroupKind()) {
			continue
		}
		listed.GVK.Version = versions[0]
		live, err := find(ctx, s.client, listed)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", listed.id(), err)
		}
		if live != nil {
			found = append(found, live)
		}
	}
	if s.Inventory != nil {
		return found, nil
	}
	// The preferred version of each kind comes first.
	for _, gvk := range slices.CompactFunc(catalog.Kinds(), func(a, b schema.GroupVersionKind) bool { return a.GroupKind() == b.GroupKind() }) {
		if s.settings.excludes(gvk.GroupKind()) {
			continue
		}
		list, err := s.client.List(ctx, gvk, metav1.NamespaceAll, metav1.ListOptions{})
		if err != nil && !apierrors.IsMethodNotSupported(err) && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing each %s: %w", gvk.Kind, err)
		}
		for _, live := range list {
			found = append(found, live.Object)
		}
	}
	return found, nil
}

// objections returns why Argo CD does not start a sync of resources that it has compared.
func (s *syncer) objections(all []*resource) error {
	var errs []error
	for _, r := range all {
		if other, _ := s.settings.tracking.TrackerOf(r.live); other != "" && other != s.Name {
			shared := fmt.Errorf("belongs to the Application %q", other)
			if s.has("FailOnSharedResource=true") {
				errs = append(errs, r.refusal(shared, "FailOnSharedResource=true stops the whole sync"))
			} else {
				s.warn(r, shared.Error()+" too, and each sync takes it from the other")
			}
		}
		if r.target == nil {
			continue
		}
		if r.kind != nil && r.kind.Namespaced() && r.Key.Namespace == "" {
			errs = append(errs, r.refusal(advice.BadField(".metadata.namespace", "is missing"), "set it, or the Application's spec.destination.namespace"))
		}
		for _, option := range argorules.ListIn(r.target, argorules.OptionsAnnotation) {
			if !knownOption(option, false) {
				s.warn(r, fmt.Sprintf("has the sync option %q, which Argo CD does not read on an object", option))
			}
		}
	}
	return errors.Join(errs...)
}

// find returns the live object, or nil if there is none.
func find(ctx context.Context, client applyset.Client, r Resource) (object.Map, error) {
	live, err := client.Get(ctx, r.GVK, r.Key)
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return live.Object, nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// wrap gives nil for no content.
func wrap(content object.Map) *unstructured.Unstructured {
	if content == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: content}
}

func isDefinition(obj object.Map) bool { return wellknown.IsDefinition(obj.ID().GroupKind) }

func isNamespace(obj object.Map) bool { return wellknown.IsNamespace(obj.ID().GroupKind) }

// definedBy returns the kind that a CustomResourceDefinition defines.
func definedBy(definition object.Map) schema.GroupKind {
	return schema.GroupKind{Group: definition.String("spec", "group"), Kind: definition.String("spec", "names", "kind")}
}
