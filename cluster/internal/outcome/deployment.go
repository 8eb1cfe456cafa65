package outcome

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

const (
	hashLabel = "pod-template-hash"
)

// Rollout is what becomes of a Deployment and its ReplicaSets. Helm 3 waits for the set that has the
// Deployment's template, and kubectl rollout undo reads the older ones.
type Rollout struct {
	// Sets are as they should be, but for their status. A new one has no resourceVersion.
	Sets []object.Map
	// Expired are the sets beyond the Deployment's revisionHistoryLimit.
	Expired []object.Map

	// revision is that of the set with the Deployment's template. It is empty if there is none.
	revision string
	// replicas run, and updated ones have the Deployment's template. They differ while it is paused.
	replicas, updated int64
}

// NewRollout takes the ReplicaSets of the Deployment's namespace, and changes neither.
func NewRollout(deployment object.Map, sets []object.Map) Rollout {
	replicas := deployment.Int("spec", "replicas")
	if !deployment.Has("metadata", "uid") { // it is from a dump written by hand, and can own nothing
		return Rollout{replicas: replicas, updated: replicas}
	}
	fresh := newReplicaSet(deployment)
	older := ownedBy(deployment, fresh, sets)
	var rollout Rollout
	var active object.Map
	// The name finds a set whose template admission has changed.
	switch i := slices.IndexFunc(older, func(set object.Map) bool { return set.ID() == fresh.ID() || hasTemplateOf(deployment, set) }); {
	case i >= 0:
		active = older[i]
		older = slices.Delete(older, i, i+1)
	case !deployment.Bool("spec", "paused"):
		active = fresh
	case len(older) == 0:
		return rollout
	}
	if active == nil {
		active, older = older[len(older)-1], older[:len(older)-1]
	} else {
		rollout.revision, rollout.updated = promote(active, deployment, older), replicas
	}
	active.Ensure("spec")["replicas"], rollout.replicas = replicas, replicas

	expired := max(0, len(older)-int(deployment.Int("spec", "revisionHistoryLimit")))
	rollout.Sets, rollout.Expired = append([]object.Map{active}, older[expired:]...), older[:expired]
	for _, set := range older {
		set.Ensure("spec")["replicas"] = int64(0)
	}
	return rollout
}

// ownedBy returns copies of a Deployment's sets, the oldest first. It takes back one that has been
// disowned, if that has the name which a fresh one needs.
func ownedBy(deployment, fresh object.Map, sets []object.Map) (owned []object.Map) {
	for _, set := range sets {
		if slices.ContainsFunc(set.Maps("metadata", "ownerReferences"), func(owner object.Map) bool { return owner["uid"] == deployment.Get("metadata", "uid") }) {
			owned = append(owned, object.CopyMap(set))
		} else if set.ID() == fresh.ID() {
			set = object.CopyMap(set)
			set.Take(fresh, "metadata", "ownerReferences")
			owned = append(owned, set)
		}
	}
	slices.SortStableFunc(owned, func(a, b object.Map) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	return owned
}

func revisionOf(obj object.Map) int {
	revision, _ := strconv.Atoi(obj.String("metadata", "annotations", wellknown.RevisionAnnotation)) // none counts as 0
	return revision
}

func hasTemplateOf(deployment, set object.Map) bool {
	unhashed := func(obj object.Map) object.Map {
		template := object.Map(object.CopyMap(obj.Map("spec", "template")))
		delete(template.Ensure("metadata", "labels"), hashLabel)
		return template
	}
	return object.Equal(unhashed(deployment), unhashed(set))
}

// newReplicaSet hashes the uid too: on a bare cluster, the sets of a deleted Deployment stay.
func newReplicaSet(deployment object.Map) object.Map {
	id, uid := deployment.ID(), deployment.String("metadata", "uid")
	hash, spec := hashOf(uid, deployment.Get("spec", "template")), object.Map{}
	spec.Take(deployment.Map("spec"), "selector")
	spec.Take(deployment.Map("spec"), "template")
	spec.Take(deployment.Map("spec"), "minReadySeconds")
	spec.Ensure("selector", "matchLabels")[hashLabel] = hash
	labels := spec.Ensure("template", "metadata", "labels")
	labels[hashLabel] = hash
	prefix := strings.TrimRight(id.Name[:min(len(id.Name), validation.DNS1123SubdomainMaxLength-1-len(hash))], ".")
	return object.Map{
		"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": map[string]any(spec),
		"metadata": map[string]any{
			"name": prefix + "-" + hash, "namespace": id.Namespace, "labels": object.CopyMap(labels),
			"ownerReferences": []any{map[string]any{
				"apiVersion": "apps/v1", "kind": id.Kind, "name": id.Name, "uid": uid, "controller": true, "blockOwnerDeletion": true,
			}},
		},
	}
}

// promote gives a set the highest revision, which it returns, and the Deployment's annotations, which an undo puts back.
func promote(set, deployment object.Map, older []object.Map) string {
	revision := max(1, revisionOf(set), revisionOf(deployment))
	if len(older) > 0 {
		revision = max(revision, revisionOf(older[len(older)-1])+1)
	}
	annotations := set.Ensure("metadata", "annotations")
	for name, value := range deployment.Map("metadata", "annotations") {
		if name != wellknown.LastAppliedAnnotation {
			annotations[name] = value
		}
	}
	annotations[wellknown.RevisionAnnotation] = strconv.Itoa(revision)
	return strconv.Itoa(revision)
}

// Finish gives the Deployment its status and its revision, in place.
func (r Rollout) Finish(deployment object.Map, now time.Time) {
	if r.revision != "" {
		deployment.Ensure("metadata", "annotations")[wellknown.RevisionAnnotation] = r.revision
	}
	observe(deployment)
	count(deployment, r.replicas, "replicas", "readyReplicas", "availableReplicas")
	count(deployment, r.updated, "updatedReplicas")
	count(deployment, 0, "unavailableReplicas")
	set := func(name, status, reason string) {
		if old := conditions.Of(deployment, name); old["status"] != status || old["reason"] != reason {
			conditions.Set(deployment, object.Map{"type": name, "status": status, "reason": reason, "message": madeUp, "lastUpdateTime": conditions.Timestamp(now)}, now)
		}
	}
	if r.replicas == deployment.Int("spec", "replicas") {
		set("Available", "True", "MinimumReplicasAvailable")
	} else {
		set("Available", "False", "MinimumReplicasUnavailable")
	}
	if deployment.Bool("spec", "paused") {
		set("Progressing", "Unknown", "DeploymentPaused")
	} else {
		set("Progressing", "True", "NewReplicaSetAvailable")
	}
}
