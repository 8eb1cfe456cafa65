// Package transcript says what two transcripts of one scenario must agree on, and stores them.
//
// A step is normal content with the keys ok, written, deleted, returned, patches, output, errors
// and status. All of it is compared, apart from what differs between two runs on one real server, and
// from what cannot be recorded of the GitOps controller that the key tool names.
package transcript

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// What stands in the place of a value that the server made up. The value must still be there.
const (
	someUID       = "<uid>"
	someTime      = "<time>"
	someAllocated = "<allocated>"
	someVersion   = "<version>"
	someRandom    = "<random>"
)

const (
	toolingAnnotation = wellknown.ToolingAnnotation
	tokenVolumePrefix = "kube-api-access-"
)

var (
	wholeUID  = regexp.MustCompile(`^` + anyUID.String() + `$`)
	wholeTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$`)
)

// Given is all that a scenario's author wrote. A value found in it was not made up by the server,
// so it is compared exactly, even where it looks like a UID, a time or an allocated address.
type Given string

// Normal returns a copy of a stored object without what differs between two runs.
func (g Given) Normal(content map[string]any) map[string]any {
	obj := object.AsMap(g.maskGenerated(content))
	meta := obj.Map("metadata")
	delete(meta, "resourceVersion")
	for _, key := range []string{"creationTimestamp", "deletionTimestamp"} {
		if meta.String(key) != "" { // the server's own, whatever a manifest says
			meta[key] = someTime
		}
	}
	if tooling := meta.String("annotations", toolingAnnotation); tooling != "" {
		tool, _, _ := strings.Cut(tooling, "/")
		meta.Map("annotations")[toolingAnnotation] = tool + "/" + someVersion
	}
	if id := obj.ID(); id.Group == "" && id.Kind == "Service" {
		g.maskAllocated(obj.Map("spec"))
	}
	if SettlesLater(obj) {
		dropControllerWrites(obj)
	}
	sortManagedFields(meta.List("managedFields"))
	return obj
}

// SettlesLater reports whether the server itself writes to the object after a request has ended,
// as it does to the status of a CustomResourceDefinition.
func SettlesLater(obj object.Map) bool { return obj.String("kind") == "CustomResourceDefinition" }

// Moved reports whether a step wrote an object, from how it was before (nil if absent) and after.
func Moved(before, after object.Map) bool {
	if before.String("metadata", "resourceVersion") == after.String("metadata", "resourceVersion") {
		return false
	}
	var nothing Given
	return !SettlesLater(after) || !object.Equal(nothing.Normal(before), nothing.Normal(after))
}

func dropControllerWrites(crd object.Map) {
	delete(crd, "status")
	if entries := crd.List("metadata", "managedFields"); entries != nil {
		crd.Map("metadata")["managedFields"] = slices.DeleteFunc(entries, func(entry any) bool {
			return object.AsMap(entry).String("manager") == wellknown.APIServer
		})
	}
}

// sortManagedFields undoes the server's order, which is by the second of each write.
func sortManagedFields(entries []any) {
	for _, entry := range entries {
		delete(object.AsMap(entry), "time")
	}
	slices.SortStableFunc(entries, func(a, b any) int {
		by := func(key string) int { return cmp.Compare(object.AsMap(a).String(key), object.AsMap(b).String(key)) }
		return cmp.Or(by("manager"), by("operation"), by("subresource"), by("apiVersion"))
	})
}

func (g Given) maskGenerated(value any) any {
	return mapScalars(value, func(scalar any) any {
		text, _ := scalar.(string)
		switch {
		case wholeUID.MatchString(text) && !strings.Contains(string(g), text):
			return someUID
		case wholeTime.MatchString(text) && !strings.Contains(string(g), text):
			return someTime
		case isTokenVolume(text) && !strings.Contains(string(g), text):
			return tokenVolumePrefix + someRandom
		default:
			return scalar
		}
	})
}

func (g Given) maskAllocated(spec object.Map) {
	mask := func(value any) any {
		if value == "None" || g.hasNumber(fmt.Sprint(value)) {
			return value
		}
		return someAllocated
	}
	maskKey := func(holder object.Map, key string) {
		if value, found := holder[key]; found && !object.IsZero(value) {
			holder[key] = mapScalars(value, mask)
		}
	}
	for _, key := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		maskKey(spec, key)
	}
	for _, port := range spec.Maps("ports") {
		maskKey(port, "nodePort")
	}
}

// hasNumber reports whether the author wrote this port or address, and not just a longer one.
func (g Given) hasNumber(number string) bool {
	continues := func(i int) bool { return i >= 0 && i < len(g) && (g[i] == '.' || isDigit(g[i])) }
	for from := 0; from < len(g); from++ {
		offset := strings.Index(string(g[from:]), number)
		if offset < 0 {
			break
		}
		if from += offset; !continues(from-1) && !continues(from+len(number)) {
			return true
		}
	}
	return false
}

// mapScalars returns a copy of value with each scalar changed.
func mapScalars(value any, change func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, item := range value {
			out[key] = mapScalars(item, change)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = mapScalars(item, change)
		}
		return out
	default:
		return change(value)
	}
}

func isTokenVolume(text string) bool {
	suffix, found := strings.CutPrefix(text, tokenVolumePrefix)
	return found && len(suffix) == 5
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// CompareIDs is the order of a step's objects: by group, and then by kind, namespace and name.
func CompareIDs(a, b object.ID) int { return cmp.Or(cmp.Compare(a.Group, b.Group), a.Compare(b)) }

// label gives a form such as "Deployment.apps default/web". It takes an object, or a reference that
// has its namespace and name at the top.
func label(obj object.Map) string {
	id := obj.ID()
	if !obj.Has("metadata") {
		id.Namespace, id.Name = obj.String("namespace"), obj.String("name")
	}
	id.Kind = id.GroupKind.String()
	return id.String()
}
