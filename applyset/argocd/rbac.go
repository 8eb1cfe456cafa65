package argocd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

const rbacGroup = "rbac.authorization.k8s.io"

// asRBAC returns the target as kubectl auth reconcile reads it, or nil for any other kind.
func (w *writer) asRBAC() (object.Map, error) {
	if w.GVK.Group != rbacGroup || w.GVK.Version != "v1" {
		return nil, nil
	}
	wanted, _, err := typed.Decode(schema.Of(w.kind), w.target)
	return wanted, err
}

// reconcileRBAC is kubectl auth reconcile. It only adds, unless a binding's role has changed.
func (w *writer) reconcileRBAC(ctx context.Context) (created bool, err error) {
	wanted, err := w.asRBAC()
	if wanted == nil {
		return false, err
	}
	live, err := find(ctx, w.client, w.Resource) // a migration may have written it
	switch {
	case err != nil || live.String("metadata", "annotations", "rbac.authorization.kubernetes.io/autoupdate") == "false":
		return false, err
	case live == nil:
	case !object.Equal(wanted["roleRef"], live["roleRef"]):
		if _, err := w.remove(ctx, metav1.DeleteOptions{}); err != nil {
			return false, fmt.Errorf("deleting it for its new roleRef: %w", err)
		}
	default:
		if merged := withMissing(live, wanted); !object.Equal(map[string]any(merged), map[string]any(live)) {
			_, err = w.client.Update(ctx, wrap(merged), metav1.UpdateOptions{FieldManager: wellknown.ArgoCDProgram})
		}
		return false, err
	}
	_, err = w.client.Create(ctx, wrap(wanted), metav1.CreateOptions{FieldManager: wellknown.ArgoCDProgram})
	return true, err
}

// withMissing returns a copy of a live role or binding, with what it lacks of the wanted one.
func withMissing(live, wanted object.Map) object.Map {
	merged := object.Map(object.CopyMap(live))
	for _, key := range []string{"labels", "annotations"} {
		for name, value := range wanted.Map("metadata", key) {
			if !merged.Has("metadata", key, name) {
				merged.Ensure("metadata", key)[name] = value
			}
		}
	}
	addMissing := func(parent []string, key string) {
		path := append(slices.Clip(parent), key)
		for _, item := range wanted.List(path...) {
			if !slices.ContainsFunc(live.List(path...), func(other any) bool { return object.Equal(item, other) }) {
				merged.Ensure(parent...)[key] = append(merged.List(path...), item)
			}
		}
	}
	addMissing(nil, "subjects")
	addMissing([]string{"aggregationRule"}, "clusterRoleSelectors")
	if !wanted.Has("aggregationRule") {
		delete(merged, "aggregationRule")
	}
	for _, rule := range wanted.Maps("rules") {
		for _, right := range singleRights(rule) {
			if !slices.ContainsFunc(live.Maps("rules"), func(held object.Map) bool { return grants(held, right) }) {
				merged["rules"] = append(merged.List("rules"), map[string]any(right))
			}
		}
	}
	return merged
}

// singleRights splits a rule into rules that have one item in each list.
func singleRights(rule object.Map) (rights []object.Map) {
	for _, keys := range [][]string{{"apiGroups", "resources", "verbs", "resourceNames"}, {"nonResourceURLs", "verbs"}} {
		partial := []object.Map{{}}
		for _, key := range keys {
			if key == "resourceNames" && len(rule.List(key)) == 0 {
				continue
			}
			var longer []object.Map
			for _, start := range partial {
				for _, item := range rule.List(key) {
					right := object.CopyMap(start)
					right[key] = []any{item}
					longer = append(longer, right)
				}
			}
			partial = longer
		}
		rights = append(rights, partial...)
	}
	return rights
}

// grants reports whether a rule covers a single right.
func grants(rule, right object.Map) bool {
	covers := func(key string, matches func(held, asked string) bool) bool {
		asked := right.Strings(key)
		return len(asked) == 0 || slices.ContainsFunc(rule.Strings(key), func(held string) bool { return held == "*" || held == asked[0] || matches(held, asked[0]) })
	}
	exactly := func(_, _ string) bool { return false }
	anyParent := func(held, asked string) bool {
		_, subresource, found := strings.Cut(asked, "/")
		return found && held == "*/"+subresource
	}
	byPrefix := func(held, asked string) bool {
		return strings.HasSuffix(held, "*") && strings.HasPrefix(asked, strings.TrimRight(held, "*"))
	}
	names, asked := rule.Strings("resourceNames"), right.Strings("resourceNames")
	return covers("verbs", exactly) && covers("apiGroups", exactly) && covers("resources", anyParent) && covers("nonResourceURLs", byPrefix) &&
		(len(names) == 0 || len(asked) > 0 && slices.Contains(names, asked[0]))
}
