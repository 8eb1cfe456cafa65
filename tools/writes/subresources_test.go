package writes

import (
	"fmt"
	"testing"
)

func (s sides) compareSubresources(t *testing.T) {
	s.compare(t, "binding", bindings)
	s.compare(t, "eviction", evictions)
	s.compare(t, "budgets", budgets)
	s.compare(t, "token", tokens)
	s.compare(t, "finalize", finalizing)
	s.compare(t, "verbs", wrongVerbs)
}

func (p *play) addPod(name, metadata, spec string) {
	p.t.Helper()
	p.prepare(post, core+"pods", fmt.Sprintf(`{metadata: {name: %s, %s}, spec: {containers: [{name: c, image: i}], %s}}`, name, metadata, spec))
}

func bindings(p *play) {
	p.addPod("unbound", "annotations: {a: old, b: kept}", "")
	const path = core + "pods/unbound/binding"
	p.do(post, path, `{metadata: {name: other}, target: {name: n}}`)
	p.do(post, path, `{metadata: {name: unbound}, target: {}}`)
	p.do(post, path, `{metadata: {name: unbound}, target: {kind: Pod, name: a}}`)
	p.do(post, path, `{metadata: {name: unbound, uid: wrong}, target: {name: a}}`)
	p.do(post, path, `{metadata: {name: unbound, resourceVersion: "1"}, target: {name: a}}`)
	p.do(post, path, `{metadata: {name: unbound, namespace: kube-system}, target: {name: a}}`)
	p.do(post, path, `{apiVersion: v1, kind: Pod, metadata: {name: unbound}}`)
	p.do(post, path+"?fieldValidation=Strict", `{metadata: {name: unbound}, target: {name: a}, odd: 1}`)
	p.do(post, path+"?dryRun=All", `{metadata: {name: unbound}, target: {name: a}}`)
	p.do(get, core+"pods/unbound", "")
	p.do(post, path, `{metadata: {name: unbound, annotations: {a: new}, labels: {l: v}}, target: {kind: Node, name: a}}`)
	p.do(get, core+"pods/unbound", "")
	p.do(post, path, `{metadata: {name: unbound}, target: {name: b}}`).saying("is already assigned to node")
	p.do(post, core+"pods/missing/binding", `{metadata: {name: missing}, target: {name: a}}`).inTheSameWords()

	p.addPod("gated", "", "schedulingGates: [{name: wait}]")
	p.do(post, core+"pods/gated/binding", `{metadata: {name: gated}, target: {name: a}}`)
	p.addPod("going", "finalizers: [example.com/hold]", "")
	p.prepare(remove, core+"pods/going", "")
	p.do(post, core+"pods/going/binding", `{metadata: {name: going}, target: {name: a}}`)

	p.addPod("by-resource", "", "")
	p.do(post, core+"bindings", `{metadata: {name: by-resource}, target: {name: a}}`)
	p.do(get, core+"pods/by-resource", "")
}

func (p *play) evict(name, rest string) *note {
	p.t.Helper()
	return p.do(post, core+"pods/"+name+"/eviction", fmt.Sprintf(`{apiVersion: policy/v1, kind: Eviction, metadata: {name: %s}, %s}`, name, rest))
}

func evictions(p *play) {
	p.evict("missing", "").inTheSameWords()
	p.addPod("scheduled", "", "nodeName: a")
	const path = core + "pods/scheduled"
	p.do(post, path+"/eviction", `{metadata: {name: other}}`)
	p.do(post, path+"/eviction", `{}`)
	p.do(post, path+"/eviction?dryRun=All", `{metadata: {name: scheduled}}`)
	for _, options := range []string{`{dryRun: [All]}`, `{preconditions: {resourceVersion: "1"}}`, `{propagationPolicy: Odd}`, `{gracePeriodSeconds: 20}`, `{gracePeriodSeconds: 5}`, `{gracePeriodSeconds: 0}`} {
		p.evict("scheduled", "deleteOptions: "+options)
		p.do(get, path, "")
	}

	p.addPod("held", "finalizers: [example.com/hold]", "")
	p.do(post, core+"pods/held/eviction", `{apiVersion: policy/v1beta1, kind: Eviction, metadata: {name: held}, deleteOptions: {propagationPolicy: Foreground}}`)
	p.do(get, core+"pods/held", "")
}

