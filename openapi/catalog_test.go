package openapi_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// gvk reads "apps/v1 Deployment".
func gvk(text string) schema.GroupVersionKind {
	apiVersion, kind, _ := strings.Cut(text, " ")
	return schema.FromAPIVersionAndKind(apiVersion, kind)
}

func parse(text string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: object.AsMap(must(object.ParseJSON(must(yaml.YAMLToJSON([]byte(text))))))}
}

func widgetsText() string { return string(must(os.ReadFile("testdata/widgets.yaml"))) }

func withWidgets() *openapi.Catalog { return must(openapi.Builtin().WithCRDs(parse(widgetsText()))) }

func TestKind(t *testing.T) {
	for _, test := range []struct {
		reason, gvk, resource, subresources string
		namespaced, custom                  bool
	}{
		{reason: "a workload", gvk: "apps/v1 Deployment", resource: "deployments", subresources: "scale,status", namespaced: true},
		{reason: "its URLs start like every namespaced one's", gvk: "v1 Namespace", resource: "namespaces", subresources: "finalize,status"},
		{reason: "its plural is its name", gvk: "v1 Endpoints", resource: "endpoints", namespaced: true},
		{reason: "its type is not in k8s.io/api", gvk: "apiregistration.k8s.io/v1 APIService", resource: "apiservices", subresources: "status"},
		{reason: "a custom resource", gvk: "example.com/v1 Widget", resource: "widgets", subresources: "scale,status", namespaced: true, custom: true},
		{reason: "subresources belong to a version", gvk: "example.com/v1beta1 Widget", resource: "widgets", namespaced: true, custom: true},
	} {
		k := must(withWidgets().Kind(gvk(test.gvk)))
		if k.GroupVersionKind() != gvk(test.gvk) || k.Resource() != test.resource || k.Namespaced() != test.namespaced ||
			k.Custom() != test.custom || strings.Join(k.Subresources(), ",") != test.subresources {
			t.Errorf("%s: got %v %s namespaced=%t custom=%t %v", test.reason, k.GroupVersionKind(), k.Resource(), k.Namespaced(), k.Custom(), k.Subresources())
		}
	}
}

func TestUnknownKind(t *testing.T) {
	for _, test := range []struct{ reason, gvk, hint, suggestion, release string }{
		{"case matters", "v1 Configmap", `"Configmap" is spelled "ConfigMap"`, "v1 ConfigMap", ""},
		{"a typo", "apps/v1 DeamonSet", `is spelled "DaemonSet"`, "apps/v1 DaemonSet", ""},
		{"a plural, at a version that is not the preferred one", "autoscaling/v1 horizontalpodautoscalers", "is spelled", "autoscaling/v1 HorizontalPodAutoscaler", ""},
		{"a forgotten group", "v1 Deployment", `use apiVersion "apps/v1"`, "apps/v1 Deployment", ""},
		{"a group cut short", "rbac/v1 Role", `use apiVersion "rbac.authorization.k8s.io/v1"`, "rbac.authorization.k8s.io/v1 Role", ""},
		{"a removed version", "batch/v1beta1 CronJob", `removed in Kubernetes 1.25; use apiVersion "batch/v1"`, "batch/v1 CronJob", ""},
		{"a removed group", "extensions/v1beta1 Ingress", `1.22; use apiVersion "networking.k8s.io/v1"`, "networking.k8s.io/v1 Ingress", ""},
		{"a kind with no successor", "policy/v1beta1 PodSecurityPolicy", "Pod Security Admission", "", ""},
		{"a later kind is no typo of an earlier one", "admissionregistration.k8s.io/v1 MutatingAdmissionPolicy", "Kubernetes 1.36 does", "", "1.36"},
		{"a beta of a later kind", "admissionregistration.k8s.io/v1beta1 MutatingAdmissionPolicy", `1.36 has it as "admissionregistration.k8s.io/v1"`, "", ""},
		{"a version that the definition does not serve", "example.com/v1alpha1 Widget", `use apiVersion "example.com/v1"`, "example.com/v1 Widget", ""},
		{"another project's Service is not ours", "serving.knative.dev/v1 Service", "CustomResourceDefinition", "", ""},
		{"nothing at all", " ", "needs both", "", ""},
	} {
		_, err := withWidgets().Kind(gvk(test.gvk))
		var unknown *openapi.UnknownKindError
		if !errors.As(err, &unknown) || !meta.IsNoMatchError(err) || !strings.Contains(err.Error(), test.hint) ||
			unknown.Suggestion != gvk(test.suggestion) || unknown.Release != test.release {
			t.Errorf("%s: got %v (%#v)", test.reason, err, unknown)
		}
	}
}

