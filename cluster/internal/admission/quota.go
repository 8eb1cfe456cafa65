package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// QuotaKind is the kind of the objects that [Charge] and [Credit] return.
var QuotaKind = coreKind("ResourceQuota")

// Charge is the last plugin of all. It refuses a write that would take a quota of its namespace
// past a limit. Otherwise it returns copies of the quotas whose status.used the write raises.
func Charge(r *Request) (charged []object.Map, err error) {
	if !r.isCharged() {
		return nil, nil
	}
	for _, quota := range r.List(QuotaKind, r.ID.Namespace) {
		m := meterOf(r.GroupResource())
		if !m.covers(quota, r.Object) {
			continue
		}
		r.noteUncounted(m, quota)
		if err := r.checkMeasurable(m, quota); err != nil {
			return nil, err
		}
		added := excess(m.share(quota, r.Object), m.share(quota, r.Old))
		if len(added) == 0 {
			continue
		}
		used := rules.AmountsOf(quota.Map("status", "used"))
		used.Add(added)
		if r.Subresource != "status" { // a claim's status reports storage that is taken already
			if err := r.checkRoom(quota, added, used); err != nil {
				return nil, err
			}
		}
		charged = append(charged, withUsed(quota, added, used))
	}
	return charged, nil
}

// Credit does the work of the quota controller for one write. It returns copies of the quotas with
// what r.Old used and r.Object does not taken off their status.used. r.Object is nil for an object
// that is gone.
func Credit(r *Request) (credited []object.Map) {
	m := meterOf(r.GroupResource())
	if !r.Kind.Namespaced || r.Object != nil && m.uses == nil {
		return nil
	}
	for _, quota := range r.List(QuotaKind, r.ID.Namespace) {
		freed := excess(m.share(quota, r.Old), m.share(quota, r.Object))
		if len(freed) > 0 && quota.ID() != r.ID {
			credited = append(credited, withUsed(quota, freed, excess(rules.AmountsOf(quota.Map("status", "used")), freed)))
		}
	}
	return credited
}

// checkMeasurable refuses a write where the quota, or the object, lacks a figure.
func (r *Request) checkMeasurable(m meter, quota object.Map) error {
	var unknown, unstated []string
	for _, name := range sortedKeys(quota.Map("status", "hard")) {
		if !m.tracks(name) {
			continue
		}
		if !quota.Has("status", "used", name) {
			unknown = append(unknown, name)
		}
		if r.ID.GroupKind == podKind.GroupKind() {
			if containers := containersWithout(r.Object.Map("spec"), name); len(containers) > 0 {
				unstated = append(unstated, name+" for: "+strings.Join(containers, ","))
			}
		}
	}
	switch {
	case len(unstated) > 0:
		return r.forbidden("failed quota: %s: must specify %s", quota.ID().Name, strings.Join(unstated, "; "))
	case len(unknown) > 0:
		return r.forbidden("status unknown for quota: %s; its status.used lacks %s", quota.ID().Name, strings.Join(unknown, ", "))
	default:
		return nil
	}
}

func (r *Request) checkRoom(quota object.Map, added, used rules.Amounts) error {
	hard := rules.AmountsOf(quota.Map("status", "hard"))
	over := slices.DeleteFunc(sortedKeys(added), func(name string) bool {
		total := used[name]
		return total.Cmp(hard[name]) <= 0
	})
	if len(over) == 0 {
		return nil
	}
	spell := func(amounts rules.Amounts) string {
		entries := make([]string, len(over))
		for i, name := range over {
			amount := amounts[name]
			entries[i] = name + "=" + amount.String()
		}
		return strings.Join(entries, ",")
	}
	return r.forbidden("exceeded quota: %s, requested: %s, used: %s, limited: %s",
		quota.ID().Name, spell(added), spell(rules.AmountsOf(quota.Map("status", "used"))), spell(hard))
}

// noteUncounted tells of limits in a quota's spec that bear on the write and are not in its status
// yet. In a real cluster, the controller that copies them races with the next write.
func (r *Request) noteUncounted(m meter, quota object.Map) {
	wanted, enforced := rules.AmountsOf(quota.Map("spec", "hard")), rules.AmountsOf(quota.Map("status", "hard"))
	var stale []string
	for _, name := range sortedKeys(excess(m.usage(r.Object), m.usageIfCovered(quota, r.Old))) {
		want, isWanted := wanted[name]
		if have, isEnforced := enforced[name]; isWanted != isEnforced || !want.Equal(have) {
			stale = append(stale, name)
		}
	}
	switch {
	case len(stale) == 0:
	case !r.HoldsDump():
		r.WarnOnce(fmt.Sprintf("%s is enforced from its status, which differs from its spec and which no controller fills in here", quota.ID()))
	default:
		r.NotChecked("quota-status", fmt.Sprintf("whether %s fits the spec of %s: a quota is enforced from its status, and no controller has copied %s there yet",
			r.ID, quota.ID(), strings.Join(stale, ", ")))
	}
}

// excess returns by how much a exceeds b, for the names where it does.
func excess(a, b rules.Amounts) rules.Amounts {
	left := rules.Amounts{}
	for name, amount := range a {
		amount = amount.DeepCopy()
		if amount.Sub(b[name]); amount.Sign() > 0 {
			left[name] = amount
		}
	}
	return left
}

// withUsed returns a copy of a quota that has the totals for the names that changed.
func withUsed(quota object.Map, changed, totals rules.Amounts) object.Map {
	next := object.Map(object.CopyMap(quota))
	for name := range changed {
		if total := totals[name]; next.Has("status", "used", name) {
			next.Map("status", "used")[name] = total.String()
		}
	}
	return next
}

// covers reports whether an object is in all of a quota's scopes.
func (m meter) covers(quota, obj object.Map) bool {
	scopes := quota.Maps("spec", "scopeSelector", "matchExpressions")
	for _, name := range quota.Strings("spec", "scopes") {
		scopes = append(scopes, object.Map{"scopeName": name, "operator": "Exists"})
	}
	return obj != nil && !slices.ContainsFunc(scopes, func(scope object.Map) bool { return m.inScope == nil || !m.inScope(obj, scope) })
}

func (m meter) usageIfCovered(quota, obj object.Map) rules.Amounts {
	if !m.covers(quota, obj) {
		return nil
	}
	return m.usage(obj)
}

// share is what an object, which may be nil, uses of the limits that a quota enforces.
func (m meter) share(quota, obj object.Map) rules.Amounts {
	usage := m.usageIfCovered(quota, obj)
	maps.DeleteFunc(usage, func(name string, _ resource.Quantity) bool { return !quota.Has("status", "hard", name) })
	return usage
}
