package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// mirrorPodIP keeps podIP the first of podIPs. Where they disagree, podIP wins.
func mirrorPodIP(status object.Map) {
	address, all := status.String("podIP"), status.Maps("podIPs")
	switch {
	case address != "" && (len(all) == 0 || all[0].String("ip") != address):
		status["podIPs"] = []any{map[string]any{"ip": address}}
	case len(all) > 0 && all[0].String("ip") != "":
		status["podIP"] = all[0].String("ip")
	}
}

// preparePodStatus keeps what a writer that does not know of it would otherwise clear.
func preparePodStatus(w *Write) {
	for _, name := range []string{"qosClass", "observedGeneration"} {
		if !w.Object.Has("status", name) {
			w.Object.Take(w.Old, "status", name)
		}
	}
	observed := map[string]any{}
	for _, condition := range slices.Backward(w.Old.Maps("status", "conditions")) {
		observed[condition.String("type")] = condition["observedGeneration"]
	}
	for _, condition := range w.Object.Maps("status", "conditions") {
		if generation := observed[condition.String("type")]; generation != nil {
			fillMissing(condition, fields{"observedGeneration": generation})
		}
	}
}

func validatePodStatus(w *Write, obj node) {
	status, old := obj.at("status"), w.Old.Map("status")
	validateFixedAnnotations(obj.at("metadata", "annotations"), w.Old.Map("metadata", "annotations"))
	status.at("qosClass").immutable(old["qosClass"])
	status.noneNegative("observedGeneration")
	if status.str("nominatedNodeName") != old.String("nominatedNodeName") {
		status.ifSet("nominatedNodeName", node.dnsSubdomain)
	}
	status.each("conditions", func(condition node) {
		condition.at("Type").holding(condition.str("type")).qualifiedName()
		condition.noneNegative("observedGeneration")
	})
	validatePodAddresses(w, status.at("podIPs"))
	validatePodAddresses(w, status.at("hostIPs"))
	if hosts := status.at("hostIPs").items(); len(hosts) > 0 && hosts[0].str("ip") != status.str("hostIP") {
		hosts[0].at("ip").invalid("has to equal hostIP")
	}
	claims := namesOf(w.Object.Maps("spec", "resourceClaims"))
	status.each("resourceClaimStatuses", func(claim node) {
		if !claims.Has(claim.str("name")) {
			claim.at("name").invalid("is not among spec.resourceClaims")
		}
	})
	validateEndedContainers(status.at("containerStatuses"), old.Maps("containerStatuses"), w.Old.Map("spec"))
}

func validatePodAddresses(w *Write, list node) {
	isIPv6 := sets.New[bool]()
	for _, entry := range list.items() {
		entry.holding(entry.str("ip")).ipAddress(w)
		isIPv6.Insert(strings.Contains(entry.str("ip"), ":"))
	}
	if list.size() > len(isIPv6) {
		list.invalid("can have one address of each family")
	}
}

// validateEndedContainers reports a container that comes back though it is not to be restarted.
func validateEndedContainers(statuses node, old []object.Map, spec object.Map) {
	policy := spec.String("restartPolicy")
	if policy == "Always" || len(withOwnRestartPolicy(spec)) > 0 {
		return
	}
	alive := sets.New[string]()
	for _, status := range statuses.items() {
		if !status.fields().Has("state", "terminated") {
			alive.Insert(status.str("name"))
		}
	}
	for i, status := range old {
		ended := status.Map("state", "terminated")
		if ended != nil && (policy == "Never" || ended.Int("exitCode") == 0) && alive.Has(status.String("name")) {
			statuses.spelled(statuses.path.Index(i).Child("state")).forbidden("the container has ended, and the Pod does not restart it")
		}
	}
}
