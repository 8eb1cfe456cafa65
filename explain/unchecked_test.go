package explain_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
)

func uncheckedIn(report *explain.Report) (items []string) {
	for _, item := range report.Unchecked {
		items = append(items, fmt.Sprint(item.Name, " ", item.Objects))
	}
	return items
}

func TestUnchecked(t *testing.T) {
	type steps = []fixtures.Step
	webhook := func(operation string) fixtures.Step {
		return createdBy("admin", made("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", "",
			"webhooks: [{name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: guard, namespace: default}}, "+
				"rules: [{apiGroups: [''], apiVersions: [v1], resources: [secrets, pods], operations: ["+operation+"]}]}]"))
	}
	noise := make([]byte, 600<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	converted := strings.Replace(gadgets, "  versions:", "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], "+
		"clientConfig: {service: {name: convert, namespace: default}}}}\n  versions:", 1) +
		"\n  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}"
	gadget := func(version string) fixtures.Step {
		return clientSide("---\n" + made("example.com/"+version, "Gadget", "x", "", ""))
	}
	for _, tt := range []struct {
		reason string
		steps  steps // the last is planned, against a dump
		// unowned takes the managedFields out of the dump.
		unowned bool
		want    []string
	}{
		{reason: "what an ordinary dump lacks is taken for granted", steps: steps{clientSide(documents(deployment("", ""),
			made("v1", "Pod", "x", "namespace: other", "spec: {serviceAccountName: robot, containers: [{name: web, image: web}]}"),
			made("v1", "PersistentVolumeClaim", "x", "", claimSpec)))}},
		{reason: "a webhook is listed once", steps: steps{webhook("CREATE"), clientSide(documents(secret(""), configMap(""), made("v1", "Secret", "z", "", "")))},
			want: []string{"guard [Secret default/x Secret default/z]"}},
		{reason: "it matches no write", steps: steps{webhook("CREATE"), clientSide(deployment("", ""))}},
		{reason: "nothing is sent", steps: steps{webhook("'*'"), clientSide(secret("")), clientSide(secret(""))}},
		{reason: "it sees a deletion", steps: steps{webhook("DELETE"), helm3(explain.HelmInstall, secret("")), helm3(explain.HelmUninstall, "")},
			want: []string{"guard [Secret default/x]"}},
		{reason: "a kind without a schema", steps: steps{gadget("v1")}, want: []string{"Gadget.example.com [Gadget x]"}},
		{reason: "a conversion webhook", steps: steps{clientSide(converted), gadget("v2")}, want: []string{"Gadget.example.com [Gadget default/x]"}},
		{reason: "nothing to convert", steps: steps{clientSide(converted), gadget("v1")}},
		{reason: "a dump may lack a definition's resources", steps: steps{helm3(explain.HelmInstall, gadgets), helm3(explain.HelmUninstall, "")},
			want: []string{"crd-resources [CustomResourceDefinition gadgets.example.com]"}},
		{reason: "or a Namespace's contents", steps: steps{helm3(explain.HelmInstall, "---\n"+made("v1", "Namespace", "team", "", "")), helm3(explain.HelmUninstall, "")},
			want: []string{"namespace-contents [Namespace team]"}},
		{reason: "owners decide a server-side apply", unowned: true, steps: steps{serverSide("ci", configMap("data: {a: b}")), serverSide("ci", configMap(""))},
			want: []string{"no-managed-fields [ConfigMap default/x]"}},
		{reason: "they do not decide a patch", unowned: true, steps: steps{clientSide(configMap("data: {a: b}")), clientSide(configMap("data: {a: c}"))}},
		{reason: "a hook cannot succeed", want: []string{"hook-pods [Job default/migrate]"}, steps: steps{
			createdBy("admin", made("v1", "LimitRange", "limits", "", "spec: {limits: [{type: Container, max: {cpu: 1}}]}")),
			helm3(explain.HelmInstall, documents(configMap(""), strings.Replace(workloadWith("Job", "migrate", "", "resources: {limits: {cpu: 2}},"),
				"name: migrate,", "name: migrate, annotations: {helm.sh/hook: pre-install}", 1))),
		}},
		{reason: "a large release", steps: steps{helm3(explain.HelmInstall, configMap("data: {a: "+base64.StdEncoding.EncodeToString(noise)+"}"))},
			want: []string{"release-size []"}},
		{reason: "one that compresses well", steps: steps{helm3(explain.HelmInstall, configMap("data: {a: "+strings.Repeat("a", 800<<10)+"}"))}},
	} {
		t.Run(tt.reason, func(t *testing.T) {
			last := len(tt.steps) - 1
			w := newWorld(t).mustPlay(tt.steps[:last]...)
			live := w.cluster.Objects()
			for _, obj := range live {
				if tt.unowned {
					obj.SetManagedFields(nil)
				}
			}
			report := must(explain.Plan(t.Context(), live, setOf(tt.steps[last]), w.options(tt.steps[last])))
			if diff := cmp.Diff(tt.want, uncheckedIn(report)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnEmptyDumpIsNoEmptyCluster(t *testing.T) {
	plan := func(live []*unstructured.Unstructured) []string {
		return uncheckedIn(must(explain.Plan(t.Context(), live, read(configMap("")), explain.Options{})))
	}
	if diff := cmp.Diff([][]string{nil, {"empty-dump []"}}, [][]string{plan(nil), plan([]*unstructured.Unstructured{})}); diff != "" {
		t.Error(diff)
	}
}
