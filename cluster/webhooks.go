package cluster

import (
	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

func (c internals) CallingWebhooks(dialer inside.WebhookDialer) *Cluster {
	handle := c.Telling(c.listener)
	handle.options.webhooks = dialer
	return handle
}

// forAdmission is forPlugins for the request's own object, about which webhooks are asked too.
func (r *request) forAdmission(operation Operation, obj, live object.Map) *admission.Request {
	asked := r.forPlugins(operation, obj, live)
	asked.Webhooks = r.cluster.options.webhooks
	return asked
}

// runMutatingPlugins may change obj.
func (r *request) runMutatingPlugins(operation Operation, obj, live object.Map) (object.Map, error) {
	asked := r.forAdmission(operation, obj, live)
	// A server takes the name of a posted object from what admission leaves, and only then generates one.
	isPosted := r.verb == inside.Create && r.subresource == "" && r.kind.GVK != schema.BindingKind
	unnamed := isPosted && r.name.Name == ""
	if unnamed {
		asked.SentName = ""
		obj.Remove("metadata", "name")
	}
	if err := admission.Mutate(asked); err != nil {
		return nil, unclassified(err)
	}
	if obj = asked.Object; obj == nil || asked.Webhooks == nil && !unnamed {
		return obj, nil
	}
	if isPosted {
		r.followName(obj)
	}
	return obj, r.checkMutated(obj)
}

// followName points a create at the name that its object has come to have.
func (r *request) followName(obj object.Map) {
	named := r.key
	switch named.Name = obj.String("metadata", "name"); {
	case named.Name == "" && obj.String("metadata", "generateName") != "":
		r.generateName(obj)
	case named != r.key:
		r.see(r.reads.get(named))
	}
	if r.exchange != nil {
		r.exchange.Created = !r.stored.exists()
	}
}

func (s pluginServer) Decode(before, patched object.Map) (object.Map, error) {
	s.undecoded = patched
	return s.decodeMutation("its result", before, patched)
}

func (s pluginServer) CalledOut() { s.reads.forgetChanged() }
