package reads_test

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	kindschema "github.com/kubeapply/kubeapply/internal/schema"
)

type options = metav1.ListOptions

const (
	exact    = metav1.ResourceVersionMatchExact
	notOlder = metav1.ResourceVersionMatchNotOlderThan
)

var configMaps = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

func (p *play) configMap(name, rest string) *unstructured.Unstructured {
	return p.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, ` + rest + `}}`)
}

func pages(p *play) {
	p.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: pages-too}}`)
	p.configMap("z", "namespace: pages-too, labels: {paged: a}")
	p.configMap("a", "labels: {paged: a}")
	b, c, d := p.configMap("b", "labels: {paged: a}"), p.configMap("c", ""), p.configMap("d", "")
	list := func(about string, o options) string { return p.list(about, configMaps, p.namespace, o) }

	token := list("the first page", options{Limit: 2})
	p.remove(c)
	p.merge(d, `{"data":{"a":"b"}}`)
	p.configMap("e", "")
	list("the next", options{Limit: 1, Continue: token})
	list("the rest", options{Continue: token})
	list("a full last page", options{Limit: 4})
	list("a negative limit", options{Limit: -1})
	list("by label", options{Limit: 2, LabelSelector: "paged"})
	list("by name", options{Limit: 1, FieldSelector: "metadata.name=a"})
	list("any version", options{Limit: 1, ResourceVersion: "0"})
	list("exactly", options{ResourceVersion: b.GetResourceVersion(), ResourceVersionMatch: exact})
	list("a version and a limit", options{ResourceVersion: c.GetResourceVersion(), Limit: 2})
	list("not older", options{ResourceVersion: b.GetResourceVersion(), ResourceVersionMatch: notOlder, Limit: 3})
	token = p.list("all namespaces", configMaps, "", options{Limit: 1, LabelSelector: "paged"})
	p.list("all namespaces, the rest", configMaps, "", options{Continue: token, LabelSelector: "paged"})
	for i, refused := range []options{
		{Continue: "junk"}, {Continue: token, ResourceVersion: "5"}, {Continue: token, ResourceVersion: "5", ResourceVersionMatch: exact},
		{ResourceVersion: "junk"}, {ResourceVersion: "999999", ResourceVersionMatch: exact}, {ResourceVersion: "999999", Limit: 1},
		{ResourceVersion: "0", ResourceVersionMatch: exact}, {ResourceVersion: "1", ResourceVersionMatch: "Near"}, {ResourceVersionMatch: notOlder},
		{SendInitialEvents: ptr.To(false)}, {LabelSelector: "a b"}, {FieldSelector: "a"},
	} {
		list(fmt.Sprint("refusal ", i), refused)
	}
}

// watches asks for no bookmark, which a server with this etcd cannot put after the initial events.
func watches(p *play) {
	a := p.configMap("a", "labels: {tier: web}")
	b := p.configMap("b", "finalizers: [example.com/hold]")
	all := p.watch("all", configMaps, options{})
	all(2)
	byLabel := p.watch("by label", configMaps, options{LabelSelector: "tier=web", ResourceVersion: "0"})
	byLabel(1)
	streamed := p.watch("streamed", configMaps, options{SendInitialEvents: ptr.To(true), ResourceVersionMatch: notOlder})
	streamed(2)
	p.merge(b, `{"metadata":{"labels":{"tier":"web"}}}`)
	p.merge(a, `{"metadata":{"labels":{"tier":"db"}}}`)
	p.remove(a)
	p.remove(b)
	p.merge(b, `{"metadata":{"finalizers":null}}`)
	all(5)
	byLabel(4)
	streamed(5)
	p.watch("resumed", configMaps, options{ResourceVersion: a.GetResourceVersion(), FieldSelector: "metadata.name=b", TimeoutSeconds: ptr.To[int64](2)})(5)
	p.watch("from the future", configMaps, options{ResourceVersion: "999999", TimeoutSeconds: ptr.To[int64](1)})(1)
	for i, refused := range []options{
		{ResourceVersion: "junk"}, {SendInitialEvents: ptr.To(true)}, {ResourceVersionMatch: notOlder}, {FieldSelector: "data.a=b"},
		{SendInitialEvents: ptr.To(true), ResourceVersionMatch: exact},
	} {
		p.watch(fmt.Sprint("refusal ", i), configMaps, refused)
	}
}

