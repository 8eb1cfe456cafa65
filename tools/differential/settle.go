package main

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

const (
	definitions = "customresourcedefinitions"
	// How long a controller gets, after which the step is compared as it stands. The garbage
	// collector looks for new kinds every 30 seconds.
	patienceForBuiltin = 20 * time.Second
	patienceForCustom  = time.Minute
)

// forget drops what a request to a path may have outdated. Even a refused one can charge a quota.
func (r *remote) forget(at objectPath) {
	maps.DeleteFunc(r.known, func(other objectPath, _ *unstructured.Unstructured) bool {
		return other.resource() == "resourcequotas" || at.isSameObject(other) || at.resource() == definitions
	})
}

// wrote returns once the server has drawn all conclusions from a write, but for compiling policies.
func (r *remote) wrote(ctx context.Context, at objectPath, reply object.Map) (err error) {
	if !slices.Contains(r.written, at) {
		r.written = append(r.written, at)
	}
	if isPolicy(at) {
		r.uncompiled = len(r.pathsOf(policies)) > 0 && len(r.pathsOf(bindings)) > 0
	}
	if transcript.SettlesLater(reply) {
		if r.catalog, err = r.catalog.WithCRDs(&unstructured.Unstructured{Object: reply}); err != nil {
			return err
		}
		return r.client.AwaitServed(ctx, reply)
	}
	if r.stock {
		if err := r.awaitControllers(ctx, at, reply); err != nil {
			return err
		}
	}
	return r.probe.awaitHeard(ctx, at)
}

func isPolicy(at objectPath) bool { return at.resource() == policies || at.resource() == bindings }

func (r *remote) pathsOf(resource string) []objectPath {
	return slices.DeleteFunc(slices.Clone(r.written), func(at objectPath) bool { return at.resource() != resource })
}

// awaitPolicies is put off until a write that policies judge, since it takes up to a second.
func (r *remote) awaitPolicies(ctx context.Context) error {
	if !r.uncompiled {
		return nil
	}
	r.uncompiled = false
	return r.probe.awaitPolicies(ctx)
}

func (r *remote) awaitControllers(ctx context.Context, at objectPath, reply object.Map) error {
	if reply.String("kind") == "Namespace" && !reply.Has("metadata", "deletionTimestamp") {
		return server.Await(ctx, "a default account", func() bool {
			account, _ := r.client.Get(ctx, string(at)+"/serviceaccounts/default")
			return account != nil
		})
	}
	if !needsController(reply) {
		return nil
	}
	patience := patienceForBuiltin
	if len(r.pathsOf(definitions)) > 0 {
		patience = patienceForCustom
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := server.Await(limited, "the controllers", func() bool {
		stored, err := r.client.Get(limited, string(at))
		return err == nil && !needsController(stored)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// needsController reports whether a controller has yet to act on an object. No generated owner
// exists, and each is of a namespaced kind, so it counts only for a namespaced object.
func needsController(obj object.Map) bool {
	switch finalizers := obj.Strings("metadata", "finalizers"); {
	case obj.String("kind") == "Event":
		return false
	case !obj.Has("metadata", "deletionTimestamp"):
		return obj.Has("metadata", "ownerReferences") && obj.Has("metadata", "namespace")
	case obj.String("kind") == "Namespace":
		return slices.Contains(obj.Strings("spec", "finalizers"), "kubernetes")
	case len(finalizers) == 0: // a Pod is marked first, and removed a moment later
		return obj.Int("metadata", "deletionGracePeriodSeconds") == 0
	default:
		return slices.Contains(finalizers, metav1.FinalizerOrphanDependents) || slices.Contains(finalizers, metav1.FinalizerDeleteDependents)
	}
}

// removeAll leaves nothing that could govern the next case. Bindings go first, since a policy may
// forbid the rest. Then it goes backwards, so that a CRD or a Namespace goes after its objects.
func (r *remote) removeAll(ctx context.Context) error {
	for _, at := range r.pathsOf(bindings) {
		if err := r.client.Remove(ctx, string(at)); err != nil {
			return err
		}
		r.uncompiled = len(r.pathsOf(policies)) > 0
	}
	if err := errors.Join(r.awaitPolicies(ctx), r.loosenDefinition(ctx)); err != nil {
		return err
	}
	for _, at := range slices.Backward(r.written) {
		if err := r.client.Remove(ctx, string(at)); err != nil {
			return err
		}
		if err := r.probe.awaitHeard(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// loosenDefinition lets a held custom resource lose its finalizers, though its CRD has come to refuse it.
func (r *remote) loosenDefinition(ctx context.Context) error {
	if len(r.written) < 2 || r.written[0].resource() != definitions {
		return nil
	}
	held, err := r.client.Get(ctx, string(r.written[len(r.written)-1]))
	if err != nil || !held.Has("metadata", "finalizers") {
		return err
	}
	crd, err := r.client.Get(ctx, string(r.written[0]))
	if err != nil {
		return err
	}
	for _, version := range crd.Maps("spec", "versions") {
		version.Remove("subresources")
		version.Ensure("schema")["openAPIV3Schema"] = map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
	}
	_, _, err = r.client.Do(ctx, http.MethodPatch, string(r.written[0]), string(types.MergePatchType), jsonOf(content{"spec": crd["spec"]}))
	return err
}
