package helm

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset/manifest"
)

// historyMax is the default of Helm's --history-max.
const historyMax = 10

// Release is a Helm release and its history. With no history it is not installed. Its methods
// change the history, so they must not run at once on one Release.
type Release struct {
	Name string
	// Namespace is the release's own, and that of objects that name none. Empty means "default".
	Namespace string
	// History is oldest first.
	History []Revision
}

// Revision is one entry of helm history.
type Revision struct {
	Number int
	Status Status
	// Manifest is what helm get manifest prints: no hooks, and no ownership metadata.
	// Revisions may share one, so treat it as read-only.
	Manifest *manifest.Set
	// Hooks is what helm get hooks prints, and is read-only too. It is nil if they are not known.
	Hooks *manifest.Set
	// ServerSide is the apply method that helm get metadata prints. Helm 3 does not know of it, and
	// loses it from each revision whose record it writes.
	ServerSide bool
}

// Status is the state of a revision, in Helm's words.
type Status string

// The states that a revision can be left in.
const (
	Deployed   Status = "deployed"
	Superseded Status = "superseded"
	Failed     Status = "failed"
	// PendingInstall and PendingUpgrade are those of a Helm that is still running, or was killed.
	PendingInstall Status = "pending-install"
	PendingUpgrade Status = "pending-upgrade"
	// PendingRollback is also left by a rollback whose hook was refused, or that met a kind which is
	// no longer served.
	PendingRollback Status = "pending-rollback"
	// Uninstalling is left by an uninstall that failed.
	Uninstalling Status = "uninstalling"
	// Uninstalled is left by helm uninstall --keep-history.
	Uninstalled Status = "uninstalled"
)

// pending reports whether Helm takes the status for an operation in progress, which blocks upgrades.
func (s Status) pending() bool {
	return s == PendingInstall || s == PendingUpgrade || s == PendingRollback
}

// Existing returns a release that is already deployed, as revision 1. last is its manifest, from
// helm get manifest, and serverSide is how that was applied: never so by Helm 3, and by default
// so if Helm 4 installed it.
//
// If last has hooks, as the output of helm template does, they become the revision's. Only a
// rollback and an uninstall need them.
func Existing(name, namespace string, last *manifest.Set, serverSide bool) *Release {
	first := newRevision(last)
	first.Number, first.Status, first.ServerSide = 1, Deployed, serverSide
	if len(first.Hooks.Objects) == 0 {
		first.Hooks = nil // helm get manifest would have left them out
	}
	return &Release{Name: name, Namespace: namespace, History: []Revision{first}}
}

// Clone returns a release with a history of its own, to try something on a fork of the cluster.
// It is cheap: the two share their manifests.
func (r *Release) Clone() *Release {
	if r == nil {
		return nil
	}
	return &Release{Name: r.Name, Namespace: r.Namespace, History: slices.Clone(r.History)}
}

// Current returns the revision that the next upgrade starts from: the last that was deployed, or
// else the newest if that one failed. It reports false if there is none.
func (r *Release) Current() (Revision, bool) {
	if r == nil || len(r.History) == 0 {
		return Revision{}, false
	}
	for _, revision := range slices.Backward(r.History) {
		if revision.Status == Deployed {
			return revision, true
		}
	}
	if last := r.last(); last.Status == Failed || last.Status == Superseded {
		return last, true
	}
	return Revision{}, false
}

func (r *Release) namespace() string { return cmp.Or(r.Namespace, metav1.NamespaceDefault) }

func (r *Release) last() Revision {
	if len(r.History) == 0 {
		return Revision{}
	}
	return r.History[len(r.History)-1]
}

func (r *Release) index(number int) int {
	return slices.IndexFunc(r.History, func(revision Revision) bool { return revision.Number == number })
}

// rollbackTarget returns the revision that a rollback to a number returns to.
func (r *Release) rollbackTarget(number int) (Revision, error) {
	if len(r.History) == 0 {
		return Revision{}, errNotInstalled
	}
	number = cmp.Or(number, r.last().Number-1)
	if i := r.index(number); i >= 0 {
		return r.History[i], nil
	}
	return Revision{}, fmt.Errorf("it has no revision %d: its history runs from %d to %d", number, r.History[0].Number, r.last().Number)
}

// makeRoom forgets the oldest revisions, so that one more fits, but never the deployed one.
func (r *Release) makeRoom() {
	current, _ := r.Current()
	excess := len(r.History) + 1 - historyMax
	r.History = slices.DeleteFunc(slices.Clone(r.History), func(old Revision) bool {
		if excess <= 0 || old.Status == Deployed && old.Number == current.Number {
			return false
		}
		excess--
		return true
	})
}
