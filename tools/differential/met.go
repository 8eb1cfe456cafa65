package main

import (
	"regexp"
	"slices"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/differential/internal/generate"
)

// governor is something that refuses or changes writes. The report counts the steps in which the
// server's answer shows it at work, which proves that the generated writes meet it.
type governor struct {
	name  string
	stock bool
	// refusal matches the server's message.
	refusal *regexp.Regexp
	// changed is asked of each object in the server's answer. sent is the step's manifest, if it has one.
	changed func(sent, stored object.Map) bool
}

var governors = []governor{
	{name: "CRD rules", refusal: regexp.MustCompile(generate.RuleMessage + `|evaluating rule`)},
	{name: "checks of a CRD's rules", refusal: regexp.MustCompile(`x-kubernetes-validations\[`)},
	{name: "policies", refusal: regexp.MustCompile(`ValidatingAdmissionPolicy '.*denied request`)},
	{
		name: "limits", refusal: regexp.MustCompile(`(usage|ratio) per (Container|Pod|PersistentVolumeClaim)`),
		changed: adds("Pod", "metadata", "annotations", "kubernetes.io/limit-ranger"),
	},
	{name: "quotas", refusal: regexp.MustCompile(`(exceeded|failed|unknown for) quota`), changed: charges},
	{name: "Pod security", refusal: regexp.MustCompile(`violates PodSecurity`)},
	{name: "runtime classes", refusal: regexp.MustCompile(`forbidden: .*(RuntimeClass|runtimeClass)`), changed: adds("Pod", "spec", "overhead")},
	{name: "priority classes", stock: true, refusal: regexp.MustCompile(`forbidden: .*([pP]riority admission|PriorityClass)`), changed: prioritizes},
	{name: "storage classes", stock: true, changed: adds("PersistentVolumeClaim", "spec", "storageClassName")},
	{name: "ingress classes", stock: true, changed: adds("Ingress", "spec", "ingressClassName")},
	{name: "service accounts", stock: true, refusal: regexp.MustCompile(`forbidden: .*(service account|mirror pod)`), changed: mountsToken},
}

// isNew reports whether one manager alone has written an object of a kind. So what it has and its
// manifest lacks is the server's doing.
func isNew(kind string, sent, stored object.Map) bool {
	return sent.String("kind") == kind && stored.String("kind") == kind && len(stored.List("metadata", "managedFields")) <= 1
}

func adds(kind string, path ...string) func(sent, stored object.Map) bool {
	return func(sent, stored object.Map) bool {
		return isNew(kind, sent, stored) && stored.Has(path...) && !sent.Has(path...)
	}
}

func charges(sent, stored object.Map) bool {
	return stored.String("kind") == "ResourceQuota" && sent.Has("kind") && sent.String("kind") != "ResourceQuota"
}

func prioritizes(sent, stored object.Map) bool {
	return adds("Pod", "spec", "priority")(sent, stored) && stored.Int("spec", "priority") != 0
}

func mountsToken(sent, stored object.Map) bool {
	return isNew("Pod", sent, stored) && len(stored.List("spec", "volumes")) > len(sent.List("spec", "volumes"))
}

// encounters counts the steps that one governor refused, and those that it changed.
type encounters struct{ refused, changed int }

func (h *hunt) countEncounters(step fixtures.Step, theirs fixtures.Outcome) {
	var sent object.Map
	if step.Manifest != "" {
		sent = object.AsMap(contentOf(step))
	}
	for _, g := range governors {
		met := h.met[g.name]
		if g.refusal != nil && g.refusal.MatchString(theirs.Message) {
			met.refused++
		}
		for _, stored := range slices.Concat(theirs.Written, theirs.Returned) {
			if g.changed != nil && g.changed(sent, stored.Object) {
				met.changed++
				break
			}
		}
		h.met[g.name] = met
	}
}
