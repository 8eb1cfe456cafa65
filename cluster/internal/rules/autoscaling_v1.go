package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/object"
)

// v1Metric is a metric or its status in a v1 annotation. The annotation is compared as text, so
// the order of the fields in these types matters.
type v1Metric struct {
	Type              string          `json:"type"`
	Object            *v1MetricSource `json:"object,omitempty"`
	Pods              *v1MetricSource `json:"pods,omitempty"`
	Resource          *v1MetricSource `json:"resource,omitempty"`
	ContainerResource *v1MetricSource `json:"containerResource,omitempty"`
	External          *v1MetricSource `json:"external,omitempty"`
}

// v1MetricSource has the fields of every sort of source; [metricFields] says which belong to which.
type v1MetricSource struct {
	Name   *string `json:"name,omitempty"`
	Target *struct {
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		APIVersion string `json:"apiVersion,omitempty"`
	} `json:"target,omitempty"`
	MetricName                *string               `json:"metricName,omitempty"`
	MetricSelector            *metav1.LabelSelector `json:"metricSelector,omitempty"`
	TargetValue               *resource.Quantity    `json:"targetValue,omitempty"`
	CurrentValue              *resource.Quantity    `json:"currentValue,omitempty"`
	TargetAverageUtilization  *int32                `json:"targetAverageUtilization,omitempty"`
	CurrentAverageUtilization *int32                `json:"currentAverageUtilization,omitempty"`
	TargetAverageValue        *resource.Quantity    `json:"targetAverageValue,omitempty"`
	CurrentAverageValue       *resource.Quantity    `json:"currentAverageValue,omitempty"`
	Selector                  *metav1.LabelSelector `json:"selector,omitempty"`
	AverageValue              *resource.Quantity    `json:"averageValue,omitempty"`
	Container                 *string               `json:"container,omitempty"`
}

type v1Condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	Reason             string      `json:"reason,omitempty"`
	Message            string      `json:"message,omitempty"`
	ObservedGeneration *int64      `json:"observedGeneration,omitempty"`
}

// v1Behavior has no tags: the server writes it with Go's names and with nulls.
type v1Behavior struct {
	ScaleUp, ScaleDown *struct {
		StabilizationWindowSeconds *int32
		SelectPolicy               *string
		Policies                   []struct {
			Type                 string
			Value, PeriodSeconds int32
		}
		Tolerance *resource.Quantity
	}
}

// asV2Behavior gives the content of a v1Behavior its JSON names, and drops its nulls.
func asV2Behavior(content any) any {
	switch content := content.(type) {
	case map[string]any:
		renamed := map[string]any{}
		for name, value := range content {
			if value != nil {
				renamed[strings.ToLower(name[:1])+name[1:]] = asV2Behavior(value)
			}
		}
		return renamed
	case []any:
		for i, item := range content {
			content[i] = asV2Behavior(item)
		}
	}
	return content
}

// metricField is one value of a metric's source, and where each version has it.
type metricField struct {
	v1 string
	v2 []string
	// zero is what v1 holds in place of a missing value, or nil if it can be left out there too.
	zero any
}

// metricFields lists the values of a sort of source. side is "target" or "current".
func metricFields(source, side string) []metricField {
	var zeroInStatus any
	if side == "current" {
		zeroInStatus = "0"
	}
	name, selector := metricField{"metricName", []string{"metric", "name"}, ""}, []string{"metric", "selector"}
	value, average := []string{side, "value"}, []string{side, "averageValue"}
	switch source {
	case "object":
		described := metricField{"target", []string{"describedObject"}, map[string]any{"kind": "", "name": ""}}
		return []metricField{name, described, {"selector", selector, nil}, {side + "Value", value, "0"}, {"averageValue", average, nil}}
	case "pods":
		return []metricField{name, {"selector", selector, nil}, {side + "AverageValue", average, "0"}}
	case "external":
		return []metricField{name, {"metricSelector", selector, nil}, {side + "Value", value, zeroInStatus}, {side + "AverageValue", average, nil}}
	}
	common := []metricField{
		{"name", []string{"name"}, ""},
		{side + "AverageUtilization", []string{side, "averageUtilization"}, nil},
		{side + "AverageValue", average, zeroInStatus},
	}
	if source == "containerResource" {
		return append(common, metricField{"container", []string{"container"}, ""})
	}
	return common
}

// reshapeMetric returns a metric with each of its sources converted.
func reshapeMetric(metric object.Map, side string, convert func(source object.Map, name, side string) object.Map) any {
	reshaped := map[string]any{"type": metric.String("type")}
	for _, name := range metricSources {
		if source := metric.Map(name); source != nil {
			reshaped[name] = map[string]any(convert(source, name, side))
		}
	}
	return reshaped
}

func toV1(source object.Map, name, side string) object.Map {
	converted := object.Map{}
	for _, field := range metricFields(name, side) {
		if converted[field.v1] = source.Get(field.v2...); converted[field.v1] == nil {
			converted[field.v1] = field.zero
		}
	}
	return converted
}

func toV2(source object.Map, name, side string) object.Map {
	converted := object.Map{}
	for _, field := range metricFields(name, side) {
		value, last := source[field.v1], len(field.v2)-1
		if value == nil {
			value = field.zero
		}
		if value != nil {
			converted.Ensure(field.v2[:last]...)[field.v2[last]] = value
		}
	}
	if values := converted.Ensure(side); side == "target" {
		values["type"] = targetType(name, values)
	}
	return converted
}

// targetType tells from its values what sort of target it is, since v1 does not say.
func targetType(source string, target object.Map) string {
	switch {
	case target.Has("averageUtilization"):
		return "Utilization"
	case source == "external" && target.Has("value"), source == "object" && !target.Has("averageValue"):
		return "Value"
	default:
		return "AverageValue"
	}
}
