package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file explains the objects that go, and what goes with them.

const namespaceKind = "Namespace"

// departed returns the report on an object that is no longer among the manifests.
func (w *write) departed(kept bool, options *Options) Object {
	o := w.outline(options)
	root := w.root()
	finding := Finding{
		Object: w.ref, Path: wholeObject, Cause: Removed, Managers: root.managers(byAnyone), Others: union(root.managers(byOthers), nil),
		Reason: cmp.Or(w.tool.wording().deletes, "the object is no longer among the manifests, and is deleted"),
	}
	switch o.Outcome, o.Engine = Deleted, ""; {
	case kept:
		o.Outcome = Kept
		finding.Cause, finding.Surprising = LeftBehind, true
		finding.Reason = w.tool.wording().keeps
		if tool, syncs := w.tool.(syncer); syncs {
			finding.Reason = tool.spares(w.before)
		}
	case w.tool.wording().deletes == "" && w.otherMaker(root) != "":
		finding.Cause, finding.Surprising = Collateral, true
		finding.Reason = "the object is pruned because it has the set's label, although " + w.otherMaker(root) + " made it"
	case w.after != nil && mayLinger(w.after):
		finding.Cause, finding.Surprising = LeftBehind, true
		finding.Reason = "the object is marked as deleted, and stays until its finalizers let it go"
	case w.after != nil:
		o.Notes = []string{"it is marked as deleted, and goes once the cluster has cleaned up after it"}
	}
	o.Findings = []Finding{finding}
	return o
}

// otherMaker names who made an object that the applier never applied. It is empty for any other.
func (w *write) otherMaker(root *field) string {
	// An operator that copies labels to what it makes may copy last-applied too.
	last := w.last.ID()
	if last.Kind == w.ref.Kind && last.Name == w.ref.Name || root.ownedBy(byApplier) {
		return ""
	}
	if owner := controllerOf(w.before); owner != nil && !root.ownedBy(byAnyone) {
		return "the controller of " + owner.String("kind") + " " + owner.String("name")
	}
	return listed(root.managers(byOthers))
}

// mayLinger reports whether a deleted object waits for more than the cluster's own controllers.
func mayLinger(held object.Map) bool {
	routine := []string{
		"foregroundDeletion", "orphan", wellknown.ClaimProtection, wellknown.VolumeProtection,
		"service.kubernetes.io/load-balancer-cleanup", "batch.kubernetes.io/job-tracking",
	}
	return !holdsOthers(held.ID()) &&
		slices.ContainsFunc(held.Strings("metadata", "finalizers"), func(name string) bool { return !slices.Contains(routine, name) })
}

// holdsOthers reports whether deleting an object deletes others that do not name it as their owner.
func holdsOthers(id object.ID) bool {
	return wellknown.IsNamespace(id.GroupKind) || wellknown.IsDefinition(id.GroupKind)
}

func controllerOf(content object.Map) object.Map {
	for _, owner := range content.Maps("metadata", "ownerReferences") {
		if owner.Bool("controller") {
			return owner
		}
	}
	return nil
}

// addLosses tells each object what its write takes along. It returns all that goes in that way.
func addLosses(explanations []*explanation, losses []loss, options *Options) (lost map[object.ID]bool) {
	lost = map[object.ID]bool{}
	if len(losses) == 0 {
		return lost
	}
	byID := map[object.ID]*explanation{}
	for _, e := range explanations {
		// In a rehearsal an object may come again after the write that deleted it.
		if earlier := byID[e.Ref.id()]; earlier == nil || earlier.scene == nil || earlier.Outcome != Deleted && earlier.Outcome != Replaced {
			byID[e.Ref.id()] = e
		}
	}
	counted := map[*explanation]map[string]int{}
	for _, l := range losses {
		e, own := byID[l.written], byID[l.ID]
		if e == nil || lost[l.ID] || own != nil && own.Outcome == Deleted {
			continue
		}
		if lost[l.ID] = true; own == nil && isMadeAgain(l.Old) {
			if counted[e] == nil {
				counted[e] = map[string]int{}
			}
			counted[e][l.ID.Kind]++
			continue
		}
		if e.Outcome == Deleted && len(e.Findings) > 0 && e.Findings[0].Path == wholeObject {
			e.Findings[0].Surprising = true
		}
		e.Findings = append(e.Findings, l.finding(options))
	}
	for e, counts := range counted {
		e.Notes = append(e.Notes, "what controllers made goes too: "+spellCounts(counts))
	}
	return lost
}