func TestEveryRemovedVersionNamesItsReplacement(t *testing.T) {
	for removed, kinds := range map[string]string{
		"extensions/v1beta1":                   "Deployment DaemonSet ReplicaSet NetworkPolicy Ingress",
		"apps/v1beta1":                         "Deployment StatefulSet ControllerRevision",
		"apps/v1beta2":                         "Deployment StatefulSet DaemonSet ReplicaSet",
		"admissionregistration.k8s.io/v1beta1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
		"apiextensions.k8s.io/v1beta1":         "CustomResourceDefinition",
		"apiregistration.k8s.io/v1beta1":       "APIService",
		"authentication.k8s.io/v1beta1":        "TokenReview",
		"authorization.k8s.io/v1beta1":         "SubjectAccessReview LocalSubjectAccessReview",
		"autoscaling/v2beta1":                  "HorizontalPodAutoscaler",
		"autoscaling/v2beta2":                  "HorizontalPodAutoscaler",
		"batch/v1beta1":                        "CronJob",
		"certificates.k8s.io/v1beta1":          "CertificateSigningRequest",
		"coordination.k8s.io/v1beta1":          "Lease",
		"discovery.k8s.io/v1beta1":             "EndpointSlice",
		"events.k8s.io/v1beta1":                "Event",
		"flowcontrol.apiserver.k8s.io/v1beta1": "FlowSchema PriorityLevelConfiguration",
		"flowcontrol.apiserver.k8s.io/v1beta2": "FlowSchema PriorityLevelConfiguration",
		"flowcontrol.apiserver.k8s.io/v1beta3": "FlowSchema PriorityLevelConfiguration",
		"networking.k8s.io/v1beta1":            "Ingress IngressClass",
		"node.k8s.io/v1beta1":                  "RuntimeClass",
		"policy/v1beta1":                       "PodDisruptionBudget",
		"rbac.authorization.k8s.io/v1beta1":    "Role RoleBinding ClusterRole ClusterRoleBinding",
		"scheduling.k8s.io/v1beta1":            "PriorityClass",
		"storage.k8s.io/v1beta1":               "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment",
	} {
		for _, kind := range strings.Fields(kinds) {
			_, err := openapi.Builtin().Kind(gvk(removed + " " + kind))
			var unknown *openapi.UnknownKindError
			if !errors.As(err, &unknown) || unknown.Suggestion.Kind != kind || !strings.Contains(err.Error(), "removed in") {
				t.Errorf("%s %s: got %v", removed, kind, err)
			}
		}
	}
}

