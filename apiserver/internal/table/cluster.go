package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/schema"
)

func clusterColumns(kind *schema.Kind) []column {
	switch kind.GVK.GroupKind().String() {
	case "Namespace":
		return []column{name(), text("Status", "status.phase"), age()}
	case "Node":
		return []column{
			name(), derived("Status", nodeStatus), derived("Roles", nodeRoles).or(none), age(), text("Version", "status.nodeInfo.kubeletVersion"),
			nodeAddress("Internal"), nodeAddress("External"), text("OS-Image", "status.nodeInfo.osImage").or(unknown).wide(),
			text("Kernel-Version", "status.nodeInfo.kernelVersion").or(unknown).wide(), text("Container-Runtime", "status.nodeInfo.containerRuntimeVersion").or(unknown).wide(),
		}
	case "Event":
		return eventColumns(eventFields{"involvedObject", "message", "source", "reportingComponent", "firstTimestamp", "lastTimestamp", "count"})
	case "Event.events.k8s.io":
		return eventColumns(eventFields{"regarding", "note", "deprecatedSource", "reportingController", "deprecatedFirstTimestamp", "deprecatedLastTimestamp", "deprecatedCount"})
	case "ResourceQuota":
		return []column{name(), usage("Request", false), usage("Limit", true), age()}
	case "Lease.coordination.k8s.io":
		return []column{name(), text("Holder", "spec.holderIdentity"), age()}
	case "PriorityClass.scheduling.k8s.io":
		return []column{name(), integer("Value", "value"), boolean("Global-Default", "globalDefault").typed("boolean"), age(), text("PreemptionPolicy", "preemptionPolicy")}
	case "RuntimeClass.node.k8s.io":
		return []column{name(), text("Handler", "handler"), age()}
	default:
		return nil
	}
}

func nodeStatus(r row) string {
	status := "NotReady"
	if r.is("Ready") {
		status = "Ready"
	} else if r.condition("Ready").Map == nil {
		status = "Unknown"
	}
	if r.Bool("spec", "unschedulable") {
		status += ",SchedulingDisabled"
	}
	return status
}

func nodeRoles(r row) string {
	roles := map[string]bool{r.String("metadata", "labels", "kubernetes.io/role"): true}
	for key := range r.StringMap("metadata", "labels") {
		if role, found := strings.CutPrefix(key, "node-role.kubernetes.io/"); found {
			roles[role] = true
		}
	}
	delete(roles, "")
	return strings.Join(slices.Sorted(maps.Keys(roles)), ",")
}

func nodeAddress(side string) column {
	return derived(side+"-IP", func(r row) string { return r.find("status.addresses", "type", side+"IP").text("address") }).or(none).wide()
}

// usage has a quota's resources that are limits, or all the others.
func usage(title string, limits bool) column {
	return derived(title, func(r row) string {
		var shown []string
		hard := r.StringMap("status", "hard")
		for _, resource := range slices.Sorted(maps.Keys(hard)) {
			if strings.HasPrefix(resource, "limits.") == limits {
				shown = append(shown, fmt.Sprintf("%s: %s/%s", resource, cmp.Or(r.String("status", "used", resource), "0"), hard[resource]))
			}
		}
		return strings.Join(shown, ", ")
	})
}

// eventFields are those that an Event's two groups name differently.
type eventFields struct{ about, message, source, reporter, first, last, count string }

func eventColumns(f eventFields) []column {
	first := func(r row) string { return cmp.Or(r.text(f.first), r.text("eventTime")) }
	return []column{
		derived("Last Seen", func(r row) string {
			return r.since(cmp.Or(r.text("series.lastObservedTime"), r.text(f.last), first(r)))
		}).or(unknown),
		text("Type", "type"),
		text("Reason", "reason"),
		derived("Object", func(r row) string {
			return strings.TrimSuffix(strings.ToLower(r.text(f.about+".kind"))+"/"+r.text(f.about+".name"), "/")
		}),
		text("Subobject", f.about+".fieldPath").wide(),
		derived("Source", func(r row) string {
			return strings.TrimSuffix(cmp.Or(r.text(f.source+".component"), r.text(f.reporter))+", "+cmp.Or(r.text(f.source+".host"), r.text("reportingInstance")), ", ")
		}).wide(),
		derived("Message", func(r row) string { return strings.TrimSpace(r.text(f.message)) }),
		derived("First Seen", func(r row) string { return r.since(first(r)) }).or(unknown).wide(),
		derived("Count", func(r row) int64 { return cmp.Or(r.Int("series", "count"), r.Int(f.count), 1) }).wide(),
		name().wide(),
	}
}
