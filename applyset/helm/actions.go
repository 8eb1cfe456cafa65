package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	kinds "github.com/kubeapply/kubeapply/internal/schema"
)

// Install is helm install. The report comes with an error too, and is never nil.
//
// A release that is refused before its first write stays uninstalled. One that fails later has a
// failed revision, and so needs an upgrade or an uninstall next.
func (r *Release) Install(ctx context.Context, client applyset.Client, set *manifest.Set, options Options) (*applyset.Report, error) {
	return r.execute(ctx, client, options, func(x *run) error { return x.install(ctx, set) })
}

// Upgrade is helm upgrade. The report's results are in the order of the writes, and end with the
// objects that left the release: pruned, or unchanged where a policy keeps them. Those of hooks
// stand before and after.
func (r *Release) Upgrade(ctx context.Context, client applyset.Client, set *manifest.Set, options Options) (*applyset.Report, error) {
	return r.execute(ctx, client, options, func(x *run) error { return x.upgrade(ctx, set) })
}

// Rollback is helm rollback: it makes a new revision with the manifest of an old one. Revision 0
// is the one before the newest.
func (r *Release) Rollback(ctx context.Context, client applyset.Client, revision int, options Options) (*applyset.Report, error) {
	return r.execute(ctx, client, options, func(x *run) error { return x.rollback(ctx, revision) })
}

// Uninstall is helm uninstall: it deletes the objects of the newest revision, and the history.
func (r *Release) Uninstall(ctx context.Context, client applyset.Client, options Options) (*applyset.Report, error) {
	return r.execute(ctx, client, options, func(x *run) error { return x.uninstall(ctx) })
}

func (x *run) install(ctx context.Context, set *manifest.Set) error {
	if len(x.release.History) > 0 {
		return fmt.Errorf("the name is in use by revision %d, which is %s: upgrade or uninstall it", x.release.last().Number, x.release.last().Status)
	}
	serverSide := x.release.Method(Install, 0, x.Options).ServerSide
	if err := x.installCRDs(ctx, set, serverSide); err != nil {
		return err
	}
	next, targets, err := x.readChart(set)
	if err != nil {
		return err
	}
	adopted, err := x.adopt(ctx, targets, nil)
	if err != nil {
		return err
	}
	if err := x.checkNamespace(ctx); err != nil {
		return err
	}
	how := writeMode{serverSide: serverSide, force: x.ForceConflicts, migrate: true, threeWayCustom: x.TakeOwnership}
	number, err := x.addRevision(ctx, next, PendingInstall, how.serverSide)
	if err != nil {
		return err
	}
	x.setStatus(number, Failed)
	if err := x.runHooks(ctx, preInstall, next.Hooks, how.serverSide); err != nil {
		return err
	}
	if len(adopted) == 0 {
		err = x.createAll(ctx, targets, how)
	} else {
		err = x.update(ctx, adopted, targets, how)
	}
	if err != nil {
		return err
	}
	if err := x.runHooks(ctx, postInstall, next.Hooks, how.serverSide); err != nil {
		return err
	}
	x.setStatus(number, Deployed)
	return nil
}

// checkNamespace stands for the write of the release's record, which is Helm's first.
func (x *run) checkNamespace(ctx context.Context) error {
	name := x.release.namespace()
	namespace, err := x.client.Get(ctx, schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, types.NamespacedName{Name: name})
	switch {
	case apierrors.IsNotFound(err) && !x.holdsObjects(ctx, name):
		return fmt.Errorf("its namespace %q does not exist, and Helm needs it for the release's record before it writes any object: create it first", name)
	case err == nil && namespace.GetDeletionTimestamp() != nil:
		return fmt.Errorf("its namespace %q is being deleted", name)
	default:
		return nil // Helm does not read the namespace, so it need not be allowed to
	}
}

