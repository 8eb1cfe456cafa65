package admission

import (
	"fmt"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
	"github.com/kubeapply/kubeapply/internal/object"
)

// matchConditions runs the conditions of a policy or a webhook, whose rule names version.
func (r *Request) matchConditions(p part, version runtimeschema.GroupVersion, params any) expressions.Match {
	if len(p.spec.List("matchConditions")) == 0 {
		return expressions.Match{}
	}
	input := r.inputAt(version, params)
	input.Request["resource"] = input.Request["requestResource"] // unlike its kind, the server leaves this unconverted here
	conditions := p.compiled().Match(r.Context, input)
	if r.Context.Err() != nil {
		return expressions.Match{Unknown: []string{"the request ended while its match conditions ran"}}
	}
	return conditions
}

// inputAt returns what expressions see of the request, apart from its namespace.
func (r *Request) inputAt(version runtimeschema.GroupVersion, params any) expressions.Input {
	own := r.Kind.GVK.GroupVersion()
	request := object.Map{
		"kind": r.kindAt(version), "resource": r.resourceAt(version), "requestKind": r.kindAt(own), "requestResource": r.resourceAt(own),
		"name": r.SentName, "operation": string(r.Operation), "dryRun": r.DryRun, "options": map[string]any(r.Options(r.Operation)),
	}
	if name := r.namespaceName(); name != "" {
		request["namespace"] = name
	}
	if r.Subresource != "" {
		request["subResource"], request["requestSubResource"] = r.Subresource, r.Subresource
	}
	return expressions.Input{
		Object: r.objectAt(r.Object, version), Old: r.objectAt(r.Old, version), Params: params,
		Request: request, AskerUnknown: r.HoldsDump(),
	}
}

// bodyKind returns the kind of the request's objects, where that is another than its own, as a Scale is.
func (r *Request) bodyKind() (gvk runtimeschema.GroupVersionKind, isOther bool) {
	subresource, found := r.Kind.Subresource(r.Subresource)
	return subresource.GVK, found && subresource.GVK != r.Kind.GVK
}

func (r *Request) kindAt(version runtimeschema.GroupVersion) map[string]any {
	if body, isOther := r.bodyKind(); isOther {
		return map[string]any{"group": body.Group, "version": body.Version, "kind": body.Kind}
	}
	return map[string]any{"group": version.Group, "version": version.Version, "kind": r.ID.Kind}
}

func (r *Request) resourceAt(version runtimeschema.GroupVersion) map[string]any {
	return map[string]any{"group": version.Group, "version": version.Version, "resource": r.Kind.Resource}
}

func (r *Request) objectAt(obj object.Map, version runtimeschema.GroupVersion) any {
	switch _, isOther := r.bodyKind(); {
	case obj == nil:
		return nil
	case version == r.Kind.GVK.GroupVersion() || isOther:
		return map[string]any(obj)
	case r.Kind.Custom != nil && r.Kind.Custom.HasWebhook:
		return expressions.Unknown(fmt.Sprintf("it reads the object as %s, and that conversion is not modelled", version))
	}
	converted, err := r.Convert(obj, version)
	if err != nil {
		return expressions.Unknown(fmt.Sprintf("it reads the object as %s, and the conversion failed (%v)", version, err))
	}
	return map[string]any(converted)
}

// namespaceObject is the variable of that name. It is null for a cluster-wide object.
func (r *Request) namespaceObject() any {
	if !r.Kind.Namespaced {
		return nil
	}
	namespace, presence := r.Namespace()
	if presence == Present {
		shown := object.WithoutMetadata(namespace, "managedFields", "ownerReferences")
		delete(shown, "apiVersion")
		delete(shown, "kind")
		return shown
	}
	unknown := expressions.Unknown(fmt.Sprintf("it reads Namespace %s, which %s lacks", r.ID.Namespace, r.Seen()))
	metadata := expressions.Partial{"name": r.ID.Namespace}
	for _, field := range []string{
		"annotations", "creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers",
		"generateName", "generation", "labels", "resourceVersion", "uid",
	} {
		metadata[field] = unknown
	}
	return expressions.Partial{"metadata": metadata, "spec": unknown, "status": unknown}
}
