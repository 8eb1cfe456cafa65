package ssa

import (
	"fmt"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// converter returns how the field manager reaches the entries at a kind's other API versions.
func converter(kind *schema.Kind, live object.Map) func(map[string]any, string) (map[string]any, *schema.Kind, error) {
	return func(content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error) {
		if kind.Custom != nil {
			return fieldmanager.ConvertCustom(kind, content, apiVersion)
		}
		version, _ := runtimeschema.ParseGroupVersion(apiVersion) // what does not parse is not served
		if !served(kind, version) {
			return nil, nil, fieldmanager.ErrVersionGone
		}
		return content, kind, checkSameShape(kind, live, apiVersion)
	}
}

func served(kind *schema.Kind, version runtimeschema.GroupVersion) bool {
	catalog, err := openapi.Release(fmt.Sprintf("1.%d", kind.Minor))
	if err != nil {
		catalog = openapi.Builtin()
	}
	return slices.Contains(catalog.Versions(version.WithKind(kind.GVK.Kind).GroupKind()), version.Version)
}

// checkSameShape makes sure that the entries at another version mean the same at this one.
func checkSameShape(kind *schema.Kind, live object.Map, apiVersion string) error {
	entries, err := fieldset.RawEntries(live)
	for _, entry := range entries {
		if entry.APIVersion != apiVersion {
			continue
		}
		for path := range entry.Fields.All() {
			if path.Type(kind.Root) == nil {
				return fault(live, path.String(), fmt.Sprintf(
					"%q owns this field, which %s lacks: package cluster converts between versions", entry.Manager, kind.GVK.GroupVersion()))
			}
		}
	}
	return err
}
