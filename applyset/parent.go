package applyset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
)

// The labels and annotations of KEP-3659.
const (
	parentTypeLabel      = "applyset.kubernetes.io/is-parent-type"
	toolingAnnotation    = wellknown.ToolingAnnotation
	kindsAnnotation      = wellknown.ApplySetKindsAnnotation
	resourcesAnnotation  = "applyset.kubernetes.io/contains-group-resources" // before kubectl 1.29
	namespacesAnnotation = wellknown.ApplySetNamespacesAnnotation
)

const (
	tool        = "kubectl"
	toolVersion = "v1.34.3"
)

// parent is the object that records where an ApplySet's members are.
type parent struct {
	kind *openapi.Kind
	key  types.NamespacedName
	// tooling is the annotation's value, if the parent is to keep it.
	tooling string
}

// scope is where members may be: each of the kinds, in each of the namespaces.
type scope struct {
	kinds      sets.Set[string] // as in "Deployment.apps"
	namespaces sets.Set[string]
}

func newScope() scope { return scope{sets.New[string](), sets.New[string]()} }

func (s scope) union(other scope) scope {
	return scope{s.kinds.Union(other.kinds), s.namespaces.Union(other.namespaces)}
}

func (p parent) id() string {
	gvk := p.kind.GroupVersionKind()
	sum := sha256.Sum256([]byte(strings.Join([]string{p.key.Name, p.key.Namespace, gvk.Kind, gvk.Group}, ".")))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1"
}

// builtIn reports whether the parent is of a kind that kubectl creates by itself.
func (p parent) builtIn() bool {
	gvk := p.kind.GroupVersionKind()
	return gvk.Group == "" && (gvk.Kind == "Secret" || gvk.Kind == "ConfigMap")
}

func (r *run) resolveParent(ctx context.Context) (p parent, err error) {
	resource, name, qualified := strings.Cut(r.ApplySet, "/")
	if !qualified {
		resource, name = "secrets", r.ApplySet
	}
	if p.kind, err = r.catalog.Find(resource); err != nil {
		return p, err
	}
	if p.key.Name = name; p.kind.Namespaced() {
		if p.key.Namespace = r.Namespace; r.Namespace == "" {
			return p, errors.New("it is namespaced, so --namespace must be given, even for default")
		}
	}
	if name == "" {
		return p, errors.New("it has no name: write it as [RESOURCE[.GROUP]/]NAME")
	}
	if err := advice.CheckAddress(p.key); err != nil || p.builtIn() {
		return p, err
	}
	definitions, err := r.client.List(ctx, wellknown.DefinitionKind(), "", metav1.ListOptions{LabelSelector: parentTypeLabel})
	if err != nil {
		return p, fmt.Errorf("listing the kinds that may be parents: %w", err)
	}
	definition := p.kind.Resource() + "." + p.kind.GroupVersionKind().Group
	if !slices.ContainsFunc(definitions, func(crd *unstructured.Unstructured) bool { return crd.GetName() == definition }) {
		return p, fmt.Errorf("it must be a Secret, a ConfigMap, or a custom resource whose definition has the label %s", parentTypeLabel)
	}
	return p, nil
}

// readParent returns the scope that the parent records, which is empty for a new set.
func (r *run) readParent(ctx context.Context, p *parent) (scope, error) {
	recorded := newScope()
	live, err := r.client.Get(ctx, p.kind.GroupVersionKind(), p.key)
	switch {
	case apierrors.IsNotFound(err) && p.builtIn():
		return recorded, nil
	case apierrors.IsNotFound(err):
		return recorded, fmt.Errorf("kubectl does not create a custom parent: create it with the label %s=%s and the annotations %s=%s/%s and %s=\"\"",
			wellknown.ApplySetIDLabel, p.id(), toolingAnnotation, tool, toolVersion, kindsAnnotation)
	case err != nil:
		return recorded, err
	}
	if err := p.checkIdentity(live); err != nil {
		return recorded, err
	}
	annotations := live.GetAnnotations()
	if hasToolingFromKubectl(live) {
		p.tooling = annotations[toolingAnnotation] // the best guess at the version of the user's kubectl
	}
	recorded.namespaces.Insert(splitList(annotations[namespacesAnnotation])...)
	if p.kind.Namespaced() {
		recorded.namespaces.Insert(p.key.Namespace)
	}
	kinds, err := r.recordedKinds(annotations)
	recorded.kinds.Insert(kinds...)
	return recorded, err
}

