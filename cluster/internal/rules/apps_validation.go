package rules

const selectorMismatch = "the selector does not match these labels; give the template every label that the selector asks for"

// validateSelector checks a controller's selector against its template, and reports whether the
// selector itself is well formed.
func validateSelector(spec node) bool {
	selector, labels := spec.at("selector"), spec.at("template", "metadata", "labels")
	if !selector.passes(node.labelSelector) {
		return false
	}
	if selectsEverything(selector.fields()) {
		selector.invalid("an empty selector would take every pod in the namespace")
	} else if !selects(selector.fields(), labels.fields()) {
		labels.invalid(selectorMismatch)
	}
	return true
}

// needSelector is validateSelector for the kinds that report a missing or faulty one as such.
func needSelector(spec node) bool {
	if !spec.has("selector") {
		spec.at("selector").required("")
	}
	if !validateSelector(spec) {
		spec.at("selector").invalid("is not a valid label selector")
		return false
	}
	return true
}

// validateLongRunning checks the template of a controller that keeps its pods running.
func validateLongRunning(template node) {
	spec := template.at("spec")
	spec.at("restartPolicy").among("Always")
	spec.forbidAll("these pods are meant to keep running; use a Job for a deadline", "activeDeadlineSeconds")
}

func validateReplicaSet(w *Write, obj node) {
	spec := obj.at("spec")
	spec.noneNegative("replicas", "minReadySeconds")
	if needSelector(spec) {
		validatePodTemplate(w, spec.at("template"))
		validateLongRunning(spec.at("template"))
	}
	if w.Old != nil {
		spec.at("selector").immutable(w.Old.Get("spec", "selector"))
	}
}

func validateDeployment(w *Write, obj node) {
	validateReplicaSet(w, obj)
	spec := obj.at("spec")
	spec.noneNegative("revisionHistoryLimit", "progressDeadlineSeconds")
	if deadline := spec.at("progressDeadlineSeconds"); deadline.number() <= spec.fields().Int("minReadySeconds") {
		deadline.invalid("has to be above minReadySeconds")
	}
	strategy := spec.at("strategy")
	switch rolling := strategy.at("rollingUpdate"); strategy.str("type") {
	case "Recreate":
		if rolling.present() {
			rolling.forbidden(leftoverRollingUpdate("Recreate"))
		}
	case "RollingUpdate":
		unavailable := rolling.at("maxUnavailable")
		if share, surge := unavailable.shareOfPods(), rolling.at("maxSurge").countOrPercent(); share == 0 && surge == 0 {
			unavailable.invalid(bothZero)
		}
	default:
		strategy.holding(strategy.str("type")).among("RollingUpdate", "Recreate")
	}
}

const bothZero = "maxUnavailable and maxSurge cannot both be 0, or no pod could ever be replaced"

func leftoverRollingUpdate(strategy string) string {
	return "cannot be set with the type " + strategy + "; if the manifest does not have it, it is the default of the " +
		"earlier strategy, so remove it with a patch or set rollingUpdate: null in a client-side apply"
}

func validateDaemonSet(w *Write, obj node) {
	if hasFaultyTemplateGeneration(w.Object) {
		obj.at("metadata", "annotations").key(templateGeneration).invalid("is the server's own counter; remove it from the manifest")
	}
	spec := obj.at("spec")
	spec.noneNegative("minReadySeconds", "revisionHistoryLimit")
	validateSelector(spec)
	validatePodTemplate(w, spec.at("template"))
	validateLongRunning(spec.at("template"))
	if w.Old != nil {
		spec.at("selector").immutable(w.Old.Get("spec", "selector"))
	}
	strategy := spec.at("updateStrategy")
	strategy.holding(strategy.str("type")).among("RollingUpdate", "OnDelete")
	if strategy.str("type") != "RollingUpdate" {
		return
	}
	unavailable, surge := strategy.at("rollingUpdate", "maxUnavailable"), strategy.at("rollingUpdate", "maxSurge")
	switch stops, surges := unavailable.shareOfPods() != 0, surge.shareOfPods() != 0; {
	case stops && surges:
		surge.invalid("needs maxUnavailable: 0, which is 1 by default")
	case !stops && !surges:
		unavailable.required(bothZero)
	}
}

func validateReplicationController(w *Write, obj node) {
	spec := obj.at("spec")
	spec.noneNegative("replicas", "minReadySeconds")
	spec.at("selector").need()
	template := spec.at("template")
	if !template.present() {
		template.required("")
		return
	}
	if labels := template.at("metadata", "labels"); !hasAll(labels.fields(), spec.fields().Map("selector")) {
		labels.invalid(selectorMismatch)
	}
	validatePodTemplate(w, template)
	validateLongRunning(template)
}

func validateControllerRevision(w *Write, obj node) {
	obj.noneNegative("revision")
	data := obj.at("data")
	if w.Old != nil {
		data.immutable(w.Old.Get("data"))
	} else if data.fields() == nil {
		data.required("has to be an object")
	}
}

// replicaCounts returns the check of a status that counts pods; names are the kind's own counts.
func replicaCounts(names ...string) func(*Write, node) {
	counts := append([]string{"readyReplicas", "availableReplicas"}, names...)
	return func(w *Write, obj node) {
		status := obj.at("status")
		status.noneNegative("replicas", "unavailableReplicas", "terminatingReplicas")
		status.noneNegative(counts...)
		for _, name := range counts {
			if count := status.at(name); count.number() > status.fields().Int("replicas") {
				count.invalid("cannot be above status.replicas")
			}
		}
		if available := status.at("availableReplicas"); available.number() > status.fields().Int("readyReplicas") {
			available.invalid("cannot be above status.readyReplicas")
		}
		validateRolloutStatus(w, status)
	}
}

func validateDaemonSetStatus(w *Write, obj node) {
	status := obj.at("status")
	status.noneNegative("currentNumberScheduled", "numberMisscheduled", "desiredNumberScheduled", "numberReady",
		"updatedNumberScheduled", "numberAvailable", "numberUnavailable")
	validateRolloutStatus(w, status)
}

func validateRolloutStatus(w *Write, status node) {
	status.noneNegative("observedGeneration", "collisionCount")
	count := status.at("collisionCount")
	if w.Old.Has("status", "collisionCount") && (!count.present() || count.number() < w.Old.Int("status", "collisionCount")) {
		count.invalid("can only go up")
	}
}