// holdsObjects is for a cluster that was loaded from a dump of one namespace, which has the
// namespace's objects and not the Namespace itself.
func (x *run) holdsObjects(ctx context.Context, namespace string) bool {
	if x.catalog != nil && kinds.IsDiscovered(x.catalog) {
		return false
	}
	return slices.ContainsFunc(x.catalog.Kinds(), func(gvk schema.GroupVersionKind) bool {
		if kind, err := x.catalog.Kind(gvk); err != nil || !kind.Namespaced() {
			return false
		}
		found, _ := x.client.List(ctx, gvk, namespace, metav1.ListOptions{Limit: 1})
		return len(found) > 0
	})
}

func (x *run) upgrade(ctx context.Context, set *manifest.Set) error {
	last := x.release.last()
	current, found := x.release.Current()
	switch {
	case last.Status.pending():
		return fmt.Errorf("revision %d is %s, which Helm takes for another operation in progress: if none is, roll back or uninstall first", last.Number, last.Status)
	case !found:
		return errors.New("it has no deployed revision: install it first")
	}
	x.warnOfStaleCRDs(ctx, set)
	next, targets, err := x.readChart(set)
	if err != nil {
		return err
	}
	originals, err := x.resourcesOf(current)
	if err != nil {
		return err
	}
	adopted, err := x.adopt(ctx, targets, originals)
	if err != nil {
		return err
	}
	how := writeMode{serverSide: x.release.Method(Upgrade, 0, x.Options).ServerSide, force: x.ForceConflicts, migrate: !current.ServerSide}
	number, err := x.addRevision(ctx, next, PendingUpgrade, how.serverSide)
	if err != nil {
		return err
	}
	x.setStatus(number, Failed)
	if err := x.runHooks(ctx, preUpgrade, next.Hooks, how.serverSide); err != nil {
		return err
	}
	if err := x.update(ctx, slices.Concat(originals, adopted), targets, how); err != nil {
		x.setStatus(current.Number, current.Status)
		return err
	}
	if err := x.runHooks(ctx, postUpgrade, next.Hooks, how.serverSide); err != nil {
		return err
	}
	x.setStatus(current.Number, Superseded)
	x.setStatus(number, Deployed)
	return nil
}

var errNotInstalled = errors.New("it is not installed")

func (x *run) rollback(ctx context.Context, to int) error {
	last := x.release.last()
	wanted, err := x.release.rollbackTarget(to)
	if err != nil {
		return err
	}
	how := writeMode{serverSide: x.release.Method(Rollback, to, x.Options).ServerSide, force: x.ForceConflicts, migrate: true}
	number, err := x.addRevision(ctx, wanted, PendingRollback, how.serverSide)
	if err != nil {
		return err
	}
	originals, err := x.resourcesOf(last)
	if err != nil {
		return err
	}
	targets, err := x.resourcesOf(wanted)
	if err != nil {
		return err
	}
	x.markAll(targets)
	x.warnIfHooksUnknown(wanted)
	if err := x.runHooks(ctx, preRollback, wanted.Hooks, how.serverSide); err != nil {
		return err
	}
	if err := x.update(ctx, originals, targets, how); err != nil {
		x.setStatus(last.Number, Superseded)
		x.setStatus(number, Failed)
		return err
	}
	if err := x.runHooks(ctx, postRollback, wanted.Hooks, how.serverSide); err != nil {
		return err
	}
	for _, revision := range x.release.History {
		if revision.Status == Deployed {
			x.setStatus(revision.Number, Superseded)
		}
	}
	x.setStatus(number, Deployed)
	return nil
}

func (x *run) uninstall(ctx context.Context) error {
	if len(x.release.History) == 0 {
		return errNotInstalled
	}
	last := x.release.last()
	if last.Status == Uninstalled {
		x.release.History = nil
		return nil
	}
	serverSide := x.release.Method(Uninstall, 0, x.Options).ServerSide
	x.warnIfHooksUnknown(last)
	err := x.runHooks(ctx, preDelete, last.Hooks, serverSide)
	if err == nil || x.hookSent {
		x.setStatus(last.Number, Uninstalling)
	}
	if err != nil {
		return err
	}
	if err := x.deleteAll(ctx, last); err != nil {
		return err
	}
	x.release.History = nil
	return x.runHooks(ctx, postDelete, last.Hooks, serverSide)
}
