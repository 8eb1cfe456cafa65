package cluster

import (
	"context"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Patch changes an object, or a subresource of it, and returns it as stored. The
// patch is a JSON patch, a merge patch, a strategic merge patch or a server-side apply.
func (c *Cluster) Patch(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error) {
	if len(data) > maxRequestBytes {
		return nil, tooLarge(gvk.Kind + " " + key.Name)
	}
	asked := call{gvk: gvk, name: key, subresources: subresource}
	if patchType == types.ApplyPatchType {
		return c.apply(ctx, asked, appliedBytes(data), options)
	}
	return c.patch(ctx, asked, patchType, options, func(r *request) (object.Map, error) {
		return r.applyPatch(patchType, data)
	})
}

// Apply is a server-side apply of obj, or of a subresource of it. It creates the object if
// there is none, and returns it as stored. A conflict is an ssa.ConflictError.
//
// The server reads an apply as YAML, so it refuses the control characters from U+007F up and a key of
// more than 1,022 characters, and folds U+0085 as a line break. Other writes keep all of these.
func (c *Cluster) Apply(ctx context.Context, obj *unstructured.Unstructured, options metav1.ApplyOptions, subresource ...string) (*unstructured.Unstructured, error) {
	body, asked, err := bodyOf(obj)
	if err != nil {
		return nil, err
	}
	asked.subresources = subresource
	return c.apply(ctx, asked, appliedObject(body), options.ToPatchOptions())
}

func (c *Cluster) patch(ctx context.Context, asked call, patchType types.PatchType, options metav1.PatchOptions, handle func(*request) (object.Map, error)) (*unstructured.Unstructured, error) {
	if err := invalidOptions("PatchOptions", metavalidation.ValidatePatchOptions(&options, patchType)); err != nil {
		return nil, err
	}
	if asked.name.Name == "" {
		return nil, badRequest("%w", &object.FieldError{Object: asked.gvk.Kind, Path: ".metadata.name", Problem: "is required"})
	}
	if asked.verb = inside.Patch; patchType == types.ApplyPatchType {
		asked.verb = inside.Apply
	}
	asked.manager, asked.dryRun, asked.validation = options.FieldManager, len(options.DryRun) > 0, options.FieldValidation
	return c.serveOrLend(ctx, asked, handle)
}

func (r *request) applyPatch(patchType types.PatchType, data []byte) (object.Map, error) {
	if err := r.checkPatchType(patchType); err != nil {
		return nil, err
	}
	view := r.view()
	return r.modify(false, func(current object.Map) (object.Map, error) {
		patched, err := patch.Apply(view.kind, current, patchType, data)
		if err != nil {
			return nil, unclassified(err)
		}
		if err := r.settleType(view.kind, patched); err != nil {
			return nil, err
		}
		next, err := r.decode(view.model, view.kind, patched)
		if err != nil {
			return nil, invalidPatch(err)
		}
		if view.kind.Custom != nil {
			if spelled := patch.WholeFloats(current, patchType, data); spelled != nil {
				r.undecoded = spelled
			}
		}
		next = r.track(current, next)
		return next, r.checkAddress(next)
	})
}

// settleType deals with a patch that touched apiVersion or kind. The server knows those of a typed
// object without being told, and validates those of a custom resource.
func (r *request) settleType(kind *schema.Kind, patched object.Map) error {
	var errs field.ErrorList
	for _, name := range []string{"apiVersion", "kind"} {
		switch want, got := kind.TypeMeta()[name], patched.String(name); {
		case got == want || patched == nil:
		case kind.Custom == nil && got == "":
			patched[name] = want
		case kind.Custom != nil && got != "":
			errs = append(errs, field.Invalid(field.NewPath(name), got, "a patch cannot change it"))
		}
	}
	if len(errs) > 0 {
		return invalid(r.key.GroupKind, r.key.Name, errs)
	}
	return nil
}

func (r *request) checkPatchType(patchType types.PatchType) error {
	var problem string
	switch patchType {
	case types.JSONPatchType, types.MergePatchType:
		return nil
	case types.StrategicMergePatchType:
		if r.kind.Custom == nil {
			return nil
		}
		problem = r.phrase("", "the body of the request was in an unknown format: ") +
			"a custom resource takes no strategic merge patch; send a merge patch or a JSON patch"
	default:
		problem = fmt.Sprintf("%q is no patch type", patchType)
	}
	return refuse(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, fmt.Errorf("%s: %s", r.key, problem))
}

func (c *Cluster) apply(ctx context.Context, asked call, body appliedBody, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	force := options.Force != nil && *options.Force
	return c.patch(ctx, asked, types.ApplyPatchType, options, func(r *request) (object.Map, error) {
		view := r.view()
		return r.modify(true, func(current object.Map) (object.Map, error) {
			if body.refusal != nil {
				return nil, badRequest("%s: %w", r.key, body.refusal)
			}
			merged, err := view.tracker.Apply(current, body.content, r.manager, force)
			if err != nil {
				return nil, unclassified(r.undeclared(r.withRelease(err)))
			}
			if err := r.checkReading(body); err != nil {
				return nil, err
			}
			r.undecoded = merged
			if r.changesNoValue = r.stored.exists() && changesOnlyOwners(current, merged); r.changesNoValue && view.kind.Custom != nil {
				return object.CopyMap(merged), nil
			}
			next, err := view.model.decodeMerged(merged)
			if err != nil {
				return nil, unclassified(err)
			}
			return next, r.checkAddress(next)
		})
	})
}

// changesOnlyOwners reports whether an apply left every value alone, but for last-applied, which the
// server refreshes afterwards. It then goes on with the live object, neither defaulted nor converted.
func changesOnlyOwners(live, merged object.Map) bool {
	before, after := live.Map("metadata"), merged.Map("metadata")
	return equalExcept(live, merged, "metadata") && equalExcept(before, after, "managedFields", "annotations") &&
		before.Has("annotations") == after.Has("annotations") &&
		equalExcept(before.Map("annotations"), after.Map("annotations"), wellknown.LastAppliedAnnotation)
}
