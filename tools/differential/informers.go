package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

const (
	policies = "validatingadmissionpolicies"
	bindings = "validatingadmissionpolicybindings"
	// probeLabel is on the requests that the probe's policies match, and on no generated object.
	probeLabel = "differential.example.com/probe"
)

// informed has the kinds that admission reads from an informer, by resource.
var informed = map[string]struct{ apiVersion, kind string }{
	"configmaps":      {"v1", "ConfigMap"},
	"limitranges":     {"v1", "LimitRange"},
	"namespaces":      {"v1", "Namespace"},
	"resourcequotas":  {"v1", "ResourceQuota"},
	"serviceaccounts": {"v1", "ServiceAccount"},
	"ingressclasses":  {"networking.k8s.io/v1", "IngressClass"},
	"priorityclasses": {"scheduling.k8s.io/v1", "PriorityClass"},
	"runtimeclasses":  {"node.k8s.io/v1", "RuntimeClass"},
	"storageclasses":  {"storage.k8s.io/v1", "StorageClass"},
}

// probe asks the server what admission has heard of, so that nothing waits for a fixed time.
//
// A policy reads its params from the informers that the plugins read. So the probe has a policy for
// each informed kind, which answers a dry run with a warning that holds an object's resourceVersion.
// One more policy answers with a number, which shows when the policies were last compiled.
type probe struct {
	client *server.Client
	round  int
}

type content = map[string]any

func newProbe(ctx context.Context, client *server.Client) (*probe, error) {
	p := &probe{client: client}
	for resource, kind := range informed {
		policy := content{
			"paramKind":   content{"apiVersion": kind.apiVersion, "kind": kind.kind},
			"validations": []any{content{"expression": "params.metadata.name != object.data.name", "messageExpression": "'<' + params.metadata.resourceVersion + '>'"}},
		}
		binding := content{"paramRef": content{"selector": content{}, "parameterNotFoundAction": "Allow"}}
		if err := p.install(ctx, resource, content{probeLabel: resource}, policy, binding); err != nil {
			return nil, err
		}
	}
	return p, p.awaitPolicies(ctx)
}

// install applies a policy and its binding, which warn of the probes that have the labels.
func (p *probe) install(ctx context.Context, name string, labels, policy, binding content) error {
	name = "probe-" + name
	all := []string{"*"}
	policy["matchConstraints"] = content{"resourceRules": []any{content{"apiGroups": all, "apiVersions": all, "operations": all, "resources": []string{"configmaps"}}}}
	binding["policyName"], binding["validationActions"] = name, []string{"Warn"}
	binding["matchResources"] = content{"objectSelector": content{"matchLabels": labels}}
	for _, part := range []struct {
		resource, kind string
		spec           content
	}{{policies, "ValidatingAdmissionPolicy", policy}, {bindings, "ValidatingAdmissionPolicyBinding", binding}} {
		const apiVersion = "admissionregistration.k8s.io/v1"
		body := jsonOf(content{"apiVersion": apiVersion, "kind": part.kind, "metadata": content{"name": name}, "spec": part.spec})
		target := path.Join(server.Root(apiVersion), part.resource, name) + "?fieldManager=probe"
		code, reply, err := p.client.Do(ctx, http.MethodPatch, target, string(types.ApplyPatchType), body)
		if err != nil {
			return err
		}
		if code >= http.StatusBadRequest {
			return fmt.Errorf("install %s: %s", name, reply.String("message"))
		}
	}
	return nil
}

// awaitPolicies returns once each policy and binding is in force as it is stored. The server
// compiles them once a second.
func (p *probe) awaitPolicies(ctx context.Context) error {
	p.round++
	policy := content{"validations": []any{content{"expression": "false", "message": p.roundText()}}}
	if err := p.install(ctx, "round", content{probeLabel + "-round": strconv.Itoa(p.round)}, policy, content{}); err != nil {
		return err
	}
	return server.Await(ctx, "the policies to be compiled", func() bool {
		_, answered := p.ask(ctx, "kube-public", policies, "")
		return answered
	})
}

func (p *probe) roundText() string { return fmt.Sprintf("round %d.", p.round) }

// awaitHeard returns once admission sees the object at a path as it is stored, or sees it gone.
func (p *probe) awaitHeard(ctx context.Context, at objectPath) error {
	if _, found := informed[at.resource()]; !found {
		return nil
	}
	namespace := at.namespace()
	if namespace == "" {
		namespace = "kube-public"
	}
	return server.Await(ctx, "admission to hear of "+string(at), func() bool {
		stored, err := p.client.Get(ctx, string(at))
		heard, answered := p.ask(ctx, namespace, at.resource(), path.Base(string(at)))
		return err == nil && answered && heard == stored.String("metadata", "resourceVersion")
	})
}

// ask gives the resourceVersion that an informer holds of an object, or "". The dry run may be
// refused, by a quota or a generated policy, and has its warnings all the same.
func (p *probe) ask(ctx context.Context, namespace, resource, name string) (version string, answered bool) {
	labels := content{probeLabel: resource, probeLabel + "-round": strconv.Itoa(p.round)}
	body := jsonOf(content{"metadata": content{"name": "probe", "labels": labels}, "data": content{"name": name}})
	warnings, err := p.client.Warnings(ctx, "/api/v1/namespaces/"+namespace+"/configmaps?dryRun=All", body)
	if err != nil {
		return "", false
	}
	for _, warning := range warnings {
		if _, rest, found := strings.Cut(warning, "'probe-"+resource+"': <"); found {
			version, _, _ = strings.Cut(rest, ">")
		}
	}
	return version, slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, p.roundText()) })
}

// jsonOf takes normal content, which always encodes.
func jsonOf(content object.Map) []byte {
	data, _ := json.Marshal(content)
	return data
}

// objectPath is where the server has an object, as in /api/v1/namespaces/default/pods/web.
type objectPath string

func (p objectPath) resource() string { return path.Base(path.Dir(string(p))) }

func (p objectPath) namespace() string {
	if scope := path.Dir(path.Dir(string(p))); objectPath(scope).resource() == "namespaces" {
		return path.Base(scope)
	}
	return ""
}

// isSameObject holds at any API version.
func (p objectPath) isSameObject(other objectPath) bool {
	return p.resource() == other.resource() && path.Base(string(p)) == path.Base(string(other))
}