// everyFieldLabel offers each kind all that any kind is known or said to take.
func everyFieldLabel(p *play) {
	labels := strings.Fields(`metadata.name metadata.namespace metadata.uid name type reason source reportingComponent reportingController
		involvedObject.fieldPath regarding.uid spec.host spec.nodeName spec.hostNetwork spec.unschedulable spec.clusterIP spec.type
		spec.signerName spec.driver spec.pool.name status.phase status.podIPs status.replicas status.successful status.succeeded`)
	for _, gvk := range p.catalog.Kinds() {
		kind, err := p.catalog.Kind(gvk)
		check(p.t, err)
		if verbs := kindschema.Of(kind).Listing.Verbs; verbs != nil && !slices.Contains(verbs, "list") {
			continue
		}
		for _, label := range labels {
			if _, err := p.ListPage(p.t.Context(), gvk, "", options{FieldSelector: label + "=x", ResourceVersion: "0"}); err == nil {
				p.note("%s takes %s", gvk, label)
			}
		}
	}
}

func (p *play) selecting(like *unstructured.Unstructured, selectors string) {
	for _, selector := range strings.Fields(selectors) {
		p.list(like.GetKind()+" "+selector, like.GroupVersionKind(), like.GetNamespace(), options{FieldSelector: selector})
	}
}

func fieldValues(p *play) {
	const pod = `containers: [{name: a, image: a}]`
	placed := p.apply(`{apiVersion: v1, kind: Pod, metadata: {name: placed}, spec: {nodeName: one, serviceAccountName: app, restartPolicy: Never, ` + pod + `}}`)
	p.apply(`{apiVersion: v1, kind: Pod, metadata: {name: waiting}, spec: {hostNetwork: true, schedulerName: own, ` + pod + `}}`)
	p.merge(placed, `{"status":{"phase":"Running","podIP":"10.0.0.1"}}`, "status")
	p.selecting(placed, `spec.nodeName=one spec.nodeName= spec.host=one spec.hostNetwork=false spec.hostNetwork=true spec.restartPolicy=Always
		spec.schedulerName=own spec.serviceAccountName=app status.phase!=Running status.podIP=10.0.0.1 status.podIPs=10.0.0.1 status.podIPs=
		status.nominatedNodeName=`)
	p.selecting(p.apply(`{apiVersion: v1, kind: Node, metadata: {name: one}}`), `spec.unschedulable=false spec.unschedulable=`)
	p.selecting(p.apply(`{apiVersion: v1, kind: Secret, metadata: {name: a}}`), `type=Opaque type!=Opaque`)
	p.selecting(p.apply(`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: None}}`), `spec.clusterIP=None spec.type=NodePort`)
	p.selecting(p.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: a, labels: {a: b}}, spec: {template: {spec: {restartPolicy: Never, `+pod+`}}}}`),
		`status.successful=0 status.successful=1`)
	p.selecting(p.apply(`{apiVersion: v1, kind: ReplicationController, metadata: {name: a}, spec: {template: {metadata: {labels: {a: b}}, spec: {`+pod+`}}}}`),
		`status.replicas=0 status.replicas=1`)
	p.selecting(p.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: values}}`),
		`metadata.name=values,metadata.namespace= metadata.namespace=values`)
}

// widgets returns a definition of two versions, whose schemas differ unless the second's title is "same".
func widgets(firstFields, secondTitle, secondFields string) string {
	version := func(name, title, fields string) string {
		return fmt.Sprintf(`{name: %s, served: true, storage: %t, selectableFields: [%s], schema: {openAPIV3Schema: {type: object, title: %s,
			properties: {spec: {type: object, properties: {size: {type: integer}, shiny: {type: boolean}, colour: {type: string, default: red}}}}}}}`,
			name, name == "v1", fields, title)
	}
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets, listKind: Widgets},
		versions: [` + version("v1", "same", firstFields) + `, ` + version("v2", secondTitle, secondFields) + `]}}`
}

func customResources(p *play) {
	const sizes, colours = `{jsonPath: .spec.size}, {jsonPath: .spec.shiny}`, `{jsonPath: .spec.colour}`
	for _, refused := range []string{widgets(sizes, "same", colours), widgets(sizes, "other", sizes)} {
		_, err := p.Create(p.t.Context(), p.parse(refused), metav1.CreateOptions{})
		p.note("schemas and selectable fields that are not shared alike: %s", outcome(err))
	}
	definition := p.apply(widgets(sizes, "other", colours))
	one := p.apply(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1, shiny: false}}`)
	two := p.apply(`{apiVersion: example.com/v2, kind: Widget, metadata: {name: two}}`)
	p.selecting(one, `spec.size=1 spec.size= spec.size=0 spec.shiny=false spec.colour=red metadata.namespace=custom`)
	p.selecting(two, `spec.colour=red spec.size=1`)
	red := p.watch("red", two.GroupVersionKind(), options{FieldSelector: "spec.colour=red"})
	red(1)
	p.merge(one, `{"spec":{"colour":"blue"}}`)
	p.merge(two, `{"spec":{"size":2}}`)
	red(2)
	p.remove(definition)
	red(2)
}

