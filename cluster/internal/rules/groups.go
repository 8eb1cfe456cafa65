package rules

import (
	"maps"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// groups lists every file's share of the tables.
func groups() []group {
	return []group{
		apiExtensions(),

		// Pods and what makes them.
		podSpecs(), podGates(), pods(), apps(), batch(), autoscaling(), policy(),

		// Everything else.
		configData(), namespaces(), services(), endpoints(), volumeClaims(), persistentVolumes(), quotas(), machines(),
		networking(), rbac(), storage(), scheduling(), admission(), flowControl(), devices(), certificates(), apiServices(), events(),
	}
}

var (
	tablesOnce sync.Once
	allTables  group
)

// tables joins the groups on first use, so that importing the package costs nothing.
func tables() *group {
	tablesOnce.Do(func() {
		allTables = group{
			kinds:       map[runtimeschema.GroupKind]*Kind{},
			static:      map[string]fields{},
			derived:     map[string]func(object.Map){},
			later:       map[string]laterDefault{},
			gated:       map[string]map[string]int{},
			enforced:    map[gate]int{},
			sameFeature: map[gate]gate{},
		}
		for _, g := range groups() {
			maps.Copy(allTables.kinds, g.kinds)
			maps.Copy(allTables.static, g.static)
			maps.Copy(allTables.derived, g.derived)
			maps.Copy(allTables.later, g.later)
			maps.Copy(allTables.gated, g.gated)
			maps.Copy(allTables.enforced, g.enforced)
			maps.Copy(allTables.sameFeature, g.sameFeature)
		}
	})
	return &allTables
}
