package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

func podWithSpec(spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], %s}}`, spec)
}

func TestWhatADumpLacksIsNoRefusalUntilItIsKnownToBeAbsent(t *testing.T) {
	for field, text := range map[string]string{
		"serviceAccountName": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: x, namespace: default}}`,
		"priorityClassName":  `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: x}, value: 1}`,
		"runtimeClassName":   `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: x}, handler: x}`,
	} {
		needed := parse(text)
		id := object.Map(needed.Object).ID()
		know := func(id object.ID) func(*harness) { return func(h *harness) { inside.Of(h.Cluster).KnowAbsent(id) } }
		for _, test := range []struct {
			reason   string
			prepare  func(*harness)
			code     int32
			warnings int
		}{
			{"unknown", func(*harness) {}, 200, 1},
			{"stored", func(h *harness) { h.apply(needed) }, 200, 0},
			{"stored after it was absent", func(h *harness) { know(id)(h); h.apply(needed) }, 200, 0},
			{"deleted", func(h *harness) { h.apply(needed); h.check(h.remove(needed, metav1.DeleteOptions{})) }, 403, 0},
			{"absent", know(id), 403, 0},
			{"the dump has the whole kind", know(object.ID{GroupKind: id.GroupKind}), 403, 0},
			{"or all of it in another namespace", know(object.ID{GroupKind: id.GroupKind, Namespace: "other"}), 200, 1},
		} {
			t.Run(field+" "+test.reason, func(t *testing.T) {
				h := start(t, cluster.Options{Stock: true})
				h.check(h.Load(h.ctx))
				test.prepare(h)
				_, err := h.Create(h.ctx, parse(podWithSpec(field+": x")), metav1.CreateOptions{})
				if codeOf(err) != test.code || h.warningsWith("not checked: the dump lacks "+id.Kind) != test.warnings {
					t.Errorf("got %v and %q, want %d and %d warnings", err, h.warnings, test.code, test.warnings)
				}
			})
		}
	}
}

func TestWhatAdmissionCannotKnowIsNotChecked(t *testing.T) {
	const (
		open       = `{apiVersion: v1, kind: Namespace, metadata: {name: default}}`
		enforcing  = `{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}`
		claim      = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		class      = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: a}`
		limits     = `{apiVersion: v1, kind: LimitRange, metadata: {name: %s}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}` + "\n"
		quota      = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {configmaps: "0"}}}`
		restricted = `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
			containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`
	)
	for _, test := range []struct{ reason, dump, manifest, want string }{
		{"a namespace's level", "", podWithSpec("hostPID: true"), `level "baseline"`},
		{"the level of an implied namespace", settings, podWithSpec(""), `level "restricted"`},
		{"a Pod that meets every level", "", restricted, ""},
		{"a namespace in the dump", open, podWithSpec("hostPID: true"), ""},
		{"a workload is refused at no level", "", web, ""},
		{"a priority of the Pod's own", open, podWithSpec("priority: 5"), "default PriorityClass"},
		{"the default class", "", claim, "default StorageClass"},
		{"a default class in the dump", class, claim, ""},
		{"one LimitRange", fmt.Sprintf(limits+open, "a"), podWithSpec(""), ""},
		{"the order of two", fmt.Sprintf(limits+limits+open, "a", "b"), podWithSpec(""), "several LimitRanges"},
		{"a quota that is not counted yet", quota, settings, "enforced from its status"},
		{"such a quota on something else", quota, web, ""},
	} {
		t.Run(test.reason, func(t *testing.T) {
			h := start(t, cluster.Options{Stock: true})
			h.check(h.Load(t.Context()))
			for line := range strings.Lines(test.dump) {
				h.check(h.Load(t.Context(), parse(line)))
			}
			h.apply(parse(test.manifest))
			if test.want == "" && len(h.warnings) > 0 || test.want != "" && (h.warningsWith(test.want) != 1 || h.warningsWith("not checked") != 1) {
				t.Errorf("warned %q, want %q", h.warnings, test.want)
			}
		})
	}

	// Which versions there are depends on the importer's go.mod, so either answer can be right.
	t.Run("a later version of the standards", func(t *testing.T) {
		catalog, err := openapi.Release("1.37")
		if err != nil {
			t.Fatal(err)
		}
		h := start(t, cluster.Options{Catalog: catalog})
		h.apply(parse(enforcing))
		_, err = h.Create(h.ctx, parse(podWithSpec("hostPID: true")), metav1.CreateOptions{})
		if refused, unchecked := codeOf(err) == 403, h.warningsWith("not v1.37; those forbid: host namespaces") == 1; refused == unchecked {
			t.Errorf("got %v and %q, want either a refusal or a warning", err, h.warnings)
		}
	})
}