func (l loss) finding(options *Options) Finding {
	managers := stored(nil, l.Old).managers(byAnyone)
	finding := Finding{Object: refTo(l.Old), Path: wholeObject, Cause: Collateral, Surprising: true, Managers: managers}
	if l.ID != l.written {
		finding.Before = forDiff(l.Old, nil, options)
	}
	switch {
	case l.ID == l.written:
		finding.Reason = fmt.Sprintf("the garbage collector deletes it at once, because its owner %s is gone or has another UID", l.Cause)
	case holdsOthers(l.Cause):
		finding.Reason = fmt.Sprintf("it is deleted with %s", l.Cause)
	default:
		finding.Reason = fmt.Sprintf("it is deleted with its owner, %s", l.Cause)
	}
	return finding
}

// isMadeAgain reports whether one of Kubernetes' own controllers made an object from another, so
// that nothing is lost with it. What an operator made, and a StatefulSet's claim, may hold data.
func isMadeAgain(content object.Map) bool {
	id, maker := content.ID(), ""
	if owner := controllerOf(content); slices.Contains([]string{"v1", "apps/v1", "batch/v1"}, owner.String("apiVersion")) {
		maker = owner.String("kind")
	}
	switch id.GroupKind.String() {
	case "ReplicaSet.apps", "ControllerRevision.apps", "EndpointSlice.discovery.k8s.io":
		return maker != ""
	case "Pod":
		return slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"}, maker)
	case "Job.batch":
		return maker == "CronJob"
	case "Event", "Event.events.k8s.io":
		return true
	case "Endpoints":
		return slices.Equal(stored(nil, content).managers(byAnyone), []string{wellknown.ControllerManager})
	case "ConfigMap":
		return id.Name == "kube-root-ca.crt"
	case "ServiceAccount":
		return id.Name == "default" && isBare(content)
	default:
		return false
	}
}

// isBare reports whether an object has nothing that anyone could have set, but its name.
func isBare(content object.Map) bool {
	metadata := content.Map("metadata")
	return len(content) <= len([]string{"apiVersion", "kind", "metadata"}) && !metadata.Has("labels") && !metadata.Has("annotations")
}

// spellCounts returns "3 Pods, 1 ReplicaSet".
func spellCounts(byKind map[string]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		parts = append(parts, countOf(int64(byKind[kind]), kind))
	}
	return strings.Join(parts, ", ")
}

func countOf(count int64, noun string) string {
	if count != 1 && !strings.HasSuffix(noun, "s") {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

// startsAfresh reports whether a field of a replaced object is one that its controller writes again.
func (w *walker) startsAfresh(f *field) bool {
	if f.under("status") {
		return !f.sent.present || w.outOfReach(f)
	}
	if f.sent.present || f.last.present || !f.parent.is("metadata", "annotations") {
		return false
	}
	if key, _ := f.step.Field(); !f.ownedBy(byAnyone) {
		return key == wellknown.RevisionAnnotation
	}
	controllers := []string{wellknown.ControllerManager}
	for _, part := range w.top.entries() {
		if part.is("status") {
			controllers = append(controllers, part.managers(byOthers)...)
		}
	}
	return !f.ownedBy(func(s share) bool { return !slices.Contains(controllers, s.manager) })
}
