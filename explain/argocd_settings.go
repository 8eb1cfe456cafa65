package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file reads an Application and argocd-cm, and says what a plan for Argo CD may miss.

const (
	argoNamespace = "argocd"
	argoConfigMap = "argocd-cm"
)

// argoSettings is what a plan has read, besides the options.
type argoSettings struct {
	application object.Map
	// home is the namespace that Argo CD runs in.
	home         string
	hasConfigMap bool
	inventory    inventory
	err          error
}

func applicationKind() runtimeschema.GroupVersionKind {
	return runtimeschema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}
}

// wanted returns the Application's key, whose namespace is empty if the user gave none.
func (a *argoApplier) wanted() types.NamespacedName {
	if namespace, name, qualified := strings.Cut(a.Options.Name, "/"); qualified {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Name: a.Options.Name}
}

func (a *argoApplier) fetch(ctx context.Context, c applyset.Client) error {
	if !a.FromLive {
		return nil
	}
	key := a.wanted()
	first, err := c.Get(ctx, applicationKind(), types.NamespacedName{Namespace: cmp.Or(key.Namespace, argoNamespace), Name: key.Name})
	found := []*unstructured.Unstructured{first}
	if key.Namespace == "" && apierrors.IsNotFound(err) {
		found, err = c.List(ctx, applicationKind(), metav1.NamespaceAll, metav1.ListOptions{FieldSelector: "metadata.name=" + key.Name})
	}
	if err = askIfInstalled("Argo CD", err); err != nil && key.Namespace == "" {
		return fmt.Errorf("looking for the Application %s: %w; if it is not in the namespace %s, name it as NAMESPACE/NAME", key.Name, err, argoNamespace)
	} else if err != nil {
		return fmt.Errorf("reading the Application %s: %w", key, err)
	}
	for _, application := range found { // without the ConfigMap, the settings are unchecked
		_, _ = c.Get(ctx, runtimeschema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, types.NamespacedName{Namespace: homeOf(contentOf(application)), Name: argoConfigMap})
	}
	return ctx.Err()
}

func homeOf(application object.Map) string {
	return cmp.Or(application.String("status", "controllerNamespace"), application.ID().Namespace)
}

func (a *argoApplier) useDump(live []*unstructured.Unstructured) {
	if !a.FromLive {
		return
	}
	s := &a.settings
	if s.application, s.err = a.findApplication(live); s.err != nil {
		return
	}
	s.home, a.Options.Settings = homeOf(s.application), nil
	for _, obj := range live {
		if content := contentOf(obj); content.ID() == (object.ID{GroupKind: runtimeschema.GroupKind{Kind: "ConfigMap"}, Namespace: s.home, Name: argoConfigMap}) {
			configMap := struct{ Data map[string]string }{}
			s.err = errors.Join(s.err, decodeLive(content, &configMap))
			a.Options.Settings, s.hasConfigMap = configMap.Data, true
		}
	}
	if s.err = errors.Join(s.err, a.readApplication()); s.err != nil {
		return
	}
	// The status may be behind, and Argo CD itself goes by the marks.
	for _, obj := range live {
		if a.mayTouch(obj) {
			a.Options.Inventory = append(a.Options.Inventory, argocd.Resource{GVK: obj.GroupVersionKind(), Key: contentOf(obj).ID().Key()})
		}
	}
	a.index = indexed(a.manifests, a.namespace())
}

func (a *argoApplier) mayTouch(live *unstructured.Unstructured) bool {
	return a.tracks(contentOf(live))
}

func (a *argoApplier) findApplication(live []*unstructured.Unstructured) (object.Map, error) {
	key, named := a.wanted(), map[string]object.Map{}
	for _, obj := range live {
		if id := contentOf(obj).ID(); id.GroupKind == applicationKind().GroupKind() && id.Name == key.Name {
			named[id.Namespace] = contentOf(obj)
		}
	}
	namespace, namespaces := cmp.Or(key.Namespace, argoNamespace), slices.Sorted(maps.Keys(named))
	switch {
	case named[namespace] != nil:
		return named[namespace], nil
	case key.Namespace == "" && len(named) == 1:
		return named[namespaces[0]], nil
	case key.Namespace == "" && len(named) > 1:
		return nil, fmt.Errorf("the namespaces %s each have an Application %s: name it as NAMESPACE/NAME", listed(namespaces), key.Name)
	default:
		return nil, fmt.Errorf("the live objects lack the Application %s, which has the options and the inventory: check the name, or for a dump add the output of %s",
			a.Options.Name, display.Command("kubectl", "get", "applications.argoproj.io/"+key.Name, "configmaps/"+argoConfigMap, "--namespace="+namespace, "-o", "yaml"))
	}
}

func decodeLive(content object.Map, into any) error {
	if err := json.Unmarshal(display.Compact(content), into); err != nil {
		return fmt.Errorf("%s: %w", content.ID(), err)
	}
	return nil
}

func (a *argoApplier) readApplication() error {
	var read struct {
		Metadata struct{ Annotations map[string]string }
		Spec     struct {
			Destination       struct{ Server, Name, Namespace string }
			IgnoreDifferences []argocd.IgnoreRule
			SyncPolicy        struct {
				SyncOptions []string
				Automated   *struct {
					Enabled           *bool
					Prune, AllowEmpty bool
				}
			}
		}
		Status struct {
			Resources []struct {
				Group, Version, Kind, Namespace, Name string
				Status                                argocd.Status
				Hook                                  bool
			}
		}
	}
	s, o := &a.settings, &a.Options
	if err := decodeLive(s.application, &read); err != nil {
		return err
	}
	id, spec := s.application.ID(), read.Spec
	if spec.Destination.Server+spec.Destination.Name == "" {
		return fmt.Errorf("%s: spec.destination names no cluster, so Argo CD does not sync it", id)
	}
	if o.Name = id.Name; id.Namespace != s.home {
		o.Name = id.Namespace + "_" + id.Name
	}
	o.Namespace, o.Annotations, o.SyncOptions, o.IgnoreDifferences = spec.Destination.Namespace, read.Metadata.Annotations, spec.SyncPolicy.SyncOptions, spec.IgnoreDifferences
	if automated := spec.SyncPolicy.Automated; !o.Prune && automated != nil && (automated.Enabled == nil || *automated.Enabled) {
		o.Automated, o.Prune, o.AllowEmpty = true, automated.Prune, automated.AllowEmpty
	}
	o.ConfirmPrune, o.Inventory = true, []argocd.Resource{}
	for _, r := range read.Status.Resources {
		if resource := (argocd.Resource{
			GVK: runtimeschema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}, Key: types.NamespacedName{Namespace: r.Namespace, Name: r.Name},
		}); !r.Hook {
			o.Inventory = append(o.Inventory, resource)
			s.inventory.add(resource.GVK, resource.Key, r.Status == argocd.Synced)
		}
	}
	return nil
}

func (a *argoApplier) isSettings(id object.ID) bool {
	return id.GroupKind == applicationKind().GroupKind() || id.GroupKind.String() == "ConfigMap" && id.Name == argoConfigMap
}

func (a *argoApplier) usable() error { return a.settings.err }

func (a *argoApplier) elsewhere() string {
	application := a.settings.application
	for _, own := range [][2]string{{"server", "https://kubernetes.default.svc"}, {"name", "in-cluster"}} {
		if given := application.String("spec", "destination", own[0]); given != "" && strings.TrimSuffix(given, "/") != own[1] {
			return fmt.Sprintf("%s has the spec.destination.%s %q", application.ID(), own[0], given)
		}
	}
	return ""
}
