package rules

import (
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The first minor releases in which an autoscaler has a generation, and may scale to zero.
const (
	sinceAutoscalerGeneration = 37
	sinceScaleToZero          = 37
)

func autoscaling() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: {
				Decoded:        normalizeAutoscaler,
				Prepare:        prepareAutoscaler,
				Validate:       validateAutoscaler,
				ValidateStatus: func(_ *Write, obj node) { obj.at("status").noneNegative("currentReplicas", "desiredReplicas") },
				Convert:        convertAutoscaler,
				StorageVersion: "v2",
			},
		},
		staticDefaults: map[string]fields{
			"autoscaling.v1.HorizontalPodAutoscalerSpec": {"minReplicas": int64(1)},
			"autoscaling.v2.HorizontalPodAutoscalerSpec": {"minReplicas": int64(1), "metrics": []any{cpuMetric("target", defaultCPUTarget)}},
		},
		derivedDefaults: map[string]func(object.Map){"autoscaling.v2.HorizontalPodAutoscalerBehavior": defaultScalingBehavior},
		gateOpensIn:     map[string]map[string]int{"autoscaling.v2.HPAScalingRules": {"tolerance": 35}},
	}
}

func defaultScalingBehavior(behavior object.Map) {
	policy := func(unit string, value int64) any {
		return map[string]any{"type": unit, "value": value, "periodSeconds": int64(15)}
	}
	fillMissing(behavior.Ensure("scaleUp"), fields{
		"selectPolicy": "Max", "stabilizationWindowSeconds": int64(0), "policies": []any{policy("Pods", 4), policy("Percent", 100)},
	})
	fillMissing(behavior.Ensure("scaleDown"), fields{"selectPolicy": "Max", "policies": []any{policy("Percent", 100)}})
}

func prepareAutoscaler(w *Write) {
	// A bare v1 percentage gains an average of 0 on its way back to v1, which the server does not store.
	percent, bare := w.Undecoded.Get("status", "currentCPUUtilizationPercentage").(int64)
	if bare && w.Subresource != "" && w.Undecoded.String("apiVersion") == "autoscaling/v1" &&
		len(carriedMetrics(w.Undecoded, currentMetricsAnnotation, "current")) == 0 {
		w.Object.Ensure("status")["currentMetrics"] = []any{cpuMetric("current", percent)}
	}
	if w.Kind.Minor >= sinceAutoscalerGeneration && (w.Old == nil || specChanged(w)) {
		RaiseGeneration(w)
	}
}

// validateAutoscaler takes the object at v2, whose paths the server reports for either version.
func validateAutoscaler(w *Write, obj node) {
	spec := obj.at("spec")
	least, most := spec.at("minReplicas"), spec.at("maxReplicas")
	if w.Kind.Minor >= sinceScaleToZero || w.Old.Get("spec", "minReplicas") == int64(0) {
		least.notNegative()
	} else {
		least.positive()
	}
	if most.positive(); most.number() < least.number() {
		most.invalid("cannot be below minReplicas")
	}
	validateScaleTarget(w, spec.at("scaleTargetRef"))

	measuredWithoutPods := false
	spec.each("metrics", func(metric node) {
		validateMetric(w, metric)
		measuredWithoutPods = measuredWithoutPods || metric.str("type") == "Object" || metric.str("type") == "External"
	})
	if least.number() == 0 && !measuredWithoutPods {
		spec.at("metrics").forbidden("scaling to zero needs an Object or External metric")
	}
	for _, direction := range []string{"scaleUp", "scaleDown"} {
		spec.at("behavior").ifSet(direction, validateScalingRules)
		if sent, isList := w.Undecoded.Get("spec", "behavior", direction, "policies").([]any); isList && len(sent) == 0 {
			spec.at("behavior", direction, "policies").required("an empty list gets no default; leave it out")
		}
	}
}

// sinceAutoscalerAPIVersions is the first minor release that checks the apiVersion in a reference.
const sinceAutoscalerAPIVersions = 34

