// Package argorules has the rules of Argo CD that both its model and the explanation of a sync need.
package argorules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Method is how a sync writes one object.
type Method struct {
	// Manager is the field manager of the write.
	Manager string
	// ServerSide is a forced server-side apply. Replace is a create or a replace, and goes before it.
	// With neither, it is a client-side apply.
	ServerSide, Replace bool
	// Force may delete the object and create it again. With Replace it always does.
	Force bool
	// MigratesFrom is the manager whose updates are given to Argo CD first, if any.
	MigratesFrom string
}

// MethodOf returns how an Application with these sync options and annotations writes a manifest.
// live is nil for a new object.
func MethodOf(syncOptions []string, annotations map[string]string, manifest, live object.Map) Method {
	has := func(option string) bool { return slices.Contains(syncOptions, option) }
	either := func(option string) bool { return HasOption(manifest, option) || HasOption(live, option) }
	m := Method{
		Manager:    wellknown.ArgoCD,
		ServerSide: (has("ServerSideApply=true") || HasOption(manifest, "ServerSideApply=true")) && !HasOption(manifest, "ServerSideApply=false"),
		Replace:    has("Replace=true") || either("Replace=true"),
		Force:      either("Force=true"),
	}
	if m.Replace {
		m.Manager = wellknown.ArgoCDProgram
	}
	if m.ServerSide && !has("ClientSideApplyMigration=false") {
		m.MigratesFrom = cmp.Or(annotations[wellknown.ArgoCDPrefix+"client-side-apply-migration-manager"], wellknown.KubectlClientSide)
	}
	return m
}

// OptionsAnnotation lists the sync options of one object.
const OptionsAnnotation = wellknown.ArgoCDPrefix + "sync-options"

// HasOption reports whether an object has a sync option of its own.
func HasOption(obj object.Map, option string) bool {
	return slices.Contains(ListIn(obj, OptionsAnnotation), option)
}

// PruneOption is the value of Prune= for a live object, whose own goes before the Application's.
func PruneOption(syncOptions []string, live object.Map) string {
	for _, option := range slices.Concat(ListIn(live, OptionsAnnotation), syncOptions) {
		if value, found := strings.CutPrefix(option, "Prune="); found {
			return value
		}
	}
	return ""
}

// Spares reports whether a sync that prunes leaves a live object all the same.
func Spares(syncOptions []string, live object.Map) bool {
	return PruneOption(syncOptions, live) == "false"
}

// ListIn returns the [Items] of an annotation.
func ListIn(obj object.Map, key string) []string {
	return Items(obj.String("metadata", "annotations", key))
}

// Items returns each item of a list with commas once.
func Items(text string) (list []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
