package writes

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

func addData(key string) string { return fmt.Sprintf(`[{op: add, path: /data/%s, value: set}]`, key) }

func onlyForV1(group, resource, more string) string {
	return fmt.Sprintf(`rules: [{operations: ["*"], apiGroups: [%q], apiVersions: [v1], resources: [%s]}], %s`, group, resource, more)
}

func replying(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

const (
	again  = "reinvocationPolicy: IfNeeded"
	ignore = "failurePolicy: Ignore"
)

// eitherStage are served as mutating webhooks, and with the prefix "v-" as validating ones.
var eitherStage = []hook{
	{name: "watch"},
	{name: "beta", settings: "admissionReviewVersions: [v9, v1beta1, v1]", response: "uid: other"},
	{name: "warn", response: `warnings: [first, second, first, ""]`},
	{name: "deny", response: `allowed: false, warnings: [careful], status: {code: 422, reason: Invalid, message: too big, details: {causes: [{reason: FieldValueInvalid, field: spec.size}]}}`},
	{name: "deny-reason", response: `allowed: false, status: {code: 200, status: Success, reason: Because}`},
	{name: "deny-mute", response: `allowed: false`, settings: ignore},
	{name: "error", serve: replying(http.StatusInternalServerError, "broken\n")},
	{name: "not-found", serve: http.NotFound},
	{name: "error-ignored", serve: replying(http.StatusInternalServerError, "broken"), settings: ignore},
	{name: "junk", serve: replying(http.StatusOK, "<html>")},
	{name: "no-response", serve: replying(http.StatusOK, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}`)},
	{name: "wrong-uid", response: "uid: other"},
	{name: "type-alone", response: "patchType: JSONPatch"},
	{name: "patch", patch: addData("patched")},
	{name: "slow", settings: "timeoutSeconds: 1", serve: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
	{name: "untrusted", settings: `clientConfig: {caBundle: ""}`},
	{name: "bad-bundle", settings: `clientConfig: {caBundle: anVuaw==}`},
	{name: "if-wanted", settings: `matchConditions: [{name: c, expression: "object.data.wanted == 'yes'"}]`},
	{name: "if-ignored", settings: `matchConditions: [{name: c, expression: "object.data.wanted == 'yes'"}], ` + ignore},
	{name: "in-system", settings: `namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}`},
	{name: "cluster-wide", settings: `rules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Cluster}]`},
	{name: "exact", settings: onlyForV1("autoscaling", "horizontalpodautoscalers", "matchPolicy: Exact")},
	{name: "at-v1", settings: onlyForV1("autoscaling", "horizontalpodautoscalers", "")},
	{name: "bodies", settings: `objectSelector: {}, rules: [{operations: ["*"], apiGroups: ["", apps], apiVersions: [v1], resources: [deployments/scale, pods/binding, pods/eviction]}]`},
}

var mutatingOnly = []hook{
	{name: "first", patch: addData("first"), settings: again},
	{name: "once", patch: addData("once")},
	{name: "idle", settings: again},
	{name: "label", patch: `[{op: add, path: /metadata/labels/last, value: ""}, {op: add, path: /metadata/labels/skipped, value: ""}]`},
	{name: "last", patch: addData("last"), settings: again},
	{name: "empty-patch", patch: `[]`},
	{name: "unknown-field", patch: `[{op: add, path: /odd, value: 1}]`},
	{name: "wrong-type", patch: `[{op: add, path: /data/n, value: 1}]`},
	{name: "wrong-path", patch: `[{op: replace, path: /no/such, value: 1}]`, settings: ignore},
	{name: "no-patch", patch: `{op: add}`},
	{name: "other-type", patch: addData("a"), response: "patchType: MergePatch"},
	{name: "invalid", patch: addData("not a key")},
	{name: "rename", patch: `[{op: add, path: /metadata/name, value: renamed}]`},
	{name: "prefix", patch: `[{op: add, path: /metadata/generateName, value: chosen-}]`},
	{name: "move", patch: `[{op: add, path: /metadata/namespace, value: kube-system}]`},
	{name: "corrupt", patch: `[{op: add, path: /metadata/managedFields, value: [{manager: odd}]}]`},
	{name: "sidecar", patch: `[{op: add, path: /spec/containers/-, value: {name: sidecar, image: s}}]`},
	{name: "cpu", patch: `[{op: add, path: /spec/targetCPUUtilizationPercentage, value: 55}]`, settings: onlyForV1("autoscaling", "horizontalpodautoscalers", "")},
	{name: "size", patch: `[{op: add, path: /spec/size, value: 7}, {op: remove, path: /spec/colour}]`, settings: onlyForV1("example.com", "widgets", "")},
}

const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [
    {name: v1, served: true, storage: true, subresources: {status: {}}, schema: &schema {openAPIV3Schema: {type: object, properties: {
      status: {type: object, properties: {ready: {type: boolean}}},
      spec: {type: object, properties: {size: {type: integer}, colour: {type: string, default: red}}}}}}},
    {name: v2, served: true, storage: false, subresources: {status: {}}, schema: *schema}]}}`

