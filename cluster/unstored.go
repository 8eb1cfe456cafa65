package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

var _ inside.Admitter = internals{}

func (c internals) AdmitUnstored(ctx context.Context, obj *unstructured.Unstructured) error {
	body, asked, err := bodyOf(obj)
	if err != nil {
		return err
	}
	asked.verb, asked.madeUp = inside.Create, true
	_, err = c.serve(ctx, asked, func(r *request) (object.Map, error) {
		next := object.Map(object.CopyMap(body))
		if err := admission.Mutate(r.forPlugins(Create, next, nil)); err != nil {
			return nil, err
		}
		if err := admission.Validate(r.forPlugins(Create, next, nil)); err != nil {
			return nil, err
		}
		return nil, r.chargeQuotas(Create, next, nil)
	})
	return err
}
