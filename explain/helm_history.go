package explain

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// useDump gives a release without a history the one that the dump shows: that of Helm's own
// records, or else one deployed revision if the dump has the release's objects.
func (h *helmApplier) useDump(live []*unstructured.Unstructured) {
	h.dump = live
	if len(h.Release.History) > 0 {
		return
	}
	guessed := helm.Existing(h.Release.Name, h.Release.Namespace, h.previous, h.lastWroteByApply(live))
	recorded, err := helm.FromRecords(h.Release.Name, h.Release.Namespace, live)
	if err != nil {
		h.aboutRecords = append(h.aboutRecords, Unchecked{Reason: err.Error()})
	}
	switch count := len(recorded.History); {
	case count > 0 && recorded.History[count-1].Status == helm.Uninstalled && h.Action == "":
		// upgrade --install starts again over a release that was uninstalled with --keep-history.
	case count > 0:
		h.useRecords(recorded, guessed.History[0])
	case h.Action != HelmInstall && (h.previous != nil || slices.ContainsFunc(live, h.owns)):
		h.setRelease(guessed)
	}
}

// useRecords fills in what cannot be read of the records from the guessed revision.
func (h *helmApplier) useRecords(recorded *helm.Release, guessed helm.Revision) {
	h.setRelease(recorded)
	from := h.settled.From
	for i := range recorded.History {
		if revision := &recorded.History[i]; revision.Manifest == nil {
			if revision.ServerSide = guessed.ServerSide; revision.Number == from.Number {
				revision.Manifest, revision.Hooks = guessed.Manifest, guessed.Hooks
			}
		}
	}
	h.setRelease(recorded)
	if from.Manifest == nil || h.previous == nil {
		return
	}
	h.previous = nil
	if !sameObjects(from.Manifest, guessed.Manifest) {
		h.aboutRecords = append(h.aboutRecords, Unchecked{Reason: fmt.Sprintf("the last manifest that was given is not used: "+
			"Helm starts from revision %d, and the dump has the record of that, with another manifest", from.Number)})
	}
}

func sameObjects(a, b *manifest.Set) bool {
	return slices.EqualFunc(a.Unstructured(), b.Unstructured(), func(a, b *unstructured.Unstructured) bool { return object.Equal(a.Object, b.Object) })
}

// lastWroteByApply reports whether Helm's newest write to the release's objects was a server-side apply.
func (h *helmApplier) lastWroteByApply(live []*unstructured.Unstructured) bool {
	var newest fieldset.Entry
	for _, obj := range live {
		if !h.owns(obj) {
			continue
		}
		entries, _ := fieldset.RawEntries(obj.Object)
		for _, entry := range entries {
			// Of an update and an apply in the same second the update is the newer, because an apply
			// takes over Helm's earlier updates.
			tied := entry.Time.Equal(newest.Time) && newest.Operation != fieldset.Update
			if entry.Manager == h.settled.Manager && (entry.Time.After(newest.Time) || tied) {
				newest = entry
			}
		}
	}
	return newest.Operation == fieldset.Apply
}
