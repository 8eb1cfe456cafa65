package operator_test

import (
	"context"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

var features = []func(*suite){
	reconciling, narrowCaches, metadataWatches, leaderElection, recorders,
	validation, statusAndScale, optimisticLocks, serverSideApply, createOrUpdate, generatedNames, builtinKinds, laterDefinitions,
	paging, watching, finalizers, deleteAllOf, garbageCollection,
}

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func TestOnOurServer(t *testing.T) {
	run(t, apiserver.Start(t, apiserver.Options{Stock: true}).Config())
}

func TestOnARealServer(t *testing.T) { run(t, controlplane.StockForTest(t).Config()) }

// run gives each feature a namespace of its own.
func run(t *testing.T, config *rest.Config) {
	environment := &envtest.Environment{
		UseExistingCluster: ptr.To(true), Config: config, CRDDirectoryPaths: []string{"testdata"},
		CRDInstallOptions: envtest.CRDInstallOptions{CleanUpAfterUse: true, MaxTime: patience},
	}
	if _, err := environment.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := environment.Stop(); err != nil {
			t.Error(err)
		}
	})
	scheme := kruntime.NewScheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	scheme.AddKnownTypes(cacheKind.GroupVersion(), &Cache{}, &CacheList{})
	metav1.AddToGroupVersion(scheme, cacheKind.GroupVersion())

	for _, feature := range features {
		name := runtime.FuncForPC(reflect.ValueOf(feature).Pointer()).Name()
		name = name[strings.LastIndex(name, ".")+1:]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &suite{T: t, ctx: t.Context(), config: config, namespace: strings.ToLower(name)}
			var err error
			s.client, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
			s.ok(err)
			s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})
			feature(s)
		})
	}
}

const patience = 2 * time.Minute

// suite is one feature's test on one server.
type suite struct {
	*testing.T
	ctx       context.Context
	config    *rest.Config
	client    client.WithWatch
	namespace string
}

func (s *suite) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// refused wants an error of a sort, with the words that operators look for.
func (s *suite) refused(err error, isOfSort func(error) bool, words string) {
	s.Helper()
	if !isOfSort(err) || !strings.Contains(err.Error(), words) {
		s.Errorf("got the error %v (%s), want another sort or the words %q", err, apierrors.ReasonForError(err), words)
	}
}

func (s *suite) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (s *suite) eventually(what string, holds func() bool) {
	s.Helper()
	if wait.PollUntilContextTimeout(s.ctx, 20*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		s.Fatalf("it never came true that %s", what)
	}
}

func (s *suite) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *suite) create(objects ...client.Object) {
	s.Helper()
	for _, obj := range objects {
		s.ok(s.client.Create(s.ctx, obj))
	}
}

func (s *suite) reload(obj client.Object) error {
	return s.client.Get(s.ctx, client.ObjectKeyFromObject(obj), obj)
}

func (s *suite) gone(obj client.Object) bool { return apierrors.IsNotFound(s.reload(obj)) }

var cacheKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Cache"}

type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              CacheSpec `json:"spec"`
	Status            struct {
		Size       int32              `json:"size,omitempty"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

type CacheSpec struct {
	Size int32  `json:"size,omitempty"`
	Tier string `json:"tier,omitempty"`
}

type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Cache `json:"items"`
}

func (c *Cache) clone() *Cache {
	other := *c
	other.ObjectMeta, other.Status.Conditions = *c.DeepCopy(), slices.Clone(c.Status.Conditions)
	return &other
}

func (c *Cache) DeepCopyObject() kruntime.Object { return c.clone() }

func (l *CacheList) DeepCopyObject() kruntime.Object {
	other := &CacheList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		other.Items = append(other.Items, *item.clone())
	}
	return other
}

func (s *suite) cacheNames(reader client.Reader, options ...client.ListOption) (names []string) {
	s.Helper()
	list := &CacheList{}
	s.ok(reader.List(s.ctx, list, append(options, client.InNamespace(s.namespace))...))
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names
}
