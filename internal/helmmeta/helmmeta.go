// Package helmmeta has what Helm writes into an object's metadata, and reads from it.
package helmmeta

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The annotations that Helm writes or obeys.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	PolicyAnnotation           = "helm.sh/resource-policy"
	HookPolicyAnnotation       = "helm.sh/hook-delete-policy"
	HookWeightAnnotation       = "helm.sh/hook-weight"
)

// AfterSuccess is the policy of a hook that Helm deletes once it has succeeded.
const AfterSuccess = "hook-succeeded"

// The type of the Secret that holds a revision, and the start of its name.
const (
	RecordType   = "helm.sh/release.v1"
	RecordPrefix = "sh.helm.release.v1."
)

// RecordLabels are those that all records of a release have.
func RecordLabels(release string) labels.Set { return labels.Set{"owner": "helm", "name": release} }

// AwaitedHook is the warning about a hook of which [IsAwaited] holds.
const AwaitedHook = "is a hook that Helm waits for, and is taken to succeed: what it does when it runs is not shown"

// IsAwaited reports whether Helm waits for a hook of a kind to end.
func IsAwaited(kind string) bool { return kind == "Job" || kind == "Pod" }

// Words reads an annotation that lists words with commas between them.
func Words(text string) (words []string) {
	for word := range strings.SplitSeq(text, ",") {
		words = append(words, strings.ToLower(strings.TrimSpace(word)))
	}
	return words
}

// A Claim is a label or an annotation that says which release an object belongs to.
type Claim struct{ Field, Key, Value string }

// Claims returns those of a release.
func Claims(release, namespace string) []Claim {
	return []Claim{
		{"labels", "app.kubernetes.io/managed-by", "Helm"},
		{"annotations", ReleaseNameAnnotation, release},
		{"annotations", ReleaseNamespaceAnnotation, namespace},
	}
}

// Owns reports whether the annotations of a live object name a release.
func Owns(release, namespace string, live object.Map) bool {
	annotations := live.Map("metadata", "annotations")
	return annotations[ReleaseNameAnnotation] == release && annotations[ReleaseNamespaceAnnotation] == namespace
}

// Mark adds the claims of a release to an object.
func Mark(content object.Map, release, namespace string) {
	metadata := content.Ensure("metadata")
	for _, claim := range Claims(release, namespace) {
		values := asStrings(metadata.Map(claim.Field))
		values[claim.Key] = claim.Value
		metadata[claim.Field] = values
	}
}

// asStrings is what Helm keeps of labels or annotations when it adds its own: null becomes "",
// and one value that is no string loses them all.
func asStrings(values map[string]any) map[string]any {
	kept := make(map[string]any, len(values)+2)
	for key, value := range values {
		text, isString := value.(string)
		if !isString && value != nil {
			return map[string]any{}
		}
		kept[key] = text
	}
	return kept
}
