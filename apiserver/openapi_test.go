package apiserver_test

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/kube-openapi/pkg/util/proto/validation"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

func TestOpenAPIReadsBackAsTheCatalog(t *testing.T) {
	for _, release := range openapi.Releases() {
		t.Run(release, func(t *testing.T) {
			server := apiserver.Start(t, apiserver.Options{Release: release, CRDPaths: []string{widgetDefinition}})
			var documents [][]byte
			for _, url := range openAPIIndex(t, server) {
				documents = append(documents, fetch(t, server, url).body)
			}
			read, err := openapi.FromDocuments(documents...)
			if err != nil {
				t.Fatal(err)
			}
			served, err := server.Cluster().Catalog(t.Context())
			if err != nil || read.Release() != release || !slices.Equal(read.Kinds(), served.Kinds()) {
				t.Fatalf("%s has the kinds %v, want %v: %v", read.Release(), read.Kinds(), served.Kinds(), err)
			}
			for _, gvk := range served.Kinds() {
				got, _ := read.Kind(gvk)
				want, _ := served.Kind(gvk)
				if got.Custom() != want.Custom() || !reflect.DeepEqual(schema.Of(got).Root, schema.Of(want).Root) ||
					!want.Custom() && !reflect.DeepEqual(schema.Of(got).Listing, schema.Of(want).Listing) {
					t.Errorf("%v differs", gvk)
				}
			}
		})
	}
}

// openAPIIndex returns each document's URL, by its path.
func openAPIIndex(t *testing.T, server *apiserver.Server) map[string]string {
	t.Helper()
	urls, paths := map[string]string{}, fetch(t, server, "/openapi/v3").json(t).Map("paths")
	for path := range paths {
		urls[path] = paths.String(path, "serverRelativeURL")
	}
	return urls
}

func (f fetched) json(t *testing.T) object.Map {
	t.Helper()
	value, err := object.ParseJSON(f.body)
	if err != nil {
		t.Fatalf("%d %s: %v", f.code, f.body, err)
	}
	return object.AsMap(value)
}

func TestAnOpenAPIHashLastsAsLongAsItsDocument(t *testing.T) {
	const widgets, apps = "apis/example.com/v1", "apis/apps/v1"
	server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{widgetDefinition}})
	before := openAPIIndex(t, server)
	hashed, bare := fetch(t, server, before[widgets]), fetch(t, server, "/openapi/v3/"+widgets)
	if !strings.Contains(hashed.header.Get("Cache-Control"), "immutable") || strings.Contains(bare.header.Get("Cache-Control"), "immutable") {
		t.Errorf("only a URL with a hash may be kept; got %v and %v", hashed.header, bare.header)
	}
	if code := fetch(t, server, "/openapi/v3/"+widgets, "If-None-Match", bare.header.Get("Etag")).code; code != http.StatusNotModified {
		t.Errorf("with its tag, the document is %d", code)
	}

	patchWidgetDefinition(t, server, `[{"op": "add", "path": "/spec/versions/2/schema/openAPIV3Schema/description", "value": "Reworded."}]`)
	after := openAPIIndex(t, server)
	if after[apps] != before[apps] || after[widgets] == before[widgets] {
		t.Errorf("only the hash of the widgets should move: %v, then %v", before, after)
	}
	if stale := fetch(t, server, before[widgets]); stale.code != http.StatusMovedPermanently || stale.header.Get("Location") != after[widgets] {
		t.Errorf("the old hash gives %d, to %s", stale.code, stale.header.Get("Location"))
	}
	if got := fetch(t, server, after[widgets]).json(t).String("components", "schemas", "com.example.v1.Widget", "description"); got != "Reworded." {
		t.Errorf("the description is %q", got)
	}

	removeWidgetDefinition(t, server)
	if code := fetch(t, server, after[widgets]).code; code != http.StatusNotFound || openAPIIndex(t, server)[widgets] != "" {
		t.Errorf("without its definition, the document is %d", code)
	}
}

func TestOpenAPIDescribesFields(t *testing.T) {
	schemas := fetch(t, apiserver.Start(t, apiserver.Options{}), "/openapi/v3/api/v1").json(t).Map("components", "schemas")
	// A Volume has its sources from an embedded struct.
	for name, field := range map[string]string{"Container": "image", "Volume": "emptyDir", "Pod": "kind"} {
		if described := schemas.Map("io.k8s.api.core.v1." + name); !described.Has("description") || !described.Has("properties", field, "description") {
			t.Errorf("%s or its %s has no description", name, field)
		}
	}
}

// kubectl checks the items of a List in this way.
func TestOpenAPIV2JudgesObjects(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{widgetDefinition}})
	document, err := discovery.NewDiscoveryClientForConfigOrDie(server.Config()).OpenAPISchema()
	if err != nil {
		t.Fatal(err)
	}
	models, err := proto.NewOpenAPIData(document)
	if err != nil {
		t.Fatal(err)
	}
	const service, widget = "io.k8s.api.core.v1.Service", "com.example.v1.Widget"
	for _, test := range []struct {
		reason, model, text string
		faults              int
	}{
		{"a port may be a number or a name", service, "spec: {ports: [{port: 1, targetPort: 2}, {port: 3, targetPort: web}]}", 0},
		{"an unknown field, and a missing one", service, "spec: {ports: [{prot: 1}]}", 2},
		{"a list of one kind has its items checked", service + "List", "items: [{spec: {prots: []}}]", 1},
		{"a list needs items", widget + "List", "metadata: {resourceVersion: '1'}", 1},
		{"null, and what is preserved", widget, "spec: {size: 1, note: null, port: web, config: {other: 1}, template: {spec: {}}}", 0},
		{"an unknown field of a custom resource", widget, "spec: {size: 1, colour: red}", 1},
	} {
		var obj map[string]any
		if err := yaml.Unmarshal([]byte(test.text), &obj); err != nil {
			t.Fatal(err)
		}
		if faults := validation.ValidateModel(obj, models.LookupModel(test.model), test.model); len(faults) != test.faults {
			t.Errorf("%s: got %v", test.reason, faults)
		}
	}
}

func TestOpenAPIV3ComesAsProtobufToo(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{widgetDefinition}})
	for _, path := range []string{"apis/example.com/v1", "apis/autoscaling/v1"} {
		got := fetch(t, server, "/openapi/v3/"+path, "Accept", "application/com.github.proto-openapi.spec.v3@v1.0+protobuf")
		if got.code != http.StatusOK || !strings.HasSuffix(got.header.Get("Content-Type"), "+protobuf") {
			t.Errorf("%s: %d %.300s", path, got.code, got.body)
		}
	}
}
