package cluster

import (
	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// chargeQuotas is the last step of admission. The charge is committed with the write, so a quota
// is exact however many write at once.
func (r *request) chargeQuotas(operation Operation, obj, live object.Map) error {
	charged, err := admission.Charge(r.forPlugins(operation, obj, live))
	if err != nil {
		return err
	}
	if err := r.admitCharges(charged); err != nil {
		return err
	}
	return r.stageQuotas(charged, serverManager)
}

// creditQuotas gives back what the stored object uses and next does not, if the cluster stands in
// for the quota controller. next is nil for an object that goes.
func (r *request) creditQuotas(next object.Map) error {
	if !read(r.reads, func(s *state) bool { return s.creditsQuotas }) {
		return nil
	}
	live, err := r.live()
	if err != nil {
		return err
	}
	return r.stageQuotas(admission.Credit(r.forPlugins(Update, next, live)), wellknown.ControllerManager)
}

// stageQuotas adds a write of each quota's status to the request's commit.
func (r *request) stageQuotas(quotas []object.Map, manager string) error {
	if r.dryRun {
		return nil
	}
	for _, quota := range quotas {
		status, err := r.cluster.route(r.ctx, call{
			gvk: admission.QuotaKind, name: quota.ID().Key(), subresources: []string{statusSubresource},
			verb: inside.Update, manager: manager, controllers: r.controllers,
		})
		if err != nil {
			return err
		}
		stored := r.reads.get(status.key)
		status.see(r.reads.withStaged(stored))
		live, err := status.live()
		if err != nil {
			return err
		}
		if live == nil {
			return errStale
		}
		content, err := status.model.storable(status.track(live, quota))
		if err != nil {
			return unclassified(err)
		}
		r.reads.stage(status.writeOf(stored, &record{key: stored.key, content: object.Shared(content, stored.content), newer: stored.newer}))
	}
	return nil
}

func (c internals) CreditQuotas() {
	_ = c.store.update(func(s *state) error { // it cannot fail
		s.creditsQuotas = true
		return nil
	})
}