func collections(p *play) {
	p.configMap("a", "labels: {doomed: a}")
	p.configMap("b", "labels: {doomed: a}, finalizers: [example.com/hold]")
	p.configMap("c", "")
	p.configMap("d", "")
	remove := func(about string, gvk schema.GroupVersionKind, namespace string, how metav1.DeleteOptions, which options) {
		_, err := p.DeleteCollection(p.t.Context(), gvk, namespace, how, which)
		p.list(about+" gave "+outcome(err), configMaps, p.namespace, options{})
	}
	remove("a dry run", configMaps, p.namespace, metav1.DeleteOptions{DryRun: []string{"All"}}, options{})
	remove("a bad option", configMaps, p.namespace, metav1.DeleteOptions{DryRun: []string{"Some"}}, options{})
	remove("a precondition", configMaps, p.namespace, *metav1.NewPreconditionDeleteOptions("other"), options{})
	remove("no namespace", configMaps, "", metav1.DeleteOptions{}, options{LabelSelector: "doomed"})
	remove("namespaces", configMaps.GroupVersion().WithKind("Namespace"), "", metav1.DeleteOptions{}, options{LabelSelector: "doomed"})
	remove("by label", configMaps, p.namespace, metav1.DeleteOptions{}, options{LabelSelector: "doomed"})
	remove("a page", configMaps, p.namespace, metav1.DeleteOptions{}, options{Limit: 2})
}

func events(p *play) {
	core := p.apply(`{apiVersion: v1, kind: Event, metadata: {name: old}, involvedObject: {kind: Pod, name: a, namespace: events}, reason: Pulled,
		message: done, source: {component: kubelet}, count: 2, firstTimestamp: "2025-01-01T00:00:00Z", type: Normal}`)
	grouped := p.apply(`{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: new}, regarding: {kind: Pod, name: b, namespace: events}, reason: Placed,
		note: done, action: Bind, reportingController: example.com/placer, reportingInstance: one, eventTime: "2025-01-01T00:00:00.000001Z", type: Warning}`)
	as := func(group *unstructured.Unstructured, name string) *unstructured.Unstructured {
		obj := group.DeepCopy()
		obj.SetName(name)
		return obj
	}
	showAll := func() {
		for _, obj := range []*unstructured.Unstructured{core, grouped, as(core, "new"), as(grouped, "old")} {
			got, err := p.Get(p.t.Context(), obj.GroupVersionKind(), keyOf(obj))
			check(p.t, err)
			name, managers := p.name(got), map[string]object.Map{}
			for _, entry := range object.Map(got.Object).Maps("metadata", "managedFields") {
				delete(entry, "time")
				managers[entry.String("manager")+" "+entry.String("apiVersion")] = entry
			}
			got.Object["metadata"] = managers
			text, err := yaml.Marshal(got.Object)
			check(p.t, err)
			p.note("%s\n%s", name, text)
		}
	}
	showAll()
	p.selecting(core, `involvedObject.name=b source=kubelet source=example.com/placer reportingComponent= type=Warning reason=Pulled`)
	p.selecting(grouped, `regarding.name=a regarding.kind=Pod reportingController=example.com/placer reportingController=kubelet`)

	seen := p.watch("in the other group", grouped.GroupVersionKind(), options{ResourceVersion: grouped.GetResourceVersion()})
	p.merge(as(core, "new"), `{"message":"again"}`)
	p.merge(as(grouped, "old"), `{}`)
	p.merge(as(grouped, "old"), `{"series":{"count":2,"lastObservedTime":"2025-01-01T00:00:01.000000Z"}}`)
	showAll()
	twin := as(grouped, "old")
	twin.SetResourceVersion("")
	_, err := p.Create(p.t.Context(), twin, metav1.CreateOptions{})
	p.note("the same name in the other group: %s", outcome(err))
	p.remove(as(core, "new"))
	seen(3)
}
