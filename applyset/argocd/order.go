package argocd

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
)

// task is the write or the prune of a resource. A hook has one for each of its phases.
type task struct {
	*resource
	phase phase
	wave  int
	// result is nil until the task has run.
	result *applyset.Result
}

func (t *task) prunes() bool { return t.target == nil }

// kindOrder has the kinds that go first in a wave.
const kindOrder = `Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
	ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
	CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role
	RoleList RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
	HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`

// inOrder returns the tasks of a sync.
func (s *syncer) inOrder(all []*resource) (tasks []*task) {
	for _, r := range all {
		for _, phase := range phasesOf(r.content()) {
			switch t := (&task{resource: r, phase: phase, wave: waveOf(r.content())}); {
			case !isHook(r.content()):
				tasks = append(tasks, t)
			case !t.prunes(): // a hook that left the manifests stays for good
				t.resource = r.asHook(phase)
				tasks = append(tasks, t)
			}
		}
	}
	s.placePrunes(tasks)
	priority := map[string]int{}
	for _, kind := range slices.Backward(strings.Fields(kindOrder)) {
		priority[kind] = len(priority) + 1
	}
	slices.SortStableFunc(tasks, func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.wave, b.wave), priority[b.GVK.Kind]-priority[a.GVK.Kind], cmp.Compare(a.Key.Name, b.Key.Name))
	})
	// At this point Argo CD has given the destination's namespace to cluster-scoped objects too.
	moveAhead(tasks, isNamespace, func(obj object.Map) string { return obj.ID().Name }, func(t *task) string { return cmp.Or(t.Key.Namespace, s.Namespace) })
	moveAhead(tasks, isDefinition, func(obj object.Map) string { return definedBy(obj).String() }, func(t *task) string { return t.GVK.GroupKind().String() })
	return tasks
}

func waveOf(obj object.Map) int {
	for _, key := range []string{prefix + "sync-wave", helmmeta.HookWeightAnnotation} {
		if wave, err := strconv.Atoi(obj.String("metadata", "annotations", key)); err == nil {
			return wave
		}
	}
	return 0
}

// placePrunes mirrors their waves, so that what was created last is deleted first.
func (s *syncer) placePrunes(tasks []*task) {
	used, last := map[int]bool{}, 0
	for _, t := range tasks {
		if t.prunes() {
			used[t.wave] = true
		}
		if t.phase == duringSync {
			last = max(last, t.wave)
		}
	}
	waves := slices.Sorted(maps.Keys(used))
	for _, t := range tasks {
		switch {
		case !t.prunes():
		case s.has("PruneLast=true") || argorules.HasOption(t.live, "PruneLast=true"):
			t.wave = last + 1
		default:
			t.wave = waves[len(waves)-1-slices.Index(waves, t.wave)]
		}
	}
}

// moveAhead puts each provider just before the first task that needs what it provides, in that one's wave.
func moveAhead(tasks []*task, isProvider func(object.Map) bool, provides func(object.Map) string, needs func(*task) string) {
	firstToNeed := map[string]*task{}
	for i, t := range tasks {
		switch {
		case t.prunes():
		case !isProvider(t.target):
			firstToNeed[needs(t)] = cmp.Or(firstToNeed[needs(t)], t)
		case firstToNeed[provides(t.target)] != nil:
			at := slices.Index(tasks, firstToNeed[provides(t.target)])
			t.phase, t.wave = tasks[at].phase, tasks[at].wave
			copy(tasks[at+1:i+1], tasks[at:i])
			tasks[at] = t
		}
	}
}
