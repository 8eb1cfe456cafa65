package argocd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/ssa"
)

// compareAll returns what keeps the Application OutOfSync. hidden, if set, gets the live fields that are ignored.
func (s *syncer) compareAll(ctx context.Context, all []*resource, hidden *[]Difference) (found []Difference, err error) {
	ctx = warning.WithHandler(ctx, func(string) {}) // those of the sync itself say the same
	var errs []error
	for _, r := range all {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var paths []string
		switch {
		case isHook(r.target):
		case r.target != nil && r.live != nil:
			if paths, err = s.compare(ctx, r); err == nil && hidden != nil {
				err = s.addHidden(ctx, r, hidden)
			}
			if errors.Is(err, context.DeadlineExceeded) {
				return nil, r.refusal(err, "")
			} else if err != nil {
				errs = append(errs, r.refusal(err, ""))
			}
			r.matches = len(paths) == 0
		case r.target != nil || !slices.Contains(argorules.ListIn(r.live, prefix+"compare-options"), "IgnoreExtraneous"):
			paths = []string{"."}
		}
		if !isHook(r.live) && !isSkipped(r.target) {
			found = append(found, r.at(paths)...)
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return found, nil
}

func (r Resource) at(paths []string) (differences []Difference) {
	for _, path := range paths {
		differences = append(differences, Difference{r, path})
	}
	return differences
}

// addHidden leaves out status and the marks of tracking, which no rule of the user's hides.
func (s *syncer) addHidden(ctx context.Context, r *resource, hidden *[]Difference) error {
	if !slices.ContainsFunc(s.ignorer.rules, func(rule IgnoreRule) bool {
		return rule.matches(r.id()) && (len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) > 0 || !slices.Equal(rule.JSONPointers, []string{"/status"}))
	}) {
		return nil
	}
	_, shown, err := s.withoutIgnored(ctx, r)
	live := object.Map(object.CopyMap(r.live))
	hideMove(s.settings.tracking, r.target, live)
	delete(live, "status")
	delete(shown, "status")
	*hidden = append(*hidden, r.at(differingPaths(schema.Of(r.kind).Root, live, shown))...)
	return err
}

// compare returns the fields in which the live object is not what Argo CD expects a sync to make of it.
func (s *syncer) compare(ctx context.Context, r *resource) ([]string, error) {
	kind := schema.Of(r.kind)
	target, live, err := s.copiesToCompare(r)
	if err != nil {
		return nil, err
	}
	target = respelled(kind, target)
	s.normalize(kind, target)
	s.normalize(kind, live)
	if live, err = s.strip(ctx, live); err != nil {
		return nil, err
	}
	var predicted object.Map
	options := argorules.Items(s.Annotations[prefix+"compare-options"])
	if slices.Contains(options, "ServerSideDiff=true") && !slices.Contains(options, "ServerSideDiff=false") {
		if predicted, err = s.predictByServer(ctx, r, target); err != nil {
			return nil, fmt.Errorf("in the dry run for ServerSideDiff=true: %w", err)
		}
		return differingPaths(kind.Root, withoutRecords(live), withoutRecords(predicted)), nil
	}
	if target, err = s.strip(ctx, target); err != nil {
		return nil, err
	}
	if s.has("ServerSideApply=true") || argorules.HasOption(target, "ServerSideApply=true") {
		if predicted, err = predictByMerge(r, target, live); err != nil {
			return nil, err
		}
		live, predicted = withoutRecords(live), withoutRecords(predicted)
	} else {
		predicted, err = s.predictByPatch(ctx, kind, target, live)
	}
	if err != nil || object.Equal(map[string]any(live), map[string]any(predicted)) {
		return nil, err
	}
	return differingPaths(kind.Root, s.withDefaults(ctx, kind, live), s.withDefaults(ctx, kind, predicted)), nil
}

// withoutRecords returns obj without what any write changes.
func withoutRecords(obj object.Map) object.Map {
	obj = object.WithoutMetadata(obj, "managedFields", "resourceVersion", "generation")
	annotations := obj.Detach("metadata", "annotations")
	delete(annotations, wellknown.LastAppliedAnnotation)
	return obj
}

func (s *syncer) predictByServer(ctx context.Context, r *resource, target object.Map) (object.Map, error) {
	data, err := json.Marshal(target)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: wellknown.ArgoCD, Force: ptr.To(true), DryRun: []string{metav1.DryRunAll}}
	predicted, err := s.client.Patch(ctx, r.GVK, r.Key, types.ApplyPatchType, data, options)
	if err != nil {
		return nil, err
	}
	s.normalize(schema.Of(r.kind), predicted.Object)
	hideMove(s.settings.tracking, target, predicted.Object)
	return s.strip(ctx, predicted.Object)
}

