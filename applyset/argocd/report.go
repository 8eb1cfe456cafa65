package argocd

import "github.com/kubeapply/kubeapply/applyset"

// Report is what a sync did. It comes with an error too, and is never nil.
type Report struct {
	// Results are in the order of the sync. A hook's has its phase, such as "PreSync", as its Hook. An
	// object that left the manifests and is not pruned is Unchanged, and has no Sent.
	applyset.Report
	// Status is the Application's after the sync. It is empty if Argo CD cannot compare.
	Status Status
	// Uncomparable says why, if the sync itself has brought that about.
	Uncomparable error
	// OutOfSync has what makes the Application so.
	OutOfSync []Difference
	// Hidden has the live fields that ignoreDifferences hid from the comparison before the sync.
	Hidden []Difference
	// Respected has the fields in which RespectIgnoreDifferences made what was sent differ from the manifest.
	Respected []Difference
	// Skipped has the objects that ApplyOutOfSyncOnly kept from being written. Each is Unchanged.
	Skipped []Resource
	// Unmodelled names each sync option of the Application that Argo CD 3.4 does not read, and each of
	// the Settings that would count and is not used.
	Unmodelled []string
}

// Status says whether the live objects are what the manifests ask for.
type Status string

// The statuses.
const (
	Synced    Status = "Synced"
	OutOfSync Status = "OutOfSync"
)

// Difference is a place in an object.
type Difference struct {
	Resource
	// Path is spelled as in a conflict. It is "." for an object that is missing or waits to be pruned.
	Path string
}
