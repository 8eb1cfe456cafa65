package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// sinceSuspendedJobResize is the first minor release in which a suspended Job's resources can change.
const sinceSuspendedJobResize = 36

func isIndexed(spec object.Map) bool { return spec.String("completionMode") == "Indexed" }

func validateJob(w *Write, obj node) {
	spec := obj.at("spec")
	validateJobSpec(w, spec)
	selector, labels := spec.at("selector"), spec.at("template", "metadata", "labels")
	if !selector.present() {
		selector.required("the server generates it on create, so a replacement has to carry it; an apply keeps it")
	}
	wellFormed := selector.passes(node.labelSelector)
	if wellFormed && !selects(selector.fields(), labels.fields()) {
		labels.invalid(selectorMismatch)
	}
	if selector.present() && !spec.flag("manualSelector") && (w.Old == nil || w.Kind.Minor < 37) {
		validateGeneratedSelector(w, selector, labels, wellFormed)
	}
	if last := spec.fields().Int("completions") - 1; isIndexed(spec.fields()) && last >= 0 {
		name := obj.at("metadata", "name")
		if hostname := fmt.Sprintf("%s-%d", name.text(), last); len(validation.IsDNS1123Label(hostname)) > 0 {
			name.invalid("an Indexed Job's name, with a dash and the index, has to make a host name of 63 characters at most and no dots")
		}
	}
	if w.Old != nil {
		validateJobUpdate(w, spec)
	}
}

func validateGeneratedSelector(w *Write, selector, labels node, wellFormed bool) {
	const fix = "the server generates this for each Job; remove it from the manifest, or set manualSelector: true"
	generated := generatedJobLabels(w.Object)
	old := w.Old.Map("spec", "template", "metadata", "labels")
	if w.Old != nil && (!old.Has(jobLabelPrefix+jobUIDLabel) || !old.Has(jobLabelPrefix+jobNameLabel)) {
		maps.DeleteFunc(generated, func(key string, _ any) bool { return strings.HasPrefix(key, jobLabelPrefix) })
	}
	for _, key := range slices.Sorted(maps.Keys(generated)) {
		if label := labels.key(key); !label.present() {
			label.required("the server generated this label, and it has to stay")
		} else if label.value != generated[key] {
			label.invalid(fix)
		}
	}
	if wellFormed && !selects(selector.fields(), generated) {
		selector.invalid(fix)
	}
}

// validateJobSpec checks what a Job and a CronJob's template share.
func validateJobSpec(w *Write, spec node) {
	spec.noneNegative("parallelism", "completions", "activeDeadlineSeconds", "backoffLimit",
		"ttlSecondsAfterFinished", "backoffLimitPerIndex", "maxFailedIndexes")
	spec.ifSet("managedBy", func(manager node) {
		manager.add(validation.IsDomainPrefixedPath(manager.path, manager.text())...)
		if len(manager.text()) > 63 {
			manager.add(field.TooLong(manager.path, "", 63))
		}
	})
	validateCompletionMode(spec)
	spec.ifSet("successPolicy", func(policy node) { validateSuccessPolicy(policy, spec.fields()) })
	validatePodTemplate(w, spec.at("template"))

	restart := spec.at("template", "spec", "restartPolicy")
	if restart.text() == "Always" {
		restart.required("a Job needs OnFailure or Never; the default is Always")
	} else {
		restart.among("OnFailure", "Never")
	}
	if !spec.has("podFailurePolicy") {
		spec.at("podReplacementPolicy").among("TerminatingOrFailed", "Failed")
		return
	}
	spec.at("podReplacementPolicy").among("Failed")
	if restart.text() == "OnFailure" {
		restart.invalid("a podFailurePolicy needs Never")
	}
	validateFailurePolicy(spec.at("podFailurePolicy", "rules"), spec.fields())
}

func validateCompletionMode(spec node) {
	const most, mostOfLarge = 100_000, 10_000
	mode, completions, failures := spec.at("completionMode"), spec.at("completions"), spec.at("maxFailedIndexes")
	mode.among("NonIndexed", "Indexed")
	if failures.present() && !spec.has("backoffLimitPerIndex") {
		spec.at("backoffLimitPerIndex").required("maxFailedIndexes needs it")
	}
	if !mode.present() || mode.text() == "NonIndexed" {
		spec.ifSet("backoffLimitPerIndex", onlyIndexed)
		spec.ifSet("maxFailedIndexes", onlyIndexed)
	}
	if !isIndexed(spec.fields()) {
		return
	}
	if !completions.present() {
		completions.required("an Indexed Job needs it")
	} else if failures.present() && failures.number() > completions.number() {
		failures.invalid("cannot be above completions")
	}
	limit := int64(most)
	if completions.number() > most && spec.has("backoffLimitPerIndex") {
		if limit = mostOfLarge; !failures.present() {
			failures.required("a Job this large needs it beside backoffLimitPerIndex")
		}
	}
	for _, count := range []node{spec.at("parallelism"), failures} {
		if count.number() > limit {
			count.invalid("cannot be above %d in this Job", limit)
		}
	}
}

