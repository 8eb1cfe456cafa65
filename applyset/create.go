package applyset

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/threeway"
)

func (r *run) create(ctx context.Context, t *task) error {
	obj, err := r.withSavedConfig(t.Sent)
	if err != nil {
		return err
	}
	t.Action = Created
	t.After, err = r.post(ctx, obj)
	return err
}

// post creates obj, which it may change. In a client dry run it gives nil.
func (r *run) post(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if r.DryRun == DryRunClient {
		return nil, nil
	}
	if err := advice.CheckSegment(".metadata.namespace", obj.GetNamespace()); err != nil {
		return nil, err
	}
	if obj.GetResourceVersion() != "" {
		obj.SetResourceVersion("") // so that a dump can be created elsewhere
	}
	return r.client.Create(ctx, obj, r.forCreate())
}

func (r *run) replace(ctx context.Context, t *task) error {
	obj, err := r.withSavedConfig(t.Sent)
	if err != nil {
		return err
	}
	if t.Action = Replaced; r.DryRun == DryRunClient {
		return nil
	}
	if err := advice.CheckAddress(t.Key); err != nil {
		return err
	}
	// If the read fails, kubectl still sends the write and lets the server answer that.
	if live, err := r.client.Get(ctx, t.GVK, t.Key); err == nil {
		if t.Before = live; obj.GetResourceVersion() == "" {
			obj.SetResourceVersion(live.GetResourceVersion())
		}
	}
	t.After, err = r.client.Update(ctx, obj, r.forUpdate())
	return err
}

// withSavedConfig returns a copy of a manifest, with a fresh last-applied if it was asked for or
// the manifest came with one.
func (r *run) withSavedConfig(sent *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if r.SaveConfig || object.Map(sent.Object).String("metadata", "annotations", wellknown.LastAppliedAnnotation) != "" {
		return threeway.WithLastApplied(sent)
	}
	return &unstructured.Unstructured{Object: object.CopyMap(sent.Object)}, nil
}
