package cluster

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// answersWithDeleted lists the kinds for which the server answers a delete with the object that
// went. For the others it sends a Status.
var answersWithDeleted = map[string][]string{
	"": {"Namespace", "PersistentVolume", "PersistentVolumeClaim", "Pod", "PodTemplate", "ResourceQuota", "Service", "ServiceAccount"},

	"apiextensions.k8s.io": {"CustomResourceDefinition"},
	"resource.k8s.io":      {"DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"},
	"storage.k8s.io":       {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
}

func (c internals) Exchanging(exchange *inside.Exchange) *Cluster {
	handle := c.Telling(c.listener)
	handle.exchange = exchange
	return handle
}

// takeExchange moves a handle's exchange to its call, so that hooks and controllers do not share it.
func (c *Cluster) takeExchange(asked *call) *Cluster {
	if c == nil || c.exchange == nil {
		return c
	}
	if asked.exchange = c.exchange; asked.verb == inside.Delete {
		asked.manager = c.exchange.Deleter
	}
	return internals{c}.Telling(c.listener)
}

// checkStrictly treats the unknown and the repeated fields of a body that came by HTTP.
func (r *request) checkStrictly(unknown []string) error {
	faults := slices.Clone(r.exchange.Repeated)
	for _, path := range unknown {
		faults = append(faults, fmt.Errorf("unknown field %q", path))
	}
	if len(faults) > 0 && r.validation == metav1.FieldValidationStrict && !r.exchange.Lenient {
		return runtime.NewStrictDecodingError(faults)
	}
	for _, fault := range faults {
		r.warn(fault.Error())
	}
	return nil
}

// checkReached refuses a get for a resourceVersion that is yet to come.
func (r *request) checkReached() error {
	if r.exchange == nil || r.exchange.NotOlderThan == "" {
		return nil
	}
	asked, err := parseRevision(r.exchange.NotOlderThan)
	if err != nil {
		return unclassified(err)
	}
	if current := r.cluster.store.snapshot().revision; asked > current {
		return tooNew(asked, current, retryFutureAfter)
	}
	return nil
}

// undecodable refuses the body of a create or an update.
func (r *request) undecodable(gvk runtimeschema.GroupVersionKind, err error) error {
	return badRequest("%s%w", r.phrase("", fmt.Sprintf("%[1]s in version %[2]q cannot be handled as a %[1]s: ", gvk.Kind, gvk.Version)), err)
}

// tellMarked notes that a delete left the object in place, as content.
func (r *request) tellMarked(content object.Map) {
	if r.exchange != nil {
		r.exchange.Deleted, r.exchange.GoneUID = r.served(content), ""
	}
}

// tellGone notes that a delete removes live. marked is live with its deletionTimestamp.
func (r *request) tellGone(live, marked object.Map) {
	if r.exchange == nil {
		return
	}
	r.exchange.Deleted, r.exchange.GoneUID = nil, live.String("metadata", "uid")
	switch {
	case !slices.Contains(answersWithDeleted[r.key.Group], r.key.Kind):
	case r.model.rules().GracePeriod != nil || r.key.GroupKind == definitionKind: // these are marked first
		r.exchange.Deleted = r.served(marked)
	default:
		r.exchange.Deleted = r.served(live)
	}
}
