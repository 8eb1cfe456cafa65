package apiserver_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

const toysDocument = `{"openapi": "3.0.0", "info": {"title": "the cluster's own"}}`

// guardedCluster shows nothing but the OpenAPI of toys.example.com, and notes what it is asked for.
type guardedCluster struct {
	mu    sync.Mutex
	asked []string
}

func (c *guardedCluster) note(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked = append(c.asked, what)
}

func (c *guardedCluster) taken() (asked []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	asked, c.asked = c.asked, nil
	return asked
}

func (c *guardedCluster) refuse(what string) error {
	c.note(what)
	return apierrors.NewForbidden(schema.GroupResource{}, what, errors.New("guarded"))
}

func (c *guardedCluster) Get(_ snapshot.Resource, key types.NamespacedName) (*unstructured.Unstructured, error) {
	return nil, c.refuse(key.Name)
}

func (c *guardedCluster) List(resource snapshot.Resource, _ snapshot.Query) (snapshot.Listed, error) {
	return snapshot.Listed{}, c.refuse(resource.Plural)
}

func (c *guardedCluster) Document(version schema.GroupVersion) ([]byte, error) {
	if version.Group != "toys.example.com" {
		return nil, c.refuse(version.String())
	}
	c.note(version.String())
	return []byte(toysDocument), nil
}

func serveGuardedCluster(t *testing.T, version string) (*apiserver.Server, *guardedCluster) {
	t.Helper()
	guarded, overview := &guardedCluster{}, snapshot.Overview{Version: version}
	for _, r := range [][3]string{
		{"v1", "Namespace", "namespaces"}, {"apps/v1", "Deployment", "deployments"},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"},
		{"toys.example.com/v1", "Ball", "balls"}, {"toys.example.com/v1", "Kite", "kites"}, {"a.example.com/v1", "Deployment", "deployments"},
	} {
		overview.Resources = append(overview.Resources, snapshot.Resource{APIVersion: r[0], Kind: r[1], Plural: r[2], Verbs: []string{"get", "list"}})
	}
	server := apiserver.Start(t, apiserver.Options{Cluster: snapshot.New(guarded, overview).Cluster(cluster.Options{})})
	guarded.taken()
	return server, guarded
}

func TestDiscoveryOfARealClusterReadsNoSchema(t *testing.T) {
	for version, minor := range map[string]string{"v1.33.4-eks-1": "33", "v1.99.0": "99"} {
		server, guarded := serveGuardedCluster(t, version)
		client := discovery.NewDiscoveryClientForConfigOrDie(server.Config())
		if info, err := client.ServerVersion(); err != nil || info.GitVersion != version || info.Minor != minor {
			t.Errorf("%s: the version is %+v, %v", version, info, err)
		}
		groups, _, err := client.ServerGroupsAndResources()
		var names []string
		for _, group := range groups {
			names = append(names, group.Name)
		}
		// The order decides which kind "deployments" is.
		if want := []string{"", "apps", "apiextensions.k8s.io", "a.example.com", "toys.example.com"}; err != nil || !slices.Equal(names, want) {
			t.Errorf("%s: the groups are %q, %v", version, names, err)
		}
		if _, err := client.OpenAPISchema(); err != nil || openAPIIndex(t, server)["apis/toys.example.com/v1"] == "" {
			t.Errorf("%s: the index is %v, and v2 gives %v", version, openAPIIndex(t, server), err)
		}
		if asked := guarded.taken(); len(asked) > 0 {
			t.Errorf("%s: the cluster was asked for %v", version, asked)
		}
	}
}

func TestOpenAPIOfARealClustersGroupIsItsOwn(t *testing.T) {
	server, guarded := serveGuardedCluster(t, "v1.34.3")
	got := fetch(t, server, "/openapi/v3/apis/toys.example.com/v1")
	if asked := guarded.taken(); string(got.body) != toysDocument || !slices.Equal(asked, []string{"toys.example.com/v1"}) {
		t.Errorf("got %s, by asking for %v", got.body, asked)
	}
}

func TestAKindWhoseSchemaIsWithheldIsNotSaidToBeMissing(t *testing.T) {
	server, _ := serveGuardedCluster(t, "v1.34.3")
	if got := fetch(t, server, "/openapi/v3/apis/a.example.com/v1"); got.code != http.StatusOK {
		t.Errorf("its group's document is %d %s", got.code, got.body)
	}
	got := fetch(t, server, "/apis/a.example.com/v1/deployments/web")
	if got.code == http.StatusNotFound || !strings.Contains(got.json(t).String("message"), "lacks the right") {
		t.Errorf("got %d %s", got.code, got.body)
	}
}
