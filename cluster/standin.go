package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/cluster/internal/outcome"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file is the stand-in of [Options.ReadyWorkloads]. It makes the requests, and package outcome
// says what they write.

var (
	deploymentKind = runtimeschema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind = runtimeschema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	claimKind      = runtimeschema.GroupKind{Kind: "PersistentVolumeClaim"}
)

// noticeWorkload passes over writes to status, so that a test can still make a workload fail.
func (c *controllers) noticeWorkload(change inside.Change) {
	if change.ID.GroupKind == podKind && (change.New == nil || hasEnded(change.New)) {
		for _, claim := range claimsOf(change.Old) {
			if isBeingDeleted(c.reads().get(claim).content) {
				c.add(standIn, claim)
			}
		}
	}
	if change.StandIn || change.Subresource == statusSubresource {
		return
	}
	if change.New != nil {
		c.addWorkloads(change.ID)
	}
	if change.ID.GroupKind == replicaSetKind && change.Cause == (object.ID{}) {
		for _, owner := range ownersOf(change.ID, change.Old) {
			if owner.Bool("controller") && owner.String("kind") == deploymentKind.Kind {
				c.add(standIn, object.ID{GroupKind: deploymentKind, Namespace: change.ID.Namespace, Name: owner.String("name")})
			}
		}
	}
}

func (c *controllers) addWorkloads(ids ...object.ID) {
	for _, id := range ids {
		if id.GroupKind == deploymentKind || outcome.Of(id.GroupKind) != nil {
			c.add(standIn, id)
		}
	}
}

func (c internals) MakeReady(ctx context.Context, ids ...object.ID) {
	following := &controllers{cluster: c.Cluster}
	following.addWorkloads(ids...)
	following.finish(ctx)
}

func (c *controllers) standInFor(stored *record) error {
	c.standsIn = true
	defer func() { c.standsIn = false }()
	switch kind := stored.key.GroupKind; {
	case !c.serves(stored):
		return nil
	case !isBeingDeleted(stored.content) && kind == deploymentKind:
		return c.rollOut(stored)
	case !isBeingDeleted(stored.content):
		return c.edit(stored, stored.key, statusSubresource, outcome.Of(kind))
	case kind == podKind && stored.content.Int("metadata", "deletionGracePeriodSeconds") > 0:
		options := metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}
		return c.send(stored, call{verb: inside.Delete, deleteOptions: &options, cause: stored.key}, func(r *request) (object.Map, error) { return nil, r.delete(options) })
	case kind == claimKind && hasFinalizer(stored.content, wellknown.ClaimProtection) && !c.isMounted(stored.key):
		return c.dropFinalizer(stored, wellknown.ClaimProtection)
	default:
		return nil
	}
}

// edit updates an object or a subresource of it, unless change leaves its copy as it is.
func (c *controllers) edit(seen *record, cause object.ID, subresource string, change func(obj object.Map, now time.Time)) error {
	return c.send(seen, call{verb: inside.Update, subresources: strings.Fields(subresource), cause: cause}, func(r *request) (object.Map, error) {
		live, err := r.existing()
		if err != nil {
			return nil, err
		}
		next := object.CopyMap(live)
		if change(next, r.now); object.Equal(live, next) {
			return nil, nil
		}
		return r.replaceWith(next)
	})
}

func (c *controllers) isMounted(claim object.ID) bool {
	return slices.ContainsFunc(c.reads().list(podKind, claim.Namespace), func(pod *record) bool {
		return !hasEnded(pod.content) && slices.Contains(claimsOf(pod.content), claim)
	})
}

func claimsOf(pod object.Map) (claims []object.ID) {
	for _, volume := range pod.Maps("spec", "volumes") {
		if name := volume.String("persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, object.ID{GroupKind: claimKind, Namespace: pod.ID().Namespace, Name: name})
		}
	}
	return claims
}

func hasEnded(pod object.Map) bool {
	phase := pod.String("status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}

// rollOut gives a Deployment one ReplicaSet with all its replicas, and then its status.
func (c *controllers) rollOut(stored *record) error {
	r, err := c.cluster.route(c.ctx, call{gvk: deploymentKind.WithVersion("v1"), name: stored.key.Key()})
	if err != nil {
		return err
	}
	if r.stored != stored {
		return errOvertaken
	}
	deployment, err := r.live()
	if err != nil {
		return err
	}
	rollout := outcome.NewRollout(deployment, pluginServer{r}.List(replicaSetKind.WithVersion("v1"), stored.key.Namespace))
	for _, set := range rollout.Sets {
		if err := c.putReplicaSet(set, stored.key); err != nil {
			return err
		}
	}
	for _, set := range rollout.Expired {
		if seen := c.reads().get(set.ID()); seen.exists() {
			if err := c.delete(seen, metav1.DeletePropagationBackground, stored.key); err != nil {
				return err
			}
		}
	}
	return c.edit(stored, stored.key, statusSubresource, rollout.Finish)
}

func (c *controllers) putReplicaSet(set object.Map, deployment object.ID) (err error) {
	seen := c.reads().get(set.ID())
	switch version := set.String("metadata", "resourceVersion"); {
	case !seen.exists() && version == "":
		err = c.create(seen, set, deployment)
	case seen.content.String("metadata", "resourceVersion") != version:
		return errOvertaken
	default:
		err = c.edit(seen, deployment, "", func(obj object.Map, _ time.Time) { obj["metadata"], obj["spec"] = set["metadata"], set["spec"] })
	}
	if err != nil {
		return err
	}
	if seen = c.reads().get(set.ID()); !seen.exists() { // whoever deleted it has the Deployment looked at again
		return nil
	}
	return c.edit(seen, deployment, statusSubresource, outcome.Of(replicaSetKind))
}
