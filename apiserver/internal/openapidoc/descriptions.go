package openapidoc

import (
	"maps"
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/util"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// descriptions holds what kubectl explain prints, by type and field. The embedded tables have no
// prose, so it comes from the linked k8s.io/api, which may lack a newer field.
type descriptions map[string]map[string]string

var linkedDescriptions = sync.OnceValue(func() descriptions {
	scheme, all := runtime.NewScheme(), descriptions{}
	_ = clientscheme.AddToScheme(scheme) // what it could not add has no description
	for _, t := range scheme.AllKnownTypes() {
		all.add(t)
	}
	all.add(reflect.TypeFor[metav1.PartialObjectMetadata]())
	return all
})

// add returns the descriptions of a struct, and notes them with those of all that it reaches.
func (d descriptions) add(t reflect.Type) map[string]string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	documented, ok := reflect.Zero(t).Interface().(interface{ SwaggerDoc() map[string]string })
	if !ok {
		return nil
	}
	name := schema.ShortName(util.ToRESTFriendlyName(t.PkgPath() + "." + t.Name()))
	if d[name] == nil {
		d[name] = map[string]string{}
		for i := range t.NumField() {
			field := t.Field(i)
			inner := d.add(field.Type)
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous && key == "" {
				maps.Copy(d[name], inner)
			}
		}
		maps.Copy(d[name], documented.SwaggerDoc())
	}
	return d[name]
}

// described adds the description of a field or, without one, of the type. kubectl reads none in v2.
func (d dialect) described(out object.Map, typeName, field string) object.Map {
	if d == v2 {
		return out
	}
	return withText(out, "description", linkedDescriptions()[typeName][field])
}
