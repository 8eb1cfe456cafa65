package cluster

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/objectmeta"
	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

const (
	// A generated name fits a DNS label, and its suffix has no vowels so that it spells no word.
	maxNamePrefix  = 58
	nameSuffixSize = 5
	nameAlphabet   = "bcdfghjklmnpqrstvwxz2456789"
)

// everyCreateClearsSince is the first minor release that calls [clearSystemFields] for an apply or an
// update that creates, too.
const everyCreateClearsSince = 37

// clearSystemFields drops what only the server may set on a new object.
func clearSystemFields(kind *schema.Kind, obj object.Map) {
	for _, name := range []string{"uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"} {
		obj.Remove("metadata", name)
	}
	obj.Take(fieldmanager.Empty(kind), "metadata", "creationTimestamp") // up to 1.33, a webhook sees it as null
}

// keepSystemFields carries over what an update cannot change by leaving it out.
func keepSystemFields(next, live object.Map) {
	metadata, old := next.Map("metadata"), live.Map("metadata")
	for _, name := range []string{"generation", "resourceVersion", "creationTimestamp"} {
		metadata.Take(old, name)
	}
	for _, name := range []string{"uid", "deletionGracePeriodSeconds"} {
		if !metadata.Has(name) {
			metadata.Take(old, name)
		}
	}
	if old.Has("deletionTimestamp") {
		metadata.Take(old, "deletionTimestamp")
	}
}

func (r *request) newUID() string {
	if newUID := r.cluster.options.NewUID; newUID != nil {
		return string(newUID())
	}
	return derivedUID(r.key, r.reads.deletions(r.key))
}

func derivedUID(k object.ID, deletions uint32) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", k.Group, k, deletions))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80 // the version and variant of a random UUID
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// generateName gives obj a free name that starts with its generateName, if it has that.
func (r *request) generateName(obj object.Map) {
	prefix := obj.String("metadata", "generateName")
	if prefix == "" {
		return
	}
	prefix = prefix[:min(len(prefix), maxNamePrefix)]
	// The revision is only a seed, so it stays out of the reads that the commit checks.
	for attempt := r.cluster.store.reader().revision(); ; attempt++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", prefix, attempt))
		suffix := sum[:nameSuffixSize]
		for i, b := range suffix {
			suffix[i] = nameAlphabet[int(b)%len(nameAlphabet)]
		}
		named := r.key
		named.Name = prefix + string(suffix)
		if stored := r.reads.peek(named); !stored.exists() {
			obj.Map("metadata")["name"] = named.Name
			r.see(stored)
			return
		}
	}
}

func (r *request) dropRepeatedOwners(obj object.Map) {
	owners := obj.List("metadata", "ownerReferences")
	if len(owners) < 2 {
		return
	}
	seen := map[string][]any{}
	unique := slices.DeleteFunc(slices.Clone(owners), func(owner any) bool {
		uid := object.AsMap(owner).String("uid")
		repeated := slices.ContainsFunc(seen[uid], func(other any) bool { return object.Equal(owner, other) })
		if repeated {
			r.warn(fmt.Sprintf("%s: .metadata.ownerReferences has the owner %s twice; one is dropped", r.key, uid))
		} else {
			seen[uid] = append(seen[uid], owner)
		}
		return repeated
	})
	obj.Map("metadata")["ownerReferences"] = unique
}

func (r *request) validateMetadata(obj, live object.Map) field.ErrorList {
	path, metadata := field.NewPath("metadata"), obj.Map("metadata")
	validName := r.model.rules().Name
	if live != nil { // the name cannot have changed
		validName = func(string, bool) []string { return nil }
	} else if validName == nil {
		validName = apivalidation.NameIsDNSSubdomain
	}
	errs := objectmeta.Validate(metadata, r.kind.Namespaced, validName, path)
	if live != nil {
		errs = append(errs, objectmeta.ValidateChange(metadata, live.Map("metadata"), path)...)
	}
	if size := len(metadata.String("annotations", wellknown.LastAppliedAnnotation)); size > apivalidation.TotalAnnotationSizeLimitB/2 {
		for _, err := range errs {
			if err.Type == field.ErrorTypeTooLong && err.Field == "metadata.annotations" {
				err.Detail += fmt.Sprintf("; last-applied-configuration alone has %d, and a server-side apply needs none", size)
			}
		}
	}
	return inOrderOnce(errs)
}

// inOrderOnce makes the faults of a walk over maps repeatable.
func inOrderOnce(errs field.ErrorList) field.ErrorList {
	byText := make(map[string]*field.Error, len(errs))
	for _, err := range errs {
		byText[err.Error()] = err
	}
	var ordered field.ErrorList
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		ordered = append(ordered, byText[text])
	}
	return ordered
}

// validateFinalizerNames holds for built-in kinds only.
func validateFinalizerNames(obj object.Map) field.ErrorList {
	var errs field.ErrorList
	for i, name := range obj.Strings("metadata", "finalizers") {
		if rules.FinalizerLacksDomain(name) {
			errs = append(errs, field.Invalid(field.NewPath("metadata", "finalizers").Index(i), name,
				"needs a domain, as in example.com/"+name))
		}
	}
	return errs
}

// equalButForTimes reports whether two objects differ at most in when their managers last wrote,
// and so in the order of the entries.
func equalButForTimes(a, b object.Map) bool {
	left, right := a.Maps("metadata", "managedFields"), b.Maps("metadata", "managedFields")
	if len(left) != len(right) || !equalExcept(a, b, "metadata") || !equalExcept(a.Map("metadata"), b.Map("metadata"), "managedFields") {
		return false
	}
	for i, entry := range left {
		same := func(other object.Map) bool {
			return entry["manager"] == other["manager"] && equalExcept(entry, other, "time")
		}
		if !same(right[i]) && !slices.ContainsFunc(right, same) {
			return false
		}
	}
	return true
}

func equalExcept(a, b object.Map, except ...string) bool {
	a, b = maps.Clone(a), maps.Clone(b)
	for _, name := range except {
		delete(a, name)
		delete(b, name)
	}
	return object.Equal(a, b)
}
