package argocd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/jsonpointer"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// jqTimeout is far above Argo CD's own second, after which it goes on without the rule. That depends
// on its machine, so here an expression that does not end is an error.
const jqTimeout = 5 * time.Second

// ignorer has the rules of ignoreDifferences, with their jq compiled.
type ignorer struct {
	rules     []IgnoreRule
	deletions map[string]*gojq.Code
}

func newIgnorer(rules []IgnoreRule) (ignorer, error) {
	i := ignorer{rules: rules, deletions: map[string]*gojq.Code{}}
	for _, rule := range rules {
		for _, expression := range rule.JQPathExpressions {
			query, err := gojq.Parse("del(" + expression + ")")
			if err == nil {
				i.deletions[expression], err = gojq.Compile(query)
			}
			if err != nil {
				return i, fmt.Errorf("ignoreDifferences: the jq expression %q: %w; Argo CD cannot compare with it, so it syncs nothing", expression, err)
			}
		}
	}
	return i, nil
}

func (r IgnoreRule) matches(id object.ID) bool {
	return matchesGlob(r.Group, id.Group) && matchesGlob(r.Kind, id.Kind) && (r.Name == "" || r.Name == id.Name) && (r.Namespace == "" || r.Namespace == id.Namespace)
}

// strip returns obj without what pointers and jq name. It may change obj.
func (i ignorer) strip(ctx context.Context, obj object.Map) (_ object.Map, err error) {
	id := obj.ID()
	for _, rule := range i.rules {
		if !rule.matches(id) {
			continue
		}
		for _, text := range rule.JSONPointers {
			if pointer, err := jsonpointer.Parse(text); err == nil {
				pointer.Remove(obj)
			}
		}
		for _, expression := range rule.JQPathExpressions {
			if obj, err = runDeletion(ctx, i.deletions[expression], obj); err != nil {
				return nil, fmt.Errorf("ignoreDifferences: the jq expression %q does not end: %w", expression, err)
			}
		}
	}
	return obj, nil
}

// runDeletion returns obj itself if the expression fails on it, as one about a field that it lacks may.
func runDeletion(ctx context.Context, code *gojq.Code, obj object.Map) (object.Map, error) {
	ctx, cancel := context.WithTimeout(ctx, jqTimeout)
	defer cancel()
	results := code.RunWithContext(ctx, object.CopyMap(obj))
	first, _ := results.Next()
	content, isObject := first.(map[string]any)
	if !isObject {
		return obj, ctx.Err()
	}
	if _, more := results.Next(); more {
		return obj, ctx.Err()
	}
	normal, err := object.Normalize(content)
	return object.AsMap(normal), err
}

// withoutTrusted returns the two without each field that they have with different values, and that
// one of managedFieldsManagers owns.
func (i ignorer) withoutTrusted(kind *schema.Kind, target, live object.Map) (_, _ object.Map, err error) {
	var trusted []string
	for _, rule := range i.rules {
		if len(rule.ManagedFieldsManagers) > 0 && rule.matches(target.ID()) {
			trusted = append(trusted, rule.ManagedFieldsManagers...)
		}
	}
	if trusted == nil || fitsSchema(kind, live, target) != nil {
		return target, live, nil //nolint:nilerr // Argo CD then compares the whole objects
	}
	entries, err := fieldset.Entries(live)
	if err != nil {
		return nil, nil, err
	}
	wanted := fieldset.Typed(kind, value.NewValueInterface(map[string]any(target)))
	stored := fieldset.Typed(kind, value.NewValueInterface(map[string]any(live)))
	comparison, err := stored.Compare(wanted)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if !slices.Contains(trusted, entry.Manager) {
			continue
		}
		owned, err := entry.Fields.Set(kind.Root)
		if err != nil {
			return nil, nil, err
		}
		if disputed := owned.Intersection(comparison.Modified); !disputed.Empty() {
			wanted, stored = wanted.RemoveItems(disputed), stored.RemoveItems(disputed)
		}
	}
	return object.AsMap(wanted.AsValue().Unstructured()), object.AsMap(stored.AsValue().Unstructured()), nil
}

// fitsSchema is the check before a structured merge. Argo CD is as strict with live objects as with manifests.
func fitsSchema(kind *schema.Kind, objects ...object.Map) error {
	for _, obj := range objects {
		if _, err := fieldset.Check(kind.Root, obj, fieldset.Strict); err != nil {
			return err
		}
	}
	return nil
}

// copiesToCompare returns the target and the live object, after the rules that look at both.
func (s *syncer) copiesToCompare(r *resource) (target, live object.Map, err error) {
	target, live = object.CopyMap(r.target), object.CopyMap(r.live)
	hideMove(s.settings.tracking, target, live)
	return s.ignorer.withoutTrusted(schema.Of(r.kind), target, live)
}

// withoutIgnored returns copies of the target and the live object without all that is ignored.
func (s *syncer) withoutIgnored(ctx context.Context, r *resource) (target, live object.Map, err error) {
	if target, live, err = s.copiesToCompare(r); err != nil {
		return nil, nil, err
	}
	if target, err = s.strip(ctx, target); err != nil {
		return nil, nil, err
	}
	live, err = s.strip(ctx, live)
	return target, live, err
}

// withIgnoredFromLive is RespectIgnoreDifferences: the patch that would give the live object its
// ignored fields back is applied to the target. A merge patch holds whole lists.
func (s *syncer) withIgnoredFromLive(ctx context.Context, r *resource) (object.Map, error) {
	target, live, err := s.withoutIgnored(ctx, r)
	if err != nil {
		return nil, err
	}
	kind, patchType := schema.Of(r.kind), types.MergePatchType
	var data []byte
	if hasGoType(kind) {
		patchType = types.StrategicMergePatchType
		data, err = patch.Strategic(kind, patch.Inputs{Original: r.live, Desired: r.live, Live: live}, true)
	} else {
		data, err = patch.MergeTwoWay(live, r.live)
	}
	if err == nil {
		target, err = patch.Apply(kind, target, patchType, data)
	}
	if err != nil {
		return nil, fmt.Errorf("RespectIgnoreDifferences cannot copy the live values: %v", err) //nolint:errorlint // it is no answer of a server
	}
	return target, nil
}
