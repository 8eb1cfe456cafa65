// Package snapshot holds what has been read of a real cluster. It reads each thing when it is first
// asked for, and once, and can be saved to a file that answers the same questions later.
package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// Snapshot is an [inside.Source]. Its objects must not be changed.
type Snapshot struct {
	// server is nil for a saved snapshot.
	server   Server
	overview Overview
	// resources has the served versions of each kind, the preferred one first.
	resources map[runtimeschema.GroupKind][]Resource
	catalog   func() *openapi.Catalog
	flights   singleflight.Group

	mu sync.Mutex
	memory
	// documents are OpenAPI, by API version.
	documents map[string][]byte
	// elsewhere has the objects of [Snapshot.Add], and unreadElsewhere its gaps.
	elsewhere       []*unstructured.Unstructured
	unreadElsewhere []*inside.Unread
	preferred       map[runtimeschema.GroupKind]string
	demand          map[object.ID]*demand
	// ownership has the search of each namespace, and under "" that of the whole cluster.
	ownership map[string]func() ownership
	gaps      map[string]*inside.Unread
	failure   error
}

// New returns a snapshot that has read nothing of a server but its overview.
func New(server Server, overview Overview) *Snapshot {
	s := &Snapshot{
		server: server, overview: overview, resources: overview.byKind(), memory: newMemory(),
		documents: map[string][]byte{}, preferred: map[runtimeschema.GroupKind]string{}, demand: map[object.ID]*demand{},
		ownership: map[string]func() ownership{}, gaps: map[string]*inside.Unread{},
	}
	s.catalog = sync.OnceValue(s.newCatalog)
	return s
}

// Cluster returns a copy of the real cluster, which fills as it is read. Writes change the copy alone.
// A catalog in the options must be derived from [Snapshot.Catalog].
func (s *Snapshot) Cluster(options cluster.Options) *cluster.Cluster {
	options.Catalog = cmp.Or(options.Catalog, s.Catalog())
	c := cluster.New(options)
	inside.Of(c).ReadFrom(s)
	return c
}

// Err returns the first failure that was no missing right. No answer since then can be trusted.
func (s *Snapshot) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func (s *Snapshot) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
}

// Note is of [inside.Source].
func (s *Snapshot) Note(gap *inside.Unread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gaps[gap.Error()] = gap
}

// Gaps returns, in order, what requests had to do without.
func (s *Snapshot) Gaps() (gaps []*inside.Unread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range slices.Sorted(maps.Keys(s.gaps)) {
		gaps = append(gaps, s.gaps[text])
	}
	return gaps
}

// ForgetDefinitionGaps is for a caller that has so far only read custom resources, for which any schema does.
func (s *Snapshot) ForgetDefinitionGaps() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.gaps, func(_ string, gap *inside.Unread) bool {
		return slices.Equal(gap.Resources, []string{"customresourcedefinitions." + definitionKind.Group})
	})
}

// Prefer is of [inside.Source]. The server converts between versions better than a copy can.
func (s *Snapshot) Prefer(gvk runtimeschema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, served := s.Resource(gvk); served && s.preferred[gvk.GroupKind()] == "" {
		s.preferred[gvk.GroupKind()] = gvk.Version
	}
}

// Objects is of [inside.Source].
func (s *Snapshot) Objects() (objects []*unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range slices.SortedFunc(maps.Keys(s.objects), object.ID.Compare) {
		objects = append(objects, s.objects[id])
	}
	return objects
}

// Add keeps objects of another cluster that a tool needs, such as its own settings. They are saved
// with the rest, and are no part of [Snapshot.Cluster]. gaps are what could not be read there.
func (s *Snapshot) Add(gaps []*inside.Unread, objects ...*unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.elsewhere, s.unreadElsewhere = append(s.elsewhere, objects...), append(s.unreadElsewhere, gaps...)
	for _, gap := range gaps {
		s.gaps[gap.Error()] = gap
	}
}

// Added returns the objects of [Snapshot.Add].
func (s *Snapshot) Added() []*unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.elsewhere)
}
