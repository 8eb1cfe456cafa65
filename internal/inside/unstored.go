package inside

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Admitter judges a new object that a real tool would store, and that its model here does not.
type Admitter interface {
	// AdmitUnstored passes obj through the policies and charges it to the quotas. No hook sees it.
	AdmitUnstored(ctx context.Context, obj *unstructured.Unstructured) error
}

func (d Door[C]) admitter() Admitter {
	admitter, _ := d.inside.(Admitter)
	return admitter
}

// AdmitUnstored asks client, if that is an [Admitter] or embeds a cluster. Any other gets no request.
func AdmitUnstored(ctx context.Context, client any, obj *unstructured.Unstructured) error {
	admitter, _ := client.(Admitter)
	if cluster, isCluster := client.(interface{ admitter() Admitter }); isCluster {
		admitter = cluster.admitter()
	}
	if admitter == nil {
		return nil
	}
	return admitter.AdmitUnstored(ctx, obj)
}
