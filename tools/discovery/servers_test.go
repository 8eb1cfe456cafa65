package discovery

import (
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/controlplane"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// filled is a server that holds the objects of testdata/objects.yaml.
type filled struct {
	*server.Client

	// paths are those of the objects.
	paths []string
}

func fill(t *testing.T, config *rest.Config) filled {
	t.Helper()
	s := filled{Client: must(server.New(config))}
	s.store(t, object.Map{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "shop"}})
	set := must(manifest.ReadPaths([]string{"testdata/objects.yaml"}, manifest.Options{}))
	if err := set.Err(); err != nil {
		t.Fatal(err)
	}
	for _, obj := range set.Unstructured() {
		s.store(t, obj.Object)
	}
	return s
}

func (s *filled) store(t *testing.T, obj object.Map) {
	t.Helper()
	id := obj.ID()
	path := must(s.PathOf(t.Context(), obj.String("apiVersion"), id.Kind, id.Namespace, id.Name))
	patch := func(path, contentType string, body object.Map) {
		if code, reply, err := s.Do(t.Context(), http.MethodPatch, path+"?fieldManager=test", contentType, must(json.Marshal(body))); err != nil || code >= http.StatusBadRequest {
			t.Fatalf("%s: %d %v %v", path, code, reply["message"], err)
		}
	}
	patch(path, "application/apply-patch+yaml", obj)
	if obj.Has("status") {
		patch(path+"/status", "application/merge-patch+json", object.Map{"status": obj["status"]})
	}
	if id.Kind != "CustomResourceDefinition" {
		s.paths = append(s.paths, path)
	} else if err := s.AwaitServed(t.Context(), obj); err != nil {
		t.Fatal(err)
	}
}

func (s filled) get(t *testing.T, path, accept string) object.Map {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.Host+path, nil))
	request.Header.Set("Accept", accept)
	response, err := s.HTTP.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %d %s", path, response.StatusCode, data)
	}
	return object.AsMap(must(object.ParseJSON(data)))
}

func TestAgainstServer(t *testing.T) {
	theirs := fill(t, controlplane.ForTest(t).Config())
	ours := fill(t, apiserver.Start(t, apiserver.Options{Release: must(theirs.Version(t.Context()))}).Config())
	t.Run("discovery", func(t *testing.T) { compareDiscovery(t, theirs, ours) })
	t.Run("OpenAPI", func(t *testing.T) { compareOpenAPI(t, theirs, ours) })
	t.Run("custom schemas", func(t *testing.T) { compareCustomSchemas(t, theirs, ours) })
	t.Run("tables", func(t *testing.T) { compareTables(t, theirs, ours) })
}