// hasToolingFromKubectl is false for an annotation that someone else set, which kubectl takes by force.
func hasToolingFromKubectl(live *unstructured.Unstructured) bool {
	owners, _ := managedfields.Owners(nil, live, ".metadata.annotations."+toolingAnnotation) // an error leaves none
	return slices.ContainsFunc(owners, func(o managedfields.Owner) bool { return o.Manager == wellknown.KubectlApplySet })
}

func (p parent) checkIdentity(live *unstructured.Unstructured) error {
	tooling, found := live.GetAnnotations()[toolingAnnotation]
	if version := strings.LastIndex(tooling, "/"); version >= 0 {
		tooling = tooling[:version]
	}
	switch id := live.GetLabels()[wellknown.ApplySetIDLabel]; {
	case !found:
		return fmt.Errorf("it exists and lacks the annotation %s, so it is no parent: choose another name", toolingAnnotation)
	case tooling != tool:
		return fmt.Errorf("it belongs to the tool %q and not to %s: choose another name", tooling, tool)
	case id != p.id():
		return fmt.Errorf("its label %s is %q, and must be %s", wellknown.ApplySetIDLabel, id, p.id())
	}
	return nil
}

func (r *run) recordedKinds(annotations map[string]string) (kinds []string, err error) {
	annotation, lookUp := kindsAnnotation, r.preferred
	if _, found := annotations[kindsAnnotation]; !found {
		if annotations[resourcesAnnotation] == "" {
			return nil, fmt.Errorf("it lacks the annotation %s: add it, empty for a new set", kindsAnnotation)
		}
		annotation, lookUp = resourcesAnnotation, r.catalog.Find
	}
	for _, name := range splitList(annotations[annotation]) {
		kind, err := lookUp(name)
		if err != nil {
			return nil, fmt.Errorf("its annotation %s lists %q: remove that if its definition is gone: %w", annotation, name, err)
		}
		kinds = append(kinds, kind.GroupVersionKind().GroupKind().String())
	}
	return kinds, nil
}

// preferred returns a kind, named as in "Deployment.apps", at its preferred version.
func (r *run) preferred(name string) (*openapi.Kind, error) {
	kind := schema.ParseGroupKind(name)
	gvk := kind.WithVersion("v1")
	if versions := r.catalog.Versions(kind); len(versions) > 0 {
		gvk.Version = versions[0]
	}
	return advice.LookUp(r.catalog, gvk)
}

func splitList(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, ",")
}

// writeParent records a scope. Like kubectl, it forces only after a conflict.
func (r *run) writeParent(ctx context.Context, p parent, s scope) error {
	if r.DryRun == DryRunClient {
		return nil
	}
	content := emptyObject(p.kind.GroupVersionKind(), p.key)
	content.Ensure("metadata", "labels")[wellknown.ApplySetIDLabel] = p.id()
	annotations := content.Ensure("metadata", "annotations")
	annotations[toolingAnnotation] = cmp.Or(p.tooling, tool+"/"+toolVersion)
	annotations[kindsAnnotation] = strings.Join(sets.List(s.kinds), ",")
	annotations[namespacesAnnotation] = strings.Join(sets.List(s.namespaces.Clone().Delete(p.key.Namespace)), ",")
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	send := func(force bool) error {
		options := r.forPatch()
		options.FieldManager, options.Force = wellknown.KubectlApplySet, &force
		_, err := r.client.Patch(ctx, p.kind.GroupVersionKind(), p.key, types.ApplyPatchType, data, options)
		return err
	}
	if err = send(false); apierrors.IsConflict(err) {
		Warn(ctx, "another manager had set the ApplySet's annotations, and "+wellknown.KubectlApplySet+" takes them by force")
		err = send(true)
	}
	return err
}
