package fieldmanager

import (
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// resets lists the fields that are not a request's to write, as paths of keys. The server has one
// list for the values and another for the owners, and for some kinds they disagree.
type resets struct {
	// kept fields get their live values back after the merge.
	kept [][]string
	// unowned fields are neither owned by the request's manager nor the cause of a conflict.
	unowned [][]string
}

// resetsMendedSince is the first minor release in which the two lists agree for custom resources,
// their definitions and ServiceCIDRs.
const resetsMendedSince = 36

// resetsOf divides a kind's fields between a write to the object and writes to its subresources.
func resetsOf(kind *schema.Kind, subresource string) resets {
	switch {
	case subresource == "status":
		return statusResets(kind)
	case subresource == "approval":
		return keptAndUnowned("spec", "status.certificate")
	case subresource == "resize" || subresource == "ephemeralcontainers":
		// The Pod's rules put back the rest of its spec. The writer comes to own all that it sent, though in vain.
		return resets{kept: paths("status", "metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences", "metadata.deletionTimestamp")}
	case statusGoesWithObject(kind):
		return resets{}
	case builtinName(kind) == "CertificateSigningRequest":
		return keptAndUnowned("spec", "status")
	}
	return keptAndUnowned("status")
}

func statusResets(kind *schema.Kind) resets {
	mended := kind.Minor >= resetsMendedSince
	if kind.Custom != nil { // Restore keeps all but the status
		if mended {
			return resets{unowned: paths("spec", "metadata")}
		}
		return resets{unowned: paths("spec")}
	}
	specAndMetadata := paths("spec", "metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences")
	switch kind.GVK.Kind {
	case "Deployment":
		return keptAndUnowned("spec", "metadata.labels")
	case "Pod":
		return keptAndUnowned("spec", "metadata.deletionTimestamp", "metadata.ownerReferences")
	case "CertificateSigningRequest":
		return resets{paths("spec"), paths("spec", "status.conditions")}
	case "CustomResourceDefinition":
		if !mended {
			return resets{paths("spec"), paths("spec", "metadata")}
		}
	case "APIService", "ValidatingAdmissionPolicy", "VolumeAttachment":
		return resets{specAndMetadata, paths("spec", "metadata")}
	case "FlowSchema", "PriorityLevelConfiguration":
		return resets{slices.Concat(specAndMetadata, paths("metadata.generateName")), paths("spec", "metadata")}
	case "ResourceClaim":
		return resets{specAndMetadata, paths("spec")}
	case "ServiceCIDR":
		if mended {
			return resets{specAndMetadata, paths("spec", "metadata")}
		}
		return resets{kept: specAndMetadata}
	}
	return keptAndUnowned("spec")
}

// createsStatus reports whether a new object has the status that it was sent with.
func createsStatus(kind *schema.Kind) bool {
	return statusGoesWithObject(kind) || builtinName(kind) == "Node"
}

// statusGoesWithObject reports whether any write to the object itself can set its status.
func statusGoesWithObject(kind *schema.Kind) bool {
	return !kind.HasSubresource("status") || builtinName(kind) == "ServiceCIDR" && kind.Minor < resetsMendedSince
}

// Restore undoes, in next, what a write to the subresource cannot change. live is nil for a create,
// which then has no status. next must be the caller's own memory, and gets none of live's.
func Restore(kind *schema.Kind, subresource string, next, live object.Map) {
	switch {
	case live == nil:
		if !createsStatus(kind) {
			delete(next, "status")
		}
	case subresource == "status" && kind.Custom != nil:
		written := object.Map{}
		written.Take(next, "status")
		written.Take(next, "metadata", "managedFields")
		clear(next)
		for name := range live {
			next.Take(live, name)
		}
		next.Take(written, "status")
		next.Take(written, "metadata", "managedFields")
	default:
		for _, path := range resetsOf(kind, subresource).kept {
			next.Take(live, path...)
		}
	}
}

// builtinName returns the name of a built-in kind, and "" for a custom resource, which may share it.
func builtinName(kind *schema.Kind) string {
	if kind.Custom != nil {
		return ""
	}
	return kind.GVK.Kind
}

func keptAndUnowned(dotted ...string) resets {
	both := paths(dotted...)
	return resets{both, both}
}

func paths(dotted ...string) [][]string {
	split := make([][]string, len(dotted))
	for i, path := range dotted {
		split[i] = strings.Split(path, ".")
	}
	return split
}
