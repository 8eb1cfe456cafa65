package apiserver_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/kubeapply/kubeapply/apiserver"
)

// widgetDefinition has one of each thing that a schema can say about merging.
const widgetDefinition = "../openapi/testdata/widgets.yaml"

func removeWidgetDefinition(t *testing.T, server *apiserver.Server) {
	t.Helper()
	err := discovery.NewDiscoveryClientForConfigOrDie(server.Config()).RESTClient().Delete().
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com").Do(t.Context()).Error()
	if err != nil {
		t.Fatal(err)
	}
}

func patchWidgetDefinition(t *testing.T, server *apiserver.Server, patch string) {
	t.Helper()
	err := discovery.NewDiscoveryClientForConfigOrDie(server.Config()).RESTClient().Patch(types.JSONPatchType).
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com").Body([]byte(patch)).Do(t.Context()).Error()
	if err != nil {
		t.Fatal(err)
	}
}

// fetched is an answer to a GET. No redirect was followed.
type fetched struct {
	code   int
	header http.Header
	body   []byte
}

// fetch takes headers as names and values in turn.
func fetch(t *testing.T, server *apiserver.Server, path string, headers ...string) fetched {
	t.Helper()
	transport, err := rest.TransportFor(server.Config())
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.Config().Host+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return fetched{response.StatusCode, response.Header, body}
}

// inGroupOrder lists resources in the order of their groups, as kubectl's cache does. The bare client
// gives those of aggregated discovery in a map's order.
type inGroupOrder struct{ *discovery.DiscoveryClient }

func (c inGroupOrder) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	groups, lists, err := c.DiscoveryClient.ServerGroupsAndResources()
	place := func(list *metav1.APIResourceList) int {
		group := schema.FromAPIVersionAndKind(list.GroupVersion, "").Group
		return slices.IndexFunc(groups, func(g *metav1.APIGroup) bool { return g.Name == group })
	}
	slices.SortStableFunc(lists, func(a, b *metav1.APIResourceList) int { return place(a) - place(b) })
	return groups, lists, err
}

func TestDiscoveryLeadsClientsToResources(t *testing.T) {
	for form, plain := range map[string]bool{"plain": true, "aggregated": false} {
		t.Run(form, func(t *testing.T) {
			server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{widgetDefinition}})
			patchWidgetDefinition(t, server, `[{"op": "add", "path": "/spec/names/categories", "value": ["all"]}]`)
			client := inGroupOrder{discovery.NewDiscoveryClientForConfigOrDie(server.Config())}
			client.UseLegacyDiscovery = plain
			resolve := func(name string) string {
				groups, err := restmapper.GetAPIGroupResources(client)
				if err != nil {
					t.Fatal(err)
				}
				mapper := restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), client, func(string) {})
				gvk, _ := mapper.KindFor(schema.GroupVersionResource{Resource: name})
				return strings.TrimSpace(gvk.GroupVersion().String() + " " + gvk.Kind)
			}
			for name, want := range map[string]string{
				"deploy": "apps/v1 Deployment", "hpa": "autoscaling/v2 HorizontalPodAutoscaler", "events": "v1 Event",
				"po": "v1 Pod", "wd": "example.com/v1 Widget", "widget": "example.com/v1 Widget",
			} {
				if got := resolve(name); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}

			all, _ := restmapper.NewDiscoveryCategoryExpander(client).Expand("all")
			var names []string
			for _, resource := range all {
				names = append(names, resource.Resource)
			}
			want := "pods replicationcontrollers services daemonsets deployments replicasets statefulsets horizontalpodautoscalers cronjobs jobs widgets"
			if got := strings.Join(slices.Compact(names), " "); got != want {
				t.Errorf("all is %s", got)
			}

			removeWidgetDefinition(t, server)
			if got := resolve("wd"); got != "" {
				t.Errorf("without its definition, wd is still %s", got)
			}
		})
	}
}

func TestDiscoveryListsSubresources(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(apiserver.Start(t, apiserver.Options{}).Config())
	list, err := client.ServerResourcesForGroupVersion("apps/v1")
	if err != nil {
		t.Fatal(err)
	}
	got := slices.DeleteFunc(list.APIResources, func(r metav1.APIResource) bool { return !strings.HasPrefix(r.Name, "deployments/") })
	verbs := metav1.Verbs{"get", "patch", "update"}
	want := []metav1.APIResource{
		{Name: "deployments/scale", Namespaced: true, Group: "autoscaling", Version: "v1", Kind: "Scale", Verbs: verbs},
		{Name: "deployments/status", Namespaced: true, Kind: "Deployment", Verbs: verbs},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAggregatedDiscoveryIsSentOnlyWhenItHasChanged(t *testing.T) {
	const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{widgetDefinition}})
	first := fetch(t, server, "/apis", "Accept", aggregated+",application/json")
	if got := first.header.Get("Content-Type"); got != aggregated {
		t.Errorf("the content type is %s", got)
	}
	again := func() int {
		return fetch(t, server, "/apis", "Accept", aggregated, "If-None-Match", first.header.Get("Etag")).code
	}
	if code := again(); code != http.StatusNotModified {
		t.Errorf("unchanged, it is %d", code)
	}
	removeWidgetDefinition(t, server)
	if code := again(); code != http.StatusOK {
		t.Errorf("changed, it is %d", code)
	}
	for _, path := range []string{"/apis/example.com", "/apis/example.com/v1", "/apis/apps/v9", "/api/v2"} {
		if code := fetch(t, server, path).code; code != http.StatusNotFound {
			t.Errorf("%s is %d", path, code)
		}
	}
}

func TestVersionIsTheRelease(t *testing.T) {
	info, err := discovery.NewDiscoveryClientForConfigOrDie(apiserver.Start(t, apiserver.Options{Release: "1.33"}).Config()).ServerVersion()
	if err != nil || info.Major != "1" || info.Minor != "33" || info.GitVersion != "v1.33.0+kubeapply" {
		t.Errorf("got %+v, %v", info, err)
	}
}