// webhookPlay notes the reviews with each answer.
type webhookPlay struct {
	*play
	webhooks *webhookServer
}

func (p webhookPlay) do(method, path, body string) *note {
	p.t.Helper()
	p.webhooks.takeCalls()
	n := p.play.do(method, path, body)
	n.answer["reviews"] = p.webhooks.takeCalls()
	return n
}

// choosing returns the labels that choose some hooks.
func choosing(hooks string) string {
	return `labels: {` + strings.Join(strings.Fields(hooks), `: "", `) + `: ""}`
}

// try is a dry run that creates a ConfigMap.
func (p webhookPlay) try(hooks, data string) *note {
	p.t.Helper()
	return p.do(post, core+"configmaps?dryRun=All", fmt.Sprintf(`{metadata: {name: tried, %s}, data: {a: b, %s}}`, choosing(hooks), data))
}

func (s sides) compareWebhooks(t *testing.T) {
	webhooks := startWebhooks(t)
	var validating []hook
	for _, h := range eitherStage {
		h.name = "v-" + h.name
		validating = append(validating, h)
	}
	const registry = "/apis/admissionregistration.k8s.io/v1/"
	configurations := [][2]string{ // not in the order of their names, in which they are called
		{"mutating", webhooks.configuration("mutate", "c", eitherStage...)},
		{"mutating", webhooks.configuration("mutate", "a", hook{name: "skipped", settings: again})},
		{"mutating", webhooks.configuration("mutate", "b", mutatingOnly...)},
		{"validating", webhooks.configuration("validate", "a", validating...)},
	}
	for _, side := range []*server.Client{s.real, s.ours} {
		p := webhookPlay{&play{t: t, Client: side}, webhooks}
		p.prepare(post, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", widgets)
		p.prepare(post, "/api/v1/namespaces", `{metadata: {name: limited}}`)
		p.prepare(post, "/api/v1/namespaces/limited/limitranges", `{metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: "1"}}]}}`)
		for _, configuration := range configurations {
			p.prepare(post, registry+configuration[0]+"webhookconfigurations", configuration[1])
		}
		err := server.Await(t.Context(), "the webhooks and the CRD", func() bool {
			reviews := p.try("skipped once v-watch", "").answer["reviews"].([]object.Map)
			return len(reviews) == 4 && p.send(get, "/apis/example.com/v2/widgets", "").answer.Int("code") == http.StatusOK
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, story := range map[string]func(webhookPlay){
		"verdicts": verdicts, "failures": failures, "matching": matching, "patches": patches, "order": order, "verbs": everyVerb, "versions": versions,
	} {
		s.compare(t, name, func(p *play) { story(webhookPlay{p, webhooks}) })
	}
}

func verdicts(p webhookPlay) {
	for _, name := range []string{"watch", "beta", "warn", "deny", "deny-reason", "deny-mute"} {
		p.try(name, "").inTheSameWords()
		p.try("v-"+name, "").inTheSameWords()
	}
	p.try("deny v-watch", "")
	p.try("v-watch v-deny v-beta", "")
}

func failures(p webhookPlay) {
	for _, stage := range []string{"", "v-"} {
		for _, name := range []string{"error", "not-found", "no-response", "untrusted"} {
			p.try(stage+name, "").inTheSameWords()
		}
		for _, name := range []string{"junk", "wrong-uid", "type-alone", "bad-bundle"} {
			p.try(stage+name, "").saying(fmt.Sprintf(`Internal error occurred: failed calling webhook "%s%s.example.com": `, stage, name))
		}
		delete(p.try(stage+"error-ignored", "").answer, "warnings") // only ours says that it went on without
	}
	slow := p.try("slow", "")
	slow.saying(`failed calling webhook "slow.example.com": failed to call webhook: Post "`)
	delete(slow.answer, "reviews") // on a busy machine, the time may be up before it is asked
	p.try("v-patch", "").saying("validating webhook may not return response.patch")
}

func matching(p webhookPlay) {
	for _, stage := range []string{"", "v-"} {
		for _, data := range []string{`wanted: "yes"`, `wanted: "no"`, ""} {
			p.try(stage+"if-wanted", data).inTheSameWords()
			p.try(stage+"if-ignored", data)
		}
		metadata := `{metadata: {name: matched, ` + choosing(stage+"in-system "+stage+"cluster-wide") + `}}`
		for _, path := range []string{core + "configmaps", "/api/v1/namespaces/kube-system/configmaps", "/api/v1/namespaces", "/api/v1/nodes"} {
			p.do(post, path+"?dryRun=All", metadata)
		}
	}
	p.do(post, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All", `{metadata: {name: exempt, `+choosing("deny v-deny")+`}}`)
}

func patches(p webhookPlay) {
	for _, name := range []string{"patch", "empty-patch", "unknown-field", "wrong-type", "wrong-path", "no-patch", "other-type", "invalid", "rename", "move"} {
		p.try(name+" v-watch", "")
	}
	delete(p.try("corrupt", "").answer, "warnings") // both warn, in their own words
	for _, hooks := range []string{"watch v-watch", "rename v-watch", "prefix v-watch"} {
		p.do(post, core+"configmaps", `{metadata: {generateName: made-, `+choosing(hooks)+`}}`)
	}
	p.do(get, core+"configmaps/renamed", "")
	p.try("rename", "")
	p.do(post, core+"configmaps", `{metadata: {`+choosing("prefix")+`}}`)
}

func order(p webhookPlay) {
	for _, hooks := range []string{"first", "idle", "first once", "first once idle last", "idle last", "once idle", "label", "first label patch"} {
		p.try(hooks, "")
	}
	// The LimitRange has its turn again, and so then has a webhook that changed nothing.
	p.do(post, "/api/v1/namespaces/limited/pods", `{metadata: {name: injected, `+choosing("sidecar idle v-watch")+`}, spec: {containers: [{name: c, image: i}]}}`)
}

func everyVerb(p webhookPlay) {
	const path = core + "configmaps/verbs"
	configMap := `{apiVersion: v1, kind: ConfigMap, metadata: {name: verbs, ` + choosing("watch v-watch") + `}, data: {a: %s}}`
	p.do(apply, path, fmt.Sprintf(configMap, "applied"))
	p.do(apply, path, fmt.Sprintf(configMap, "applied"))
	p.do(put, path+"?fieldValidation=Strict", fmt.Sprintf(configMap, "put"))
	p.do(merge, path, `{metadata: {`+choosing("patch")+`}}`)
	p.do(remove, path, "").saying("attempted to modify the object")
	p.do(merge, path, `{metadata: {labels: {patch: null}}}`)
	p.do(remove, path, `{propagationPolicy: Background, gracePeriodSeconds: 3}`)

	const deployments = "/apis/apps/v1/namespaces/default/deployments"
	p.do(post, deployments, `{metadata: {name: web, `+choosing("watch v-watch")+`}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`)
	p.do(merge, deployments+"/web", `{spec: {replicas: 2}}`)
	p.do(merge, deployments+"/web/status", `{status: {replicas: 2}}`)
	p.do(merge, deployments+"/web/scale", `{spec: {replicas: 3}}`)

	p.addPod("reviewed", "", "")
	p.do(post, core+"pods/reviewed/binding", `{metadata: {name: reviewed}, target: {name: a}}`)
	p.do(post, core+"pods/reviewed/eviction", `{metadata: {name: reviewed}, deleteOptions: {gracePeriodSeconds: 0}}`)
}

func versions(p webhookPlay) {
	p.do(post, "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers",
		`{metadata: {name: web, `+choosing("cpu exact at-v1 watch v-exact v-at-v1")+`}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3}}`)
	const path = "/apis/example.com/v2/namespaces/default/widgets"
	p.do(post, path, `{apiVersion: example.com/v2, kind: Widget, metadata: {name: w, `+choosing("size watch v-watch")+`}, spec: {size: 1}}`)
	p.do(merge, path+"/w", `{spec: {size: 2, colour: blue}}`)
	p.do(merge, path+"/w/status", `{status: {ready: true}}`)
	p.do(post, path, `{apiVersion: example.com/v2, kind: Widget, metadata: {name: odd, `+choosing("unknown-field")+`}}`)
}
