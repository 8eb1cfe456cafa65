package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const (
	// lastVerified is the newest minor release whose rules were compared with a real server.
	lastVerified = 34
	// stillOff stands in the table gateOpensIn for a gate that no known release turns on.
	stillOff = 38
)

// gate names a field in the table gateOpensIn.
type gate struct{ typeName, field string }

// feature is the same for the fields that one feature gate covers.
func (g gate) feature() gate { return cmp.Or(tables().sameGateAs[g], g) }

// DropGated removes the fields whose feature gate is off, unless the stored object uses them. It
// warns of those, and of fields that only a release newer than the verified ones lets through.
func DropGated(w *Write) {
	var inUse map[gate]bool
	dropped, unverified := map[string]bool{}, map[string]bool{}
	eachGated(w.Kind, w.Object, func(g gate, since int, holder object.Map) {
		if inUse == nil {
			inUse = map[gate]bool{}
			eachGated(w.Kind, w.Old, func(g gate, _ int, _ object.Map) { inUse[g.feature()] = true })
		}
		switch {
		case inUse[g.feature()], w.Kind.Minor < tables().gateEnforcedIn[g]:
		case w.Kind.Minor < since:
			delete(holder, g.field)
			w.droppedGated = true
			dropped[droppedWarning(w, g.field)] = true
		case tables().laterDefaults[g.typeName].since == since: // a default, which every object would be warned of
		default:
			unverified[uncheckedWarning(w, g.field)] = true
		}
	})
	for _, text := range slices.Sorted(maps.Keys(dropped)) {
		w.Warn(text)
	}
	for _, text := range slices.Sorted(maps.Keys(unverified)) {
		w.Unchecked(unverifiedField, text)
	}
}

// eachGated visits the fields in use whose gate is off, or is on in no verified release.
func eachGated(kind *schema.Kind, obj object.Map, visit func(g gate, since int, holder object.Map)) {
	schema.Derived(kind, routeToGates).follow(map[string]any(obj), func(gates *typeGates, value object.Map) {
		for _, g := range *gates {
			if value[g.field] != nil {
				visit(g, tables().gateOpensIn[g.typeName][g.field], value)
			}
		}
	})
}

type typeGates []gate

func routeToGates(kind *schema.Kind) *route[typeGates] {
	return routeTo(kind.Root, func(t *schema.Type) *typeGates {
		var gates typeGates
		for name, since := range tables().gateOpensIn[t.Name] {
			if since > min(kind.Minor, lastVerified) && t.Fields[name] != nil {
				gates = append(gates, gate{t.Name, name})
			}
		}
		if gates == nil {
			return nil
		}
		return &gates
	})
}

func droppedWarning(w *Write, what string) string {
	return fmt.Sprintf("%s is dropped, because its feature gate is off by default in Kubernetes 1.%d", what, w.Kind.Minor)
}

// unverifiedField is the name that goes with an uncheckedWarning.
const unverifiedField = "unverified-field"

func uncheckedWarning(w *Write, what string) string {
	return fmt.Sprintf("what Kubernetes 1.%d does with %s was not compared with a real server, which may default it further or refuse it", w.Kind.Minor, what)
}
