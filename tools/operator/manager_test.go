package operator_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const finalizer = "example.com/clean-up"

// manager returns a Manager of the suite's namespace.
func (s *suite) manager(options ctrl.Options) ctrl.Manager {
	s.Helper()
	options.Scheme, options.Metrics.BindAddress, options.Controller.SkipNameValidation = s.client.Scheme(), "0", ptr.To(true)
	options.Cache.DefaultNamespaces = map[string]cache.Config{s.namespace: {}}
	manager, err := ctrl.NewManager(s.config, options)
	s.ok(err)
	return manager
}

func (s *suite) start(manager ctrl.Manager) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	stopped := make(chan error)
	go func() { stopped <- manager.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		s.ok(<-stopped)
	})
	s.Cleanup(stop)
	manager.GetCache().WaitForCacheSync(ctx)
	return stop
}

// reconciler keeps a ConfigMap with each Cache's size, and holds the Cache with a finalizer.
func reconciler(c client.Client) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		owner := &Cache{}
		if err := c.Get(ctx, request.NamespacedName, owner); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		if owner.DeletionTimestamp != nil {
			controllerutil.RemoveFinalizer(owner, finalizer)
			return ctrl.Result{}, c.Update(ctx, owner)
		}
		if controllerutil.AddFinalizer(owner, finalizer) {
			return ctrl.Result{}, c.Update(ctx, owner)
		}
		child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: owner.Name}}
		if _, err := controllerutil.CreateOrUpdate(ctx, c, child, func() error {
			child.Data = map[string]string{"size": strconv.Itoa(int(owner.Spec.Size))}
			return ctrl.SetControllerReference(owner, child, c.Scheme())
		}); err != nil {
			return ctrl.Result{}, err
		}
		meta.SetStatusCondition(&owner.Status.Conditions, metav1.Condition{Type: "Ready", Status: "True", Reason: "Made", ObservedGeneration: owner.Generation})
		return ctrl.Result{}, c.Status().Update(ctx, owner)
	}
}

func reconciling(s *suite) {
	owner, child := &Cache{ObjectMeta: s.named("early")}, &corev1.ConfigMap{ObjectMeta: s.named("early")}
	s.create(owner)
	manager := s.manager(ctrl.Options{})
	s.ok(ctrl.NewControllerManagedBy(manager).For(&Cache{}).Owns(&corev1.ConfigMap{}).Complete(reconciler(manager.GetClient())))
	s.start(manager)
	hasSize := func(size string) func() bool {
		return func() bool { return s.reload(child) == nil && child.Data["size"] == size }
	}
	s.eventually("the child has the default size", hasSize("1"))
	s.ok(s.client.Patch(s.ctx, owner, merge(`{"spec":{"size":3}}`)))
	s.eventually("the new generation is observed", func() bool {
		return s.reload(owner) == nil && len(owner.Status.Conditions) == 1 && owner.Status.Conditions[0].ObservedGeneration == 2
	})
	s.ok(s.client.Patch(s.ctx, child, merge(`{"data":{"size":"drifted"}}`)))
	s.eventually("the drift is undone", hasSize("3"))
	firstUID := child.UID
	s.ok(s.client.Delete(s.ctx, child))
	s.eventually("the child is made again", func() bool { return s.reload(child) == nil && child.UID != firstUID })
	s.ok(s.client.Delete(s.ctx, owner))
	s.eventually("the finalizer lets go", func() bool { return s.gone(owner) })
}

func narrowCaches(s *suite) {
	manager := s.manager(ctrl.Options{Cache: cache.Options{DefaultLabelSelector: labels.SelectorFromSet(labels.Set{"ours": "yes"})}})
	s.ok(manager.GetFieldIndexer().IndexField(s.ctx, &Cache{}, "size", func(obj client.Object) []string {
		return []string{strconv.Itoa(int(obj.(*Cache).Spec.Size))}
	}))
	s.start(manager)
	small, large := &Cache{ObjectMeta: s.named("small")}, &Cache{ObjectMeta: s.named("large"), Spec: CacheSpec{Size: 5}}
	s.create(small, large)
	for _, obj := range []*Cache{small, large} {
		s.ok(s.client.Patch(s.ctx, obj, merge(`{"metadata":{"labels":{"ours":"yes"}}}`)))
	}
	s.eventually("the index has the large one", func() bool {
		return slices.Equal(s.cacheNames(manager.GetClient(), client.MatchingFields{"size": "5"}), []string{"large"})
	})
	s.ok(s.client.Patch(s.ctx, large, merge(`{"metadata":{"labels":null}}`)))
	s.eventually("it has left the cache", func() bool { return slices.Equal(s.cacheNames(manager.GetClient()), []string{"small"}) })
	s.equal("past the cache", s.cacheNames(manager.GetAPIReader()), []string{"large", "small"})
}

