package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

const (
	// defaultManager stands in for the user agent, which names a write that has no field manager.
	defaultManager = "kubeapply"
	// serverManager names the server's own writes.
	serverManager = wellknown.APIServer

	maxRequestBytes = patch.MaxBytes
)

// call is what a client asks, apart from the body.
type call struct {
	gvk          runtimeschema.GroupVersionKind
	name         types.NamespacedName
	subresources []string
	verb         inside.Verb
	manager      string
	dryRun       bool
	validation   string
	// deleteOptions are for admission policies to read.
	deleteOptions *metav1.DeleteOptions
	// cause is set for a call that the cluster makes by itself; see [inside.Writer].
	cause object.ID
	// madeUp marks a call about an object that only stands for a real one, so no source has it.
	madeUp bool
	// controllers follow the call up on a stock cluster.
	controllers *controllers
	// exchange is set for a call that came by HTTP.
	exchange *inside.Exchange
}

// request is one attempt at a call, on one state of the store.
type request struct {
	call
	ctx         context.Context
	cluster     *Cluster
	reads       *reader
	catalog     *openapi.Catalog
	kind        *schema.Kind
	model       model
	key         object.ID
	subresource string
	stored      *record
	// converted holds what live has returned.
	converted struct {
		of      *record
		content object.Map
	}
	now      time.Time
	warnings []warning.Warning
	// untracked warns that the write is not in managedFields. It matters only if the write is accepted.
	untracked string
	// undecoded is the content that the request last gave to be decoded.
	undecoded object.Map
	// changesNoValue marks an apply that changes no value.
	changesNoValue bool
	// hiddenState replaces the stored one, if the kind's rules leave any.
	hiddenState string
}

// serve answers a call, and returns once any controllers have done their part.
func (c *Cluster) serve(ctx context.Context, asked call, handle func(*request) (object.Map, error)) (*unstructured.Unstructured, error) {
	c = c.takeExchange(&asked)
	if c == nil || !c.options.Stock && !c.options.ReadyWorkloads || asked.controllers != nil {
		return c.answer(ctx, asked, handle)
	}
	asked.controllers = &controllers{cluster: c}
	answer, err := c.answer(ctx, asked, handle)
	asked.controllers.finish(ctx)
	return answer, err
}

// answer runs handle until it has worked on a state that no other request changed meanwhile.
func (c *Cluster) answer(ctx context.Context, asked call, handle func(*request) (object.Map, error)) (*unstructured.Unstructured, error) {
	for {
		r, err := c.route(ctx, asked)
		if err != nil {
			return nil, err
		}
		if asked.exchange != nil {
			asked.exchange.Created = !r.stored.exists()
		}
		content, err := handle(r)
		stale := errors.Is(err, errStale) || errors.Is(r.reads.commitStaged(), errStale)
		if c.announce(r.reads.committed, asked.controllers); stale {
			continue
		}
		// A report has no use for doubts about the stand-in's writes, but a test of webhooks has.
		isMadeUp := asked.controllers.standingIn() && c.options.webhooks == nil
		for _, w := range r.warnings {
			if w.NotChecked && !isMadeUp || asked.cause == (object.ID{}) { // a controller's other warnings go to its log
				warning.Send(ctx, w)
			}
		}
		if err != nil {
			return nil, err
		}
		if r.untracked != "" {
			warning.Add(ctx, "%s", r.untracked)
		}
		return r.served(content), nil
	}
}

// route finds the kind and the stored object that a call is about.
func (c *Cluster) route(ctx context.Context, asked call) (*request, error) {
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	r := &request{call: asked, ctx: ctx, cluster: c, reads: c.store.reader(), now: c.options.Now()}
	r.catalog = r.reads.catalog()
	var err error
	if r.kind, err = findKind(r.catalog, asked.gvk); err != nil {
		return nil, notServed(err)
	}
	r.manager = cmp.Or(r.manager, defaultManager)
	key := keyOf(r.kind, asked.name)
	if err := r.learnOwn(key); err != nil {
		return nil, err
	}
	r.see(r.reads.peek(key))
	return r, r.routeSubresource()
}

// see points the request at a record.
func (r *request) see(stored *record) {
	r.key, r.stored = stored.key, stored
	if len(r.stored.newer) > 0 {
		r.kind = widen(r.kind, r.stored.newer)
	}
	r.model = modelOf(r.catalog, r.kind)
}

