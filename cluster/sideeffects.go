package cluster

import (
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// To serve a request, the server may write other objects: an IPAddress for a Service, and a quota's
// status. Policies judge those writes like any other, and a refusal fails the request. Webhooks
// are not asked about them, which a warning says.

var (
	addressKind = runtimeschema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: "IPAddress"}
	serviceKind = runtimeschema.GroupKind{Kind: "Service"}
	bindingKind = runtimeschema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"}
)

// admitAddresses is for a Service that gets its addresses in this write.
func (r *request) admitAddresses(service, live object.Map) error {
	if r.key.GroupKind != serviceKind || live.String("spec", "clusterIP") != "" || service.String("spec", "clusterIP") == "None" {
		return nil
	}
	for _, address := range service.Strings("spec", "clusterIPs") {
		switch err := r.admitSideEffect(addressKind, Create, "", r.addressObject(address)); {
		case err == nil:
		case r.ctx.Err() != nil:
			return r.ctx.Err()
		case r.undecoded.String("spec", "clusterIP") != "":
			return invalid(serviceKind, r.key.Name, field.ErrorList{
				field.Invalid(field.NewPath("spec", "clusterIPs"), address, "cannot be allocated: "+err.Error()),
			})
		default: // The cause is not wrapped, or its status would be the answer.
			return refuse(http.StatusGatewayTimeout, metav1.StatusReasonTimeout,
				fmt.Errorf("%s gets no address, and the server tries one after another until the request times out: %s", r.key, err.Error()))
		}
	}
	return nil
}

func (r *request) addressObject(address string) object.Map {
	family := "IPv4"
	if strings.Contains(address, ":") {
		family = "IPv6"
	}
	labels := map[string]any{"ipaddress.kubernetes.io/ip-family": family, "ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io"}
	return object.Map{
		"apiVersion": addressKind.GroupVersion().String(), "kind": addressKind.Kind,
		"metadata": map[string]any{"name": address, "labels": labels, "creationTimestamp": timestamp(r.now)},
		"spec":     map[string]any{"parentRef": map[string]any{"resource": "services", "namespace": r.key.Namespace, "name": r.key.Name}},
	}
}

// admitCharges takes quotas as they are after a charge.
func (r *request) admitCharges(quotas []object.Map) error {
	for _, quota := range quotas {
		if err := r.admitSideEffect(admission.QuotaKind, Update, statusSubresource, quota); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) admitSideEffect(gvk runtimeschema.GroupVersionKind, operation Operation, subresource string, obj object.Map) error {
	if r.dryRun || len(r.reads.list(bindingKind, "")) == 0 && r.cluster.options.webhooks == nil {
		return nil
	}
	if _, err := r.catalog.Kind(gvk); err != nil {
		return nil //nolint:nilerr // a server without the kind makes no such write
	}
	own, err := r.cluster.route(r.ctx, call{gvk: gvk, name: obj.ID().Key(), subresources: strings.Fields(subresource), verb: inside.Update, madeUp: true})
	if err != nil {
		return err
	}
	var live object.Map
	if operation == Update {
		if live, err = own.live(); err != nil {
			return err
		}
	}
	own.reads, own.manager = r.reads, serverManager
	asked := own.forPlugins(operation, own.track(live, obj), live)
	asked.Server = sideEffectServer{pluginServer{own}}
	own.manager = defaultManager // the server names no field manager in its options
	if r.cluster.options.webhooks != nil {
		admission.NoteMutatingWebhooks(asked)
	}
	err = admission.Validate(asked)
	for _, w := range own.warnings {
		if w.NotChecked { // the others go to the server itself
			r.addWarning(w)
		}
	}
	return err
}

// sideEffectServer is the [admission.Server] of a write that the server makes for a client's request.
type sideEffectServer struct{ pluginServer }

// HoldsDump makes the user unknown to a policy, since it is not the client.
func (sideEffectServer) HoldsDump() bool { return true }