func onlyIndexed(setting node) { setting.invalid("needs completionMode: Indexed") }

func validateFailurePolicy(rules node, spec object.Map) {
	rules.atMostItems(20)
	pod := spec.Map("template", "spec")
	containers := namesOf(slices.Concat(pod.Maps("containers"), pod.Maps("initContainers")))
	for _, rule := range rules.items() {
		action := rule.at("action")
		if action.needOneOf("FailJob", "FailIndex", "Ignore", "Count"); action.text() == "FailIndex" && !spec.Has("backoffLimitPerIndex") {
			action.invalid("needs backoffLimitPerIndex")
		}
		if rule.has("onExitCodes") == (rule.at("onPodConditions").size() > 0) {
			rule.invalid("needs exactly one of onExitCodes and onPodConditions")
		}
		rule.ifSet("onExitCodes", func(codes node) { validateExitCodes(codes, containers) })
		rule.at("onPodConditions").atMostItems(20)
		rule.each("onPodConditions", func(pattern node) {
			pattern.at("type").qualifiedName()
			pattern.at("status").needOneOf("True", "False", "Unknown")
		})
	}
}

func validateExitCodes(codes node, containers sets.Set[string]) {
	codes.at("operator").needOneOf("In", "NotIn")
	if name := codes.at("containerName"); name.present() && !containers.Has(name.text()) {
		name.invalid("the template has no container of this name")
	}
	values := codes.at("values")
	values.atMostItems(255)
	var numbers []int64
	seen := sets.New[int64]()
	for _, value := range values.items() {
		if value.number() == 0 && codes.str("operator") == "In" {
			value.invalid("0 is no failure")
		}
		if seenBefore(seen, value.number()) {
			value.duplicate()
		}
		numbers = append(numbers, value.number())
	}
	if len(numbers) == 0 || !slices.IsSorted(numbers) {
		values.invalid("needs at least one exit code, in rising order")
	}
}

func validateSuccessPolicy(policy node, spec object.Map) {
	if !isIndexed(spec) {
		onlyIndexed(policy)
		return
	}
	rules := policy.at("rules")
	rules.need()
	rules.atMostItems(20)
	for _, rule := range rules.items() {
		if rule.zero() {
			rule.required("needs succeededIndexes or succeededCount")
		}
		most := spec.Int("completions")
		rule.ifSet("succeededIndexes", func(indexes node) { most = min(most, indexes.indexList(most)) })
		rule.ifSet("succeededCount", func(count node) { count.between(0, most) })
	}
}

// indexList checks a list of a Job's indexes, such as "1,3-5", and returns how many it has.
func (n node) indexList(completions int64) (count int64) {
	if n.zero() {
		return 0
	}
	previous := int64(-1)
	for interval := range strings.SplitSeq(n.text(), ",") {
		from, to, isRange := strings.Cut(interval, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(to, 10, 32)
		if firstErr != nil || lastErr != nil || first <= previous || isRange && last <= first || last >= completions {
			n.invalid(`has to list indexes below completions in rising order, such as "1,3-5"`)
			return 0
		}
		count, previous = count+last-first+1, last
	}
	return count
}

func validateJobUpdate(w *Write, spec node) {
	old := w.Old.Map("spec")
	for _, name := range []string{"selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"} {
		spec.at(name).immutable(old[name])
	}
	if completions := spec.at("completions"); !isIndexed(spec.fields()) {
		completions.immutable(old["completions"])
	} else if completions.present() && !completions.equals(old["completions"]) && !completions.equals(spec.fields()["parallelism"]) {
		completions.invalid("can only change together with parallelism, to the same number")
	}
	template := spec.at("template")
	if !canEditTemplate(w) {
		template.immutable(old["template"])
		return
	}
	// allowed becomes the stored template with every change that a suspended Job permits.
	allowed, next := object.Map(object.CopyMap(old.Map("template"))), template.fields()
	for _, path := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "tolerations"}, {"spec", "schedulingGates"}} {
		allowed.Take(next, path...)
	}
	takePlacement(allowed.Ensure("spec"), next.Map("spec"))
	if w.Kind.Minor < sinceSuspendedJobResize {
		template.immutable(map[string]any(allowed))
		return
	}
	takeResources(allowed.Map("spec"), next.Map("spec"))
	template.at("spec").immutable(allowed["spec"])
}

// canEditTemplate reports whether the stored Job is suspended with no pods to contradict.
func canEditTemplate(w *Write) bool {
	status := w.Old.Map("status")
	notRunning := !status.Has("startTime")
	if w.Kind.Minor >= sinceSuspendedJobResize {
		notRunning = (notRunning || isTrue(status, "Suspended")) && status.Int("active") == 0
	}
	return w.Old.Bool("spec", "suspend") && notRunning
}

func takeResources(spec, from object.Map) {
	for _, list := range []string{"containers", "initContainers"} {
		if containers, next := spec.Maps(list), from.Maps(list); len(containers) == len(next) {
			for i, container := range containers {
				container.Take(next[i], "resources")
			}
		}
	}
}
