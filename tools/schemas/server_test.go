package schemas

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// serverDocuments defines a custom resource on a real server, and returns all its documents.
func serverDocuments(t *testing.T) (crd *unstructured.Unstructured, docs [][]byte) {
	t.Helper()
	client := must(discovery.NewDiscoveryClientForConfig(controlplane.ForTest(t).Config()))
	data := must(yaml.YAMLToJSON(must(os.ReadFile(filepath.Join("..", "..", "openapi", "testdata", "widgets.yaml")))))
	must(client.RESTClient().Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", "application/json").Body(data).DoRaw(t.Context()))
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		paths, err := client.OpenAPIV3().Paths()
		return paths["apis/example.com/v1"] != nil && paths["apis/example.com/v1beta1"] != nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range must(client.OpenAPIV3().Paths()) {
		docs = append(docs, must(version.Schema("application/json")))
	}
	return &unstructured.Unstructured{Object: object.AsMap(must(object.ParseJSON(data)))}, docs
}

func TestAgainstServer(t *testing.T) {
	crd, docs := serverDocuments(t)
	published := must(openapi.FromDocuments(docs...))
	embedded := must(must(openapi.Release(published.Release())).WithCRDs(crd))

	t.Run("the documents give the embedded release and the definition", func(t *testing.T) {
		if !published.Verified() || !slices.Equal(published.Kinds(), embedded.Kinds()) {
			t.Fatalf("verified %t, with the kinds\n%v\nwant\n%v", published.Verified(), published.Kinds(), embedded.Kinds())
		}
		for _, gvk := range embedded.Kinds() {
			got, want := must(published.Kind(gvk)), must(embedded.Kind(gvk))
			if got.Resource() != want.Resource() || got.Namespaced() != want.Namespaced() || got.Custom() != want.Custom() ||
				!reflect.DeepEqual(schema.Of(got).Root, schema.Of(want).Root) {
				t.Errorf("%v differs", gvk)
			}
		}
	})

	t.Run("topology is what the server's conversion yields", func(t *testing.T) {
		models := map[string]*spec.Schema{}
		for _, data := range docs {
			var doc struct {
				Components struct{ Schemas map[string]*spec.Schema }
			}
			doc.Components.Schemas = models
			must(doc, json.Unmarshal(data, &doc))
		}
		c := comparison{t: t, converted: must(schemaconv.ToSchemaFromOpenAPI(models, false)), seen: map[*schema.Type]bool{}}
		names := map[string]string{}
		for name := range models {
			names[schema.ShortName(name)] = name
		}
		for _, r := range must(schema.ReadDocuments(docs...)).Resources {
			name := names[r.TypeName]
			c.compare(r.GVK.Kind, schema.Of(must(embedded.Kind(r.GVK))).Root, smd.TypeRef{NamedType: &name})
		}
		t.Logf("compared %d types", len(c.seen))
	})
}

type comparison struct {
	t         *testing.T
	converted *smd.Schema
	seen      map[*schema.Type]bool
}

func (c comparison) compare(path string, ours *schema.Type, ref smd.TypeRef) {
	theirs, _ := c.converted.Resolve(ref)
	var same bool
	switch {
	case ours.IsScalar():
		same = theirs.Scalar != nil
	case ours.Shape == schema.List:
		same = theirs.List != nil && slices.Equal(ours.Keys, theirs.Keys) && (ours.Topology == schema.Atomic) == (theirs.List.ElementRelationship == smd.Atomic)
	default:
		same = theirs.Map != nil && len(ours.Fields) == len(theirs.Fields) && (ours.Topology == schema.Atomic) == (theirs.Map.ElementRelationship == smd.Atomic) &&
			(ours.Shape != schema.Struct || ours.Open) == (theirs.Map.ElementType != smd.TypeRef{})
	}
	if !same {
		c.t.Errorf("%s: ours is %+v, and theirs %s", path, ours, strings.TrimSpace(string(must(json.Marshal(theirs)))))
	} else if !c.seen[ours] {
		c.seen[ours] = true
		c.compareChildren(path, ours, theirs)
	}
}

func (c comparison) compareChildren(path string, ours *schema.Type, theirs smd.Atom) {
	switch ours.Shape {
	case schema.List:
		c.compare(path+"[]", ours.Elem, theirs.List.ElementType)
	case schema.Map:
		c.compare(path+".*", ours.Elem, theirs.Map.ElementType)
	}
	for name, field := range ours.Fields {
		other, _ := theirs.FindField(name)
		if !object.Equal(field.Default, other.Default) {
			c.t.Errorf("%s.%s: our default is %v, and theirs %v", path, name, field.Default, other.Default)
		}
		c.compare(path+"."+name, field.Type, other.Type)
	}
}