// findKind also knows a kind by its lower-case name, as a client's discovery does. The server then
// refuses the body for its spelling.
func findKind(catalog *openapi.Catalog, gvk runtimeschema.GroupVersionKind) (*schema.Kind, error) {
	kind, err := catalog.Kind(gvk)
	if err != nil && gvk.Kind == strings.ToLower(gvk.Kind) {
		for _, served := range catalog.Kinds() {
			if served.GroupVersion() == gvk.GroupVersion() && strings.ToLower(served.Kind) == gvk.Kind {
				kind, err = catalog.Kind(served)
			}
		}
	}
	return schema.Of(kind), err
}

func keyOf(kind *schema.Kind, name types.NamespacedName) object.ID {
	k := object.ID{GroupKind: kind.GVK.GroupKind(), Name: name.Name}
	if kind.Namespaced {
		k.Namespace = cmp.Or(name.Namespace, metav1.NamespaceDefault)
	}
	return k.Stored()
}

// addressed is the object's key in the group that the request names.
func (r *request) addressed() object.ID { return object.NewID(r.kind.GVK.GroupKind(), r.key.Key()) }

func (r *request) groupResource() runtimeschema.GroupResource {
	return runtimeschema.GroupResource{Group: r.kind.GVK.Group, Resource: r.kind.Resource}
}

func (r *request) warn(text string) { r.addWarning(warning.Warning{Text: text}) }

// unchecked tells of a check that the server makes of this write, and that cannot be made here.
func (r *request) unchecked(name, text string) {
	r.addWarning(warning.Warning{Text: text, NotChecked: true, Name: name, About: r.key})
}

// notChecked is unchecked for a rule that cannot be run. It goes by the name of the written kind.
func (r *request) notChecked(rule string) {
	r.unchecked(r.key.GroupKind.String(), fmt.Sprintf("%sthe server may refuse %s by %s", warning.NotCheckedPrefix, r.key, rule))
}

func (r *request) addWarning(w warning.Warning) {
	if !slices.Contains(r.warnings, w) {
		r.warnings = append(r.warnings, w)
	}
}

func (r *request) holderOf(what string) object.ID { return r.reads.holderOf(what, r.key) }

// served returns a caller's copy of content, in the form that the server shows.
func (r *request) served(content object.Map) *unstructured.Unstructured {
	obj := copyOut(content)
	if show := r.model.rules().Served; show != nil && obj != nil && r.stored.loadedAs == nil {
		show(obj.Object)
	}
	return obj
}

// live returns the stored object as the write path sees it, or nil if there is none. It must not
// be changed.
func (r *request) live() (object.Map, error) {
	if !r.stored.exists() {
		return nil, nil
	}
	if r.converted.of != r.stored {
		live, err := r.model.read(r.stored)
		if err != nil {
			return nil, unclassified(err)
		}
		r.converted.of, r.converted.content = r.stored, live
	}
	return r.converted.content, nil
}

// existing is live for a request that needs the object.
func (r *request) existing() (object.Map, error) {
	if !r.stored.exists() {
		return nil, r.notFound()
	}
	return r.live()
}

// bodyOf returns a normal copy of an object that a client sends, and the call that it addresses.
func bodyOf(obj *unstructured.Unstructured) (object.Map, call, error) {
	content, err := object.Content("the request's object", obj)
	if err != nil {
		return nil, call{}, badRequest("%w", err)
	}
	if object.LargerThan(content, maxRequestBytes) {
		return nil, call{}, tooLarge(object.Name(content))
	}
	asked, err := addressOf(content)
	return content, asked, err
}

func addressOf(content object.Map) (call, error) {
	if !content.Has("apiVersion") && content.Has("kind") { // a client then builds a URL that leads nowhere
		missing := &object.FieldError{Object: object.Name(content), Path: ".apiVersion", Problem: "is required"}
		return call{}, notServed(fmt.Errorf("%w: %w", missing, &meta.NoKindMatchError{GroupKind: content.ID().GroupKind, SearchedVersions: []string{""}}))
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		value := content.Get(path...)
		if _, isText := value.(string); !isText && (value != nil || len(path) == 1) {
			return call{}, badRequest("%w", &object.FieldError{
				Object: object.Name(content), Path: dotted(path),
				Problem: "must be a string, but is " + object.TypeName(value),
			})
		}
	}
	version, err := runtimeschema.ParseGroupVersion(content.String("apiVersion"))
	if err != nil {
		return call{}, badRequest("%w", &object.FieldError{
			Object: object.Name(content), Path: ".apiVersion", Problem: "must be VERSION or GROUP/VERSION",
		})
	}
	return call{
		gvk:  version.WithKind(content.String("kind")),
		name: types.NamespacedName{Namespace: content.String("metadata", "namespace"), Name: content.String("metadata", "name")},
	}, nil
}

func tooLarge(name string) error {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("%s: the limit is %d bytes (3 MiB) a request", name, maxRequestBytes))
}
