package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
)

// serveOrLend is serve, without the copy of the answer if the caller has promised to only read it.
func (c *Cluster) serveOrLend(ctx context.Context, asked call, handle func(*request) (object.Map, error)) (*unstructured.Unstructured, error) {
	if c == nil || !c.listener.Borrows {
		return c.serve(ctx, asked, handle)
	}
	plain := c.listener
	plain.Borrows = false // the controllers that follow the call up have made no such promise
	var lent object.Map
	answer, err := internals{c}.Telling(plain).serve(ctx, asked, func(r *request) (object.Map, error) {
		content, err := handle(r)
		if lent = nil; err != nil || content == nil || r.model.rules().Served != nil {
			return content, err
		}
		lent = object.WithOwnMetadata(content)
		return nil, nil
	})
	if err != nil || lent == nil {
		return answer, err
	}
	return &unstructured.Unstructured{Object: lent}, nil
}
