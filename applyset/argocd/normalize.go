package argocd

import (
	"context"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// hasGoType reports whether Argo CD knows a kind from client-go. It takes any other as plain JSON.
func hasGoType(kind *schema.Kind) bool {
	return kind.Custom == nil && !wellknown.IsExtensionGroup(kind.GVK.Group)
}

// respelled returns obj as its Go type spells it, without gaining a field. One that does not fit stays as it is.
func respelled(kind *schema.Kind, obj object.Map) object.Map {
	if !hasGoType(kind) {
		return obj
	}
	decoded, unknown, err := typed.Decode(kind, obj)
	if err != nil || len(unknown) > 0 {
		return obj
	}
	return object.AsMap(restricted(decoded, map[string]any(obj)))
}

// restricted returns a value with only the keys that like has at the same place. Lists go by position.
func restricted(value, like any) any {
	switch value := value.(type) {
	case map[string]any:
		keys, isMap := like.(map[string]any)
		if !isMap {
			return value
		}
		kept := make(map[string]any, len(keys))
		for key, entry := range value {
			if counterpart, found := keys[key]; found {
				kept[key] = restricted(entry, counterpart)
			}
		}
		return kept
	case []any:
		items, _ := like.([]any)
		kept := slices.Clone(value)
		for i := range min(len(kept), len(items)) {
			kept[i] = restricted(kept[i], items[i])
		}
		return kept
	default:
		return value
	}
}

// normalize changes, in place, what differs between a manifest and its live object by the nature of the kind.
func (s *syncer) normalize(kind *schema.Kind, obj object.Map) {
	obj.Remove("metadata", "creationTimestamp")
	switch gvk := kind.GVK; {
	case display.IsSecret(gvk.GroupVersion().String(), gvk.Kind):
		object.FoldStringData(obj)
		for key, entry := range obj.Map("data") {
			if entry == nil {
				obj.Map("data")[key] = ""
			}
		}
	case gvk.Group == rbacGroup && strings.HasSuffix(gvk.Kind, "Role"):
		if obj.Has("rules") && object.IsEmpty(obj["rules"]) || s.settings.ignoresAggregatedRoles && obj.Has("aggregationRule") {
			obj["rules"] = nil
		}
	case gvk.Group == "" && gvk.Kind == "Endpoints":
		for _, subset := range obj.Maps("subsets") {
			for _, port := range subset.Maps("ports") {
				if port != nil && port.String("protocol") == "" {
					port["protocol"] = "TCP"
				}
			}
			for _, key := range []string{"addresses", "notReadyAddresses", "ports"} {
				sortByJSON(subset.List(key))
			}
		}
		sortByJSON(obj.List("subsets"))
	}
}

func sortByJSON(list []any) {
	slices.SortFunc(list, func(a, b any) int { return slices.Compare(display.Compact(a), display.Compact(b)) })
}

// strip takes out what is ignored. Argo CD then reads a Rollout's Pod by its Go type, as it knows that one.
func (s *syncer) strip(ctx context.Context, obj object.Map) (object.Map, error) {
	obj, err := s.ignorer.strip(ctx, obj)
	if template := obj.Map("spec", "template"); template.Has("spec") && obj.ID().GroupKind == (runtimeschema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}) {
		pod, _ := openapi.Builtin().Kind(runtimeschema.GroupVersionKind{Version: "v1", Kind: "Pod"}) // it is embedded
		if spec, _, err := typed.DecodeValue(schema.Of(pod).Root.Child("spec"), template["spec"]); err == nil {
			template["spec"] = spec
		}
	}
	return obj, err
}