func budgets(p *play) {
	const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	addRunning := func(name, ready string) {
		p.addPod(name, "labels: {app: db}", "")
		p.prepare(merge, core+"pods/"+name+"/status", `{status: {phase: Running, conditions: [{type: Ready, status: "`+ready+`"}]}}`)
	}
	setStatus := func(status string) { p.prepare(merge, budgets+"/db/status", `{status: `+status+`}`) }
	addRunning("db-0", "True")
	addRunning("db-1", "True")
	addRunning("unready-0", "False")
	addRunning("unready-1", "False")
	p.addPod("pending", "labels: {app: db}", "")
	p.prepare(post, budgets, `{metadata: {name: selects-nothing}, spec: {minAvailable: 1}}`)
	p.prepare(post, budgets, `{metadata: {name: db}, spec: {minAvailable: 2, selector: {matchLabels: {app: db}}}}`)

	p.evict("db-0", "").inTheSameWords()
	p.evict("pending", "")
	setStatus(`{observedGeneration: 1, desiredHealthy: 2, currentHealthy: 1, expectedPods: 4}`)
	p.evict("db-0", "").inTheSameWords()
	p.evict("unready-0", "")
	setStatus(`{currentHealthy: 3, disruptionsAllowed: 1}`)
	p.evict("unready-0", "")
	p.evict("db-0", "deleteOptions: {dryRun: [All]}")
	p.do(get, budgets+"/db", "")
	p.evict("db-0", "")
	p.do(get, core+"pods/db-0", "")
	p.do(get, budgets+"/db", "")
	p.evict("db-1", "")

	p.prepare(post, budgets, `{metadata: {name: selects-all}, spec: {minAvailable: 1, selector: {}}}`)
	p.evict("db-1", "").saying("more than one PodDisruptionBudget")
	p.prepare(remove, budgets+"/selects-all", "")
	p.prepare(merge, budgets+"/db", `{spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}`)
	setStatus(`{currentHealthy: 0}`)
	p.evict("unready-1", "")
}

func tokens(p *play) {
	p.prepare(post, core+"serviceaccounts", `{metadata: {name: robot}}`)
	p.prepare(post, core+"secrets", `{metadata: {name: anchor}}`)
	p.addPod("as-robot", "", "serviceAccountName: robot")
	p.addPod("as-other", "", "serviceAccountName: other")
	p.do(post, core+"serviceaccounts/missing/token", `{}`).inTheSameWords()
	for _, body := range []string{
		`{}`, `{metadata: {name: other}}`, `{metadata: {name: robot}, spec: {audiences: [a, b], expirationSeconds: 600}}`,
		`{spec: {expirationSeconds: 599}}`, `{spec: {expirationSeconds: 4294967297}}`,
		`{spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: as-robot}}}`, `{spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: as-other}}}`,
		`{spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor}}}`, `{spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor, uid: wrong}}}`,
		`{spec: {boundObjectRef: {apiVersion: v1, kind: Node, name: missing}}}`, `{spec: {boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: a}}}`,
	} {
		if status := p.do(post, core+"serviceaccounts/robot/token", body).answer.Map("object", "status"); status.String("token") != "" {
			status["token"] = "some token"
		}
	}
}

func finalizing(p *play) {
	const path = "/api/v1/namespaces/doomed"
	finalize := func(rest string) {
		p.do(put, path+"/finalize", `{apiVersion: v1, kind: Namespace, `+rest+`}`)
		p.do(get, path, "")
	}
	p.prepare(post, "/api/v1/namespaces", `{metadata: {name: doomed}}`)
	finalize(`metadata: {name: doomed, labels: {a: b}}, spec: {finalizers: [kubernetes, example.com/mine]}, status: {phase: Terminating}`)
	finalize(`metadata: {name: doomed}, spec: {finalizers: [no-domain]}`)
	finalize(`metadata: {name: doomed, resourceVersion: "1"}`)
	p.prepare(remove, path, "")
	finalize(`metadata: {name: doomed}, spec: {finalizers: [example.com/mine]}`)
	finalize(`metadata: {name: doomed}, spec: {finalizers: []}`)
}

func wrongVerbs(p *play) {
	p.addPod("verbs", "", "")
	p.do(get, core+"pods/verbs/eviction", "")
	p.do(put, core+"pods/verbs/binding", `{apiVersion: v1, kind: Binding, metadata: {name: verbs}, target: {name: a}}`)
	p.do(merge, core+"pods/verbs/eviction", `{}`)
	p.do(post, core+"pods/verbs/resize", `{metadata: {name: verbs}}`)
	p.do(post, core+"pods/verbs/status", `{metadata: {name: verbs}}`)
	p.do(post, core+"pods/verbs/token", `{}`)
	p.do(get, core+"pods/verbs/resize", "")
	p.do(get, core+"pods/verbs/ephemeralcontainers", "")
	p.do(get, "/api/v1/namespaces/default/finalize", "")
	p.do(merge, "/api/v1/namespaces/default/finalize", `{}`)
}
