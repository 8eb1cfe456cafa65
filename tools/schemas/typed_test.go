package schemas

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
)

const (
	// linkedRelease goes with the k8s.io/api of this module's go.mod.
	linkedRelease  = "1.37"
	objectsPerKind = 200
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTypedEqualsTheGoTypes(t *testing.T) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientscheme.AddToScheme, apiextensionsv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	catalog := must(openapi.Release(linkedRelease))
	accepted, refused := 0, 0
	for _, gvk := range catalog.Kinds() {
		if gvk.Kind == "APIService" {
			continue // its type is in k8s.io/kube-aggregator, which nothing else here needs
		}
		kind := schema.Of(must(catalog.Kind(gvk)))
		for seed := range uint64(objectsPerKind) {
			content := generator{Rand: rand.New(rand.NewPCG(seed, 0)), spoil: int(seed%2) * 30}.object(kind)
			ok, err := compareTrips(kind, content, must(scheme.New(gvk)))
			if err != nil {
				t.Errorf("%v, seed %d: %v\ninput: %s", gvk, seed, err, must(json.Marshal(content)))
				break
			}
			if ok {
				accepted++
			} else {
				refused++
			}
		}
	}
	t.Logf("both accepted %d objects and refused %d", accepted, refused)
	if accepted < refused || refused == 0 {
		t.Error("the objects should be mostly right and sometimes wrong")
	}
}

func compareTrips(kind *schema.Kind, content map[string]any, goValue runtime.Object) (accepted bool, err error) {
	strictErrors, goErr := kjson.UnmarshalStrict(must(json.Marshal(content)), goValue, kjson.DisallowUnknownFields)
	decoded, unknown, err := typed.Decode(kind, content)
	if (goErr == nil) != (err == nil) {
		return false, fmt.Errorf("the Go type says %w, and Decode says %w", goErr, err)
	}
	if err != nil {
		return false, nil //nolint:nilerr // both refuse it
	}
	if diff := difference(toContent(goValue), decoded); diff != "" {
		return true, fmt.Errorf("-JSON +Decode:\n%s", diff)
	}
	var goUnknown []string
	for _, strict := range strictErrors {
		goUnknown = append(goUnknown, strict.(kjson.FieldError).FieldPath()) //nolint:errorlint // they are never wrapped
	}
	if slices.Sort(goUnknown); !slices.Equal(goUnknown, unknown) {
		return true, fmt.Errorf("unknown fields: the Go type has %q, and Decode %q", goUnknown, unknown)
	}
	if diff := difference(toContent(throughStorage(goValue)), typed.Stored(kind, decoded)); diff != "" {
		return true, fmt.Errorf("-storage +Stored:\n%s", diff)
	}
	return true, nil
}

func difference(want, got any) string {
	if reflect.DeepEqual(want, got) {
		return "" // much quicker than go-cmp
	}
	return cmp.Diff(want, got)
}

func toContent(value runtime.Object) any { return must(object.ParseJSON(must(json.Marshal(value)))) }

type protobufMessage interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// throughStorage writes and reads an object in the encoding that the server keeps it in.
func throughStorage(in runtime.Object) runtime.Object {
	out := reflect.New(reflect.TypeOf(in).Elem()).Interface().(runtime.Object)
	if _, isCRD := in.(*apiextensionsv1.CustomResourceDefinition); isCRD {
		return must(out, json.Unmarshal(must(json.Marshal(in)), out))
	}
	must(out, out.(protobufMessage).Unmarshal(must(in.(protobufMessage).Marshal())))

	// Protobuf has no apiVersion and kind. The server's envelope and its conversion put them back.
	out.GetObjectKind().SetGroupVersionKind(in.GetObjectKind().GroupVersionKind())
	if set, ok := in.(*appsv1.StatefulSet); ok {
		for i, claim := range set.Spec.VolumeClaimTemplates {
			out.(*appsv1.StatefulSet).Spec.VolumeClaimTemplates[i].TypeMeta = claim.TypeMeta
		}
	}
	return out
}
