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
			kinds:           map[runtimeschema.GroupKind]*Kind{},
			staticDefaults:  map[string]fields{},
			derivedDefaults: map[string]func(object.Map){},
			laterDefaults:   map[string]laterDefault{},
			gateOpensIn:     map[string]map[string]int{},
			gateEnforcedIn:  map[gate]int{},
			sameGateAs:      map[gate]gate{},
		}
		for _, g := range groups() {
			maps.Copy(allTables.kinds, g.kinds)
			maps.Copy(allTables.staticDefaults, g.staticDefaults)
			maps.Copy(allTables.derivedDefaults, g.derivedDefaults)
			maps.Copy(allTables.laterDefaults, g.laterDefaults)
			maps.Copy(allTables.gateOpensIn, g.gateOpensIn)
			maps.Copy(allTables.gateEnforcedIn, g.gateEnforcedIn)
			maps.Copy(allTables.sameGateAs, g.sameGateAs)
		}
	})
	return &allTables
}
