package rules

import (
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/internal/object"
)

func TestPullPolicyFor(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, test := range []struct{ reason, image, want string }{
		{"no tag means latest", "nginx", "Always"},
		{"a tag", "nginx:1.27", "IfNotPresent"},
		{"a registry's port is no tag", "localhost:5000/nginx", "Always"},
		{"a digest implies no tag", "nginx" + digest, "IfNotPresent"},
		{"latest counts beside a digest", "nginx:latest" + digest, "Always"},
		{"a short digest does not parse", "nginx:latest@sha256:aa", "IfNotPresent"},
		{"nor does a capital in the path", "Nginx", "IfNotPresent"},
		{"a host may have one", "Example.com/nginx", "Always"},
		{"a placeholder does not parse", "${IMAGE}", "IfNotPresent"},
		{"nor does an image's ID", strings.Repeat("a", 64), "IfNotPresent"},
		{"nor does nothing", "", "IfNotPresent"},
	} {
		if got := pullPolicyFor(test.image); got != test.want {
			t.Errorf("%s: %q gets %s, want %s", test.reason, test.image, got, test.want)
		}
	}
}

func TestQOSClass(t *testing.T) {
	const limited = "resources: {limits: {cpu: 1, memory: 1Gi}},"
	for _, test := range []struct{ reason, spec, container, want string }{
		{"no resources", "", "", "BestEffort"},
		{"only cpu and memory above zero count", "", "resources: {requests: {cpu: 0, ephemeral-storage: 1Gi}},", "BestEffort"},
		{"requests default to limits", "", limited, "Guaranteed"},
		{"an init container counts too", "initContainers: [{name: a, image: a}],", limited, "Burstable"},
		{"the pod's own resources decide where it has them", limited, "", "Guaranteed"},
		{"and its requests default to its containers'", limited, "resources: {requests: {cpu: 100m}},", "Burstable"},
	} {
		if got := writeWorkload(t, "1.34", "", podWith(test.spec, test.container)).Object.String("status", "qosClass"); got != test.want {
			t.Errorf("%s: got %s, want %s", test.reason, got, test.want)
		}
	}
}

func TestPodGracePeriod(t *testing.T) {
	five := int64(5)
	for _, test := range []struct {
		reason, node, phase string
		asked               *int64
		want                int64
	}{
		{"a Pod on no node goes at once", "", "Pending", &five, 0},
		{"so does one that has ended", "worker", "Succeeded", nil, 0},
		{"a running one has its own period", "worker", "Running", nil, 30},
		{"or the request's", "worker", "Running", &five, 5},
	} {
		pod := object.Map{
			"spec":   map[string]any{"nodeName": test.node, "terminationGracePeriodSeconds": int64(30)},
			"status": map[string]any{"phase": test.phase},
		}
		if got := podGracePeriod(pod, test.asked); got != test.want {
			t.Errorf("%s: got %d, want %d", test.reason, got, test.want)
		}
	}
}