func TestFind(t *testing.T) {
	for _, test := range []struct{ reason, name, want, hint string }{
		{reason: "a kind", name: "Deployment", want: "apps/v1 Deployment"},
		{reason: "a plural and a group", name: "deployments.apps", want: "apps/v1 Deployment"},
		{reason: "a short name, at the preferred version", name: "hpa", want: "autoscaling/v2 HorizontalPodAutoscaler"},
		{reason: "a version", name: "hpa.v1.autoscaling", want: "autoscaling/v1 HorizontalPodAutoscaler"},
		{reason: "the core group comes first", name: "events", want: "v1 Event"},
		{reason: "a group cut short", name: "events.events", want: "events.k8s.io/v1 Event"},
		{reason: "a definition's short name", name: "wd", want: "example.com/v1 Widget"},
		{reason: "a built-in kind keeps its short name", name: "po", want: "v1 Pod"},
		{reason: "a wrong group is not passed over", name: "deployments.batch", hint: `"deployments.apps"`},
		{reason: "a typo", name: "deploymnet", hint: `"deployments.apps"`},
		{reason: "a later kind", name: "mutatingadmissionpolicies", hint: "1.36"},
		{reason: "no name", name: "", hint: "no such kind"},
	} {
		k, err := withWidgets().Find(test.name)
		if k.GroupVersionKind() != gvk(test.want) || test.hint != "" && (!meta.IsNoMatchError(err) || !strings.Contains(err.Error(), test.hint)) {
			t.Errorf("%s: got %v, %v", test.reason, k.GroupVersionKind(), err)
		}
	}
}

func TestReleases(t *testing.T) {
	newestVerified, size := "", int64(0)
	for _, name := range openapi.Releases() {
		c := must(openapi.Release(name))
		if c.Release() != name || len(c.Kinds()) < 60 {
			t.Errorf("%s: got release %s with %d kinds", name, c.Release(), len(c.Kinds()))
		}
		if c.Verified() {
			newestVerified = name
		}
		for _, kind := range c.Kinds() {
			if field, err := must(c.Kind(kind)).Field("metadata.ownerReferences"); err != nil || field.ListType != "map" {
				t.Errorf("%s %v: got %+v, %v", name, kind, field, err)
			}
		}
	}
	if got := openapi.Builtin().Release(); got != newestVerified {
		t.Errorf("the default is %s, and the newest verified release %s", got, newestVerified)
	}
	for _, path := range must(filepath.Glob("data/*")) {
		size += must(os.Stat(path)).Size()
	}
	if size == 0 || size >= 1_000_000 {
		t.Errorf("the embedded data is %d bytes, and must stay under 1 MB", size)
	}
}

func TestReleaseNames(t *testing.T) {
	for name, want := range map[string]string{"v1.35.2-eks-4f1c2": "1.35", "1.33+": "1.33", "1.3": "", "1.340": "", "1.20": "", "": ""} {
		c, err := openapi.Release(name)
		if (err != nil) != (want == "") || err == nil && c.Release() != want {
			t.Errorf("%q: want %q, got %v", name, want, err)
		}
	}
}

func TestNilAndZeroValues(t *testing.T) {
	for _, c := range []*openapi.Catalog{nil, {}} {
		if !slices.Equal(c.Kinds(), openapi.Builtin().Kinds()) {
			t.Error("a nil or zero catalog should be the default one")
		}
	}
	for _, k := range []*openapi.Kind{nil, {}} {
		if _, err := k.Field("spec"); err == nil || k.Resource() != "" {
			t.Error("a nil or zero kind should have no fields")
		}
	}
}

// Each catalog here is fresh, so that the goroutines race to compile its kinds.
func TestSharedCatalog(t *testing.T) {
	for _, shared := range []*openapi.Catalog{withWidgets(), must(openapi.FromDocuments([]byte(toysDocument), []byte(gadgetsDocument)))} {
		kinds, crd := shared.Kinds(), parse(widgetsText())
		seen := make([][]*openapi.Kind, 8)
		var group sync.WaitGroup
		for i := range seen {
			group.Add(1)
			go func() {
				defer group.Done()
				for _, kind := range kinds {
					k := must(shared.Kind(kind))
					must(k.Field("metadata.name"))
					seen[i] = append(seen[i], k)
				}
				must(shared.Without(gvk("example.com/v1 Widget").GroupKind()).WithCRDs(crd))
			}()
		}
		group.Wait()
		for _, got := range seen {
			if !slices.Equal(got, seen[0]) || !slices.Equal(shared.Kinds(), kinds) {
				t.Fatal("every goroutine should get the same kinds, from a catalog that stays as it was")
			}
		}
	}
}