func predictByMerge(r *resource, target, live object.Map) (object.Map, error) {
	if err := fitsSchema(schema.Of(r.kind), target); err != nil {
		return nil, err
	}
	if err := fitsSchema(schema.Of(r.kind), live); err != nil {
		return nil, fmt.Errorf("in the live object: %w", err)
	}
	entries, _ := fieldset.RawEntries(live) // the merge reports what cannot be read
	for _, entry := range entries {
		if version := target.String("apiVersion"); hasGoType(schema.Of(r.kind)) && entry.APIVersion != version {
			return nil, fmt.Errorf("%s wrote it as %s, and Argo CD cannot convert that to %s: give the Application the annotation %scompare-options: ServerSideDiff=true",
				entry.Manager, entry.APIVersion, version, prefix)
		}
	}
	merged, err := ssa.Apply(r.kind, wrap(live), wrap(object.WithoutMetadata(target, "managedFields")), ssa.Options{Manager: wellknown.ArgoCD, ForceConflicts: true})
	if err != nil {
		return nil, err
	}
	return merged.Object, nil
}

// predictByPatch goes from last-applied. Without one that works, nothing counts as dropped.
func (s *syncer) predictByPatch(ctx context.Context, kind *schema.Kind, target, live object.Map) (object.Map, error) {
	parsed, _ := object.ParseJSON([]byte(live.String("metadata", "annotations", wellknown.LastAppliedAnnotation)))
	if last := object.AsMap(parsed); last.String("kind") != "" {
		s.normalize(kind, last)
		last, err := s.strip(ctx, last)
		if err != nil {
			return nil, err
		}
		if predicted, err := patched(kind, last, target, live); err == nil {
			return predicted, nil
		}
	}
	return patched(kind, target, target, live)
}

func patched(kind *schema.Kind, last, target, live object.Map) (object.Map, error) {
	bare := func(manifest object.Map) object.Map {
		if len(manifest.Map("metadata", "annotations")) == 0 {
			return object.WithoutMetadata(manifest, "namespace", "annotations")
		}
		return object.WithoutMetadata(manifest, "namespace")
	}
	in := patch.Inputs{Original: bare(last), Desired: bare(target), Live: live}
	// Where a patch would replace a list whole, Argo CD first hides what the server has added to its items.
	if !hasGoType(kind) {
		in.Live = object.AsMap(restricted(in.Live, in.Original))
		data, err := patch.Merge(in)
		if err != nil {
			return nil, err
		}
		return patch.Apply(kind, live, types.MergePatchType, data)
	}
	if claims := live.Get("spec", "volumeClaimTemplates"); kind.GVK.Kind == "StatefulSet" && claims != nil {
		in.Live = object.WithOwnMetadata(live)
		object.Map(in.Live).Detach("spec")["volumeClaimTemplates"] = restricted(claims, last.Get("spec", "volumeClaimTemplates"))
	}
	return strategically(kind, in, live)
}

// strategically applies the patch of in to obj.
func strategically(kind *schema.Kind, in patch.Inputs, obj object.Map) (object.Map, error) {
	data, err := patch.Strategic(kind, in, true)
	if err != nil {
		return nil, err
	}
	return patch.Apply(kind, obj, types.StrategicMergePatchType, data)
}

// withDefaults adds those of a built-in kind, and keeps any field that the kind lacks.
func (s *syncer) withDefaults(ctx context.Context, kind *schema.Kind, obj object.Map) object.Map {
	decoded, _, err := typed.Decode(kind, obj)
	if !hasGoType(kind) || err != nil {
		return obj
	}
	defaulted := object.CopyMap(decoded)
	if !inside.Default(s.client, kind, defaulted) {
		// Only a server knows the defaults, and it tells them in its answer to a dry run.
		answer, err := s.client.Update(ctx, wrap(defaulted), metav1.UpdateOptions{FieldManager: wellknown.ArgoCD, DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return obj
		}
		defaulted = answer.Object
		for _, key := range []string{"metadata", "status"} {
			object.Map(defaulted).Take(decoded, key)
		}
	}
	// A server also gives each claim template its kind. That is no default, so Argo CD does not expect it.
	given, claims := object.Map(decoded).Maps("spec", "volumeClaimTemplates"), object.Map(defaulted).Maps("spec", "volumeClaimTemplates")
	for i := range min(len(given), len(claims)) {
		maps.DeleteFunc(claims[i], func(key string, _ any) bool { return (key == "apiVersion" || key == "kind") && !given[i].Has(key) })
	}
	if result, err := strategically(kind, patch.Inputs{Original: decoded, Live: decoded, Desired: defaulted}, obj); err == nil {
		return result
	}
	return obj
}
