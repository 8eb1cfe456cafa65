package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

const quotaKind = "ResourceQuota"

// quotaEntry names one limit in a namespace.
type quotaEntry struct{ quota, resource string }

// usage is what a Pod takes of each limit.
type usage map[quotaEntry]resource.Quantity

// limit is an entry of a quota, as the plan leaves it.
type limit struct {
	quotaEntry
	// used is from before the plan.
	hard, used resource.Quantity
	// uncounted is set for a limit that is new, so that used lacks even the Pods that run.
	uncounted bool
}

// quotas has the limits of each namespace.
type quotas map[string][]limit

// liftQuotas empties the quotas of a namespace in c and makes them boundless, so that their status shows what one
// Pod takes. It returns the real limits, which are those of the spec: a controller soon enforces them.
func (p *planner) liftQuotas(ctx context.Context, c *cluster.Cluster, namespace string) (found []limit) {
	for _, obj := range list(ctx, c, "v1", quotaKind, namespace) {
		quota := contentOf(obj)
		id, hard := quota.ID(), quota.Map("spec", "hard")
		used := read(ctx, p.origin, obj.GroupVersionKind(), id.Key()).Map("status", "used")
		boundless, nothing := map[string]any{}, map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(hard)) {
			found = append(found, limit{quotaEntry{id.Name, name}, quantityOf(hard[name]), quantityOf(used[name]), !used.Has(name)})
			boundless[name], nothing[name] = "1E", "0"
		}
		quota.Ensure("spec")["hard"], quota["status"] = boundless, map[string]any{"hard": boundless, "used": nothing}
		_ = c.Load(ctx, obj) // it was stored, so it can be again
	}
	return found
}

func usageIn(ctx context.Context, c *cluster.Cluster, namespace string) usage {
	used := usage{}
	for _, quota := range list(ctx, c, "v1", quotaKind, namespace) {
		for name, amount := range contentOf(quota).Map("status", "used") {
			used[quotaEntry{quota.GetName(), name}] = quantityOf(amount)
		}
	}
	return used
}

// quantityOf takes what is missing for zero.
func quantityOf(value any) resource.Quantity {
	quantity, _ := resource.ParseQuantity(fmt.Sprint(value))
	return quantity
}

// charge gives a refusal to each change whose Pods do not fit. All controllers work at once, so each
// change has the room that any other frees, and lacks what those before it take.
func (q quotas) charge(changes []*podChange) {
	byNamespace := map[string][]*podChange{}
	for _, c := range changes {
		if c.refusal == "" {
			byNamespace[c.e.Ref.Namespace] = append(byNamespace[c.e.Ref.Namespace], c)
		}
	}
	for namespace, changes := range byNamespace {
		for _, l := range q[namespace] {
			l.charge(changes)
		}
	}
}

func (l limit) charge(changes []*podChange) {
	var others resource.Quantity
	var growing []*podChange
	for _, c := range changes {
		if _, peak := c.adds(l); peak.Sign() <= 0 || c.after.kind == podKind {
			others.Add(peak)
		} else {
			growing = append(growing, c)
		}
	}
	for _, c := range growing {
		lasting, peak := c.adds(l)
		if c.refusal == "" && l.isExceeded(others, peak) {
			c.refusal = fmt.Sprintf("exceeded quota %s: they need %s more of %s, and %s of %s is used", l.quota, &peak, l.resource, &l.used, &l.hard)
			if others.Sign() > 0 {
				c.refusal += fmt.Sprintf(", with %s more for the plan's other workloads", &others)
			}
			if !l.isExceeded(others, lasting) {
				c.refusal += "; only the surge does not fit, so the update is slowed or stuck"
			}
		}
		others.Add(peak)
	}
}

func (l limit) isExceeded(others, added resource.Quantity) bool {
	total := sum(l.used, others, added)
	return total.Cmp(l.hard) > 0
}

// adds returns how much more of a limit the workload takes in the end, and at the most on the way.
func (c *podChange) adds(l limit) (lasting, peak resource.Quantity) {
	was, will := c.before.pods(), c.after.pods()
	// with returns the growth once there are so many Pods of the old template and of the new.
	with := func(old, updated int64) resource.Quantity {
		if !l.uncounted {
			old -= was
		}
		return sum(times(c.oldUse[l.quotaEntry], old), times(c.newUse[l.quotaEntry], updated))
	}
	switch {
	case was == 0 || will == 0 || c.e.Outcome == Replaced:
		return with(0, will), with(0, will)
	case !c.after.replacesPods() || object.Equal(c.before.template(), c.after.template()):
		lasting = with(min(was, will), max(0, will-was))
		return lasting, lasting
	}
	most := will + c.after.surge()
	first, last := with(min(was, most), min(will, max(0, most-was))), with(min(was, most-will), will)
	if lasting = with(0, will); first.Cmp(last) > 0 && first.Sign() > 0 {
		return lasting, first
	}
	return lasting, last
}

func times(amount resource.Quantity, count int64) resource.Quantity {
	amount = amount.DeepCopy()
	amount.Mul(count)
	return amount
}

func sum(amounts ...resource.Quantity) (total resource.Quantity) {
	for _, amount := range amounts {
		total.Add(amount)
	}
	return total
}