func validateScaleTarget(w *Write, target node) {
	validateObjectReference(target)
	version, old := target.at("apiVersion"), w.Old.Map("spec", "scaleTargetRef")
	kept := old != nil && old.String("apiVersion") == version.text() && old.String("kind") == target.str("kind")
	if kept || w.Kind.Minor < sinceAutoscalerAPIVersions {
		return
	}
	if parsed, err := runtimeschema.ParseGroupVersion(version.text()); err != nil || parsed.Group == "" && target.str("kind") != "ReplicationController" {
		version.invalid("has to give the target's group and version, such as apps/v1")
	}
}

func validateObjectReference(reference node) {
	reference.at("kind").needValid(node.pathSegment)
	reference.at("name").needValid(node.pathSegment)
}

// metricSources is in the server's order: it checks only the first that a metric has.
var metricSources = [...]string{"object", "external", "pods", "resource", "containerResource"}

func validateMetric(w *Write, metric node) {
	kind := metric.at("type")
	kind.need()
	kind.oneOf("Resource", "ContainerResource", "Pods", "Object", "External")
	var present []string
	expected := ""
	for _, name := range metricSources {
		if metric.has(name) {
			present = append(present, name)
		}
		if kind.text() == strings.ToUpper(name[:1])+name[1:] {
			expected = name
		}
	}
	if expected != "" && !metric.has(expected) {
		metric.at(expected).required("the type " + kind.text() + " needs it")
	}
	for i, name := range present {
		if i == 0 {
			validateMetricSource(w, name, metric.at(name))
		}
		if len(present) > 1 && name != expected {
			metric.at(name).forbidden("a metric can only have the source that its type names")
		}
	}
}

func validateMetricSource(w *Write, name string, source node) {
	target := source.at("target")
	validateMetricTarget(target)
	switch name {
	case "resource", "containerResource":
		if name == "containerResource" {
			source.at("name").needValid(containerResourceName)
			source.at("container").needValid(node.dnsLabel)
		} else {
			source.needAll("name")
		}
		needEither(target, "averageUtilization", "averageValue", "averageValue")
		return
	case "object":
		described := source.at("describedObject")
		validateObjectReference(described)
		if version := described.at("apiVersion"); w.Kind.Minor >= sinceAutoscalerAPIVersions && strings.Count(version.text(), "/") > 1 {
			version.grandfathered("metric apiVersion", func() { version.invalid("has to be a group and version, such as apps/v1") })
		}
		needEither(target, "averageValue", "value", "")
	case "external":
		needEither(target, "averageValue", "value", "value")
	case "pods":
		needEither(target, "averageValue", "averageValue", "")
	}
	source.at("metric", "name").needValid(node.pathSegment)
}

// needEither reports a target with neither of two values at the first and, if surplus is given,
// one with both at surplus.
func needEither(target node, first, second, surplus string) {
	switch {
	case !target.has(first) && !target.has(second):
		target.at(first).required("the target needs a value to aim at")
	case target.has(first) && target.has(second) && surplus != "":
		target.at(surplus).forbidden("a target can have only one of " + first + " and " + second)
	}
}

func validateMetricTarget(target node) {
	kind := target.at("type")
	kind.need()
	if text := kind.text(); text != "Utilization" && text != "Value" && text != "AverageValue" {
		kind.invalid("has to be Utilization, Value or AverageValue")
	}
	for _, name := range []string{"value", "averageValue"} {
		if value := target.at(name); value.present() && value.quantity().Sign() <= 0 {
			value.invalid("has to be above 0")
		}
	}
	target.ifSet("averageUtilization", node.positive)
}

func validateScalingRules(rules node) {
	rules.at("stabilizationWindowSeconds").between(0, 3600)
	rules.at("selectPolicy").among("Max", "Min", "Disabled")
	rules.at("policies").need()
	rules.each("policies", func(policy node) {
		policy.at("type").oneOf("Pods", "Percent")
		policy.at("value").positive()
		policy.at("periodSeconds").between(1, 1800)
	})
	rules.at("tolerance").notNegativeQuantity()
}