func metadataWatches(s *suite) {
	manager := s.manager(ctrl.Options{})
	s.start(manager)
	for _, whole := range []client.Object{&corev1.Secret{ObjectMeta: s.named("a")}, &Cache{ObjectMeta: s.named("a")}} {
		kind, err := s.client.GroupVersionKindFor(whole)
		s.ok(err)
		partial := &metav1.PartialObjectMetadata{ObjectMeta: s.named("a")}
		partial.SetGroupVersionKind(kind)
		read := func() error { return manager.GetClient().Get(s.ctx, client.ObjectKeyFromObject(whole), partial) }
		s.refused(read(), apierrors.IsNotFound, "")
		s.create(whole)
		s.ok(s.client.Patch(s.ctx, partial.DeepCopy(), merge(`{"metadata":{"labels":{"a":"b"}}}`)))
		s.eventually("the label is cached", func() bool { return read() == nil && partial.Labels["a"] == "b" })
		s.ok(s.client.Delete(s.ctx, partial))
		s.eventually("it has left the cache", func() bool { return apierrors.IsNotFound(read()) })
	}
}

func leaderElection(s *suite) {
	options := ctrl.Options{
		LeaderElection: true, LeaderElectionNamespace: s.namespace, LeaderElectionID: "lock", LeaderElectionReleaseOnCancel: true,
		LeaseDuration: ptr.To(2 * patience), RenewDeadline: ptr.To(patience), RetryPeriod: ptr.To(100 * time.Millisecond),
	}
	leads := func(manager ctrl.Manager) func() bool {
		return func() bool {
			select {
			case <-manager.Elected():
				return true
			default:
				return false
			}
		}
	}
	first, second, lease := s.manager(options), s.manager(options), &coordinationv1.Lease{ObjectMeta: s.named("lock")}
	stopFirst := s.start(first)
	s.eventually("the first leads", leads(first))
	s.start(second)
	s.ok(s.reload(lease))
	acquired := lease.Spec.RenewTime.Time
	s.eventually("the lease is renewed", func() bool { return s.reload(lease) == nil && lease.Spec.RenewTime.After(acquired) })
	s.equal("the second leads too", leads(second)(), false)
	stopFirst()
	s.eventually("the second leads", leads(second))
	s.ok(s.reload(lease))
	s.equal("transitions", *lease.Spec.LeaseTransitions, int32(1))
}

// recorders records each Event twice, so that its recorder patches it.
func recorders(s *suite) {
	manager, subject := s.manager(ctrl.Options{}), &Cache{ObjectMeta: s.named("a")}
	older, newer := manager.GetEventRecorderFor("older"), manager.GetEventRecorder("newer") //nolint:staticcheck // operators use both
	s.start(manager)
	s.create(subject)
	core, grouped := &corev1.EventList{}, &eventsv1.EventList{}
	find := func(list client.ObjectList, fields client.MatchingFields) bool {
		return s.client.List(s.ctx, list, client.InNamespace(s.namespace), fields) == nil && meta.LenList(list) == 1
	}
	for count := range int32(2) {
		older.Event(subject, corev1.EventTypeNormal, "Old", "by the older")
		newer.Eventf(subject, nil, corev1.EventTypeWarning, "New", "Act", "by the newer")
		s.eventually("each group shows the other's Event", func() bool {
			return find(grouped, client.MatchingFields{"reason": "Old", "regarding.name": "a"}) && grouped.Items[0].DeprecatedCount == count+1 &&
				find(core, client.MatchingFields{"reason": "New", "involvedObject.name": "a"}) && (core.Items[0].Series != nil) == (count > 0)
		})
	}
	s.equal("the texts", grouped.Items[0].Note+", "+core.Items[0].Message, "by the older, by the newer")
	found, err := kubernetes.NewForConfigOrDie(s.config).CoreV1().Events(s.namespace).SearchWithContext(s.ctx, s.client.Scheme(), subject)
	s.ok(err)
	s.equal("what kubectl describe finds", len(found.Items), 2)
}
