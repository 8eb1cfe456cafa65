package rules

import (
	"encoding/json"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// autoscaling/v1 knows only CPU utilization. It carries the rest of v2 as JSON in these annotations.
const (
	metricsAnnotation        = "autoscaling.alpha.kubernetes.io/metrics"
	behaviorAnnotation       = "autoscaling.alpha.kubernetes.io/behavior"
	currentMetricsAnnotation = "autoscaling.alpha.kubernetes.io/current-metrics"
	conditionsAnnotation     = "autoscaling.alpha.kubernetes.io/conditions"

	defaultCPUTarget = int64(80)
)

// cpuMetric is the v2 metric that a v1 percentage stands for. side is "target" or "current".
func cpuMetric(side string, percent int64) any {
	value := map[string]any{"averageUtilization": percent}
	if side == "target" {
		value["type"] = "Utilization"
	}
	return map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", side: value}}
}

// cpuPercent is the inverse of cpuMetric, and nil for any other metric.
func cpuPercent(metric object.Map, side string) any {
	if metric.String("type") != "Resource" || metric.String("resource", "name") != "cpu" {
		return nil
	}
	return metric.Get("resource", side, "averageUtilization")
}

// normalizeAutoscaler takes the trip to the server's own form, which is v2's, and back.
func normalizeAutoscaler(obj object.Map) {
	if obj.String("apiVersion") == "autoscaling/v1" {
		convertAutoscaler(obj, "v2")
		convertAutoscaler(obj, "v1")
	} else {
		dropCarriedAnnotations(obj)
	}
}

func convertAutoscaler(obj object.Map, version string) {
	switch apiVersion := "autoscaling/" + version; {
	case obj.String("apiVersion") == apiVersion:
	case version == "v1":
		autoscalerToV1(obj)
		obj["apiVersion"] = apiVersion
	default:
		autoscalerToV2(obj)
		obj["apiVersion"] = apiVersion
	}
}

func dropCarriedAnnotations(obj object.Map) {
	annotations := obj.Map("metadata", "annotations")
	for _, key := range []string{metricsAnnotation, behaviorAnnotation, currentMetricsAnnotation, conditionsAnnotation} {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		obj.Remove("metadata", "annotations")
	}
}

func autoscalerToV1(obj object.Map) {
	dropCarriedAnnotations(obj)
	spec, status := obj.Ensure("spec"), obj.Ensure("status")
	var others []any
	for _, metric := range spec.Maps("metrics") {
		if percent := cpuPercent(metric, "target"); percent != nil {
			fillMissing(spec, fields{"targetCPUUtilizationPercentage": percent})
		} else {
			others = append(others, reshapeMetric(metric, "target", toV1))
		}
	}
	var current []any
	for _, metric := range status.Maps("currentMetrics") {
		if percent := cpuPercent(metric, "current"); percent != nil {
			status["currentCPUUtilizationPercentage"] = percent
		}
		current = append(current, reshapeMetric(metric, "current", toV1))
	}
	carry[[]v1Metric](obj, metricsAnnotation, others)
	carry[[]v1Metric](obj, currentMetricsAnnotation, current)
	carry[[]v1Condition](obj, conditionsAnnotation, status["conditions"])
	carry[v1Behavior](obj, behaviorAnnotation, spec["behavior"])
	delete(spec, "metrics")
	delete(spec, "behavior")
	delete(status, "currentMetrics")
	delete(status, "conditions")
	fillMissing(status, fields{"currentReplicas": int64(0)})
}

func autoscalerToV2(obj object.Map) {
	spec, status := obj.Ensure("spec"), obj.Ensure("status")
	metrics := carriedMetrics(obj, metricsAnnotation, "target")
	if percent, set := spec["targetCPUUtilizationPercentage"].(int64); set {
		metrics = append(metrics, cpuMetric("target", percent))
	} else if len(metrics) == 0 {
		metrics = append(metrics, cpuMetric("target", defaultCPUTarget))
	}
	spec["metrics"] = metrics
	status["currentMetrics"] = nil
	if current := carriedMetrics(obj, currentMetricsAnnotation, "current"); len(current) > 0 {
		status["currentMetrics"] = current
	} else if percent, set := status["currentCPUUtilizationPercentage"].(int64); set {
		status["currentMetrics"] = []any{cpuMetric("current", percent)}
	}
	if conditions := carried[[]v1Condition](obj, conditionsAnnotation); !object.IsEmpty(conditions) {
		status["conditions"] = conditions
	}
	if behavior := asV2Behavior(carried[v1Behavior](obj, behaviorAnnotation)); !object.IsEmpty(behavior) {
		spec["behavior"] = behavior
	}
	delete(spec, "targetCPUUtilizationPercentage")
	delete(status, "currentCPUUtilizationPercentage")
	if status.Int("currentReplicas") == 0 {
		delete(status, "currentReplicas")
	}
	dropCarriedAnnotations(obj)
}

func carriedMetrics(obj object.Map, annotation, side string) []any {
	metrics, _ := carried[[]v1Metric](obj, annotation).([]any)
	for i, metric := range metrics {
		metrics[i] = reshapeMetric(object.AsMap(metric), side, toV2)
	}
	return slices.Clip(metrics)
}

// carry writes content to an annotation, in the order and spelling that the Go type T gives it.
func carry[T any](obj object.Map, annotation string, content any) {
	if object.IsEmpty(content) && object.AsMap(content) == nil { // an emptied behavior is still carried
		return
	}
	if plain, err := json.Marshal(content); err == nil {
		if text, ok := respell[T](plain); ok {
			obj.Ensure("metadata", "annotations")[annotation] = string(text)
		}
	}
}

// carried reads an annotation back. Like the server, it ignores one that is no JSON of a T.
func carried[T any](obj object.Map, annotation string) any {
	text, ok := respell[T]([]byte(obj.String("metadata", "annotations", annotation)))
	if !ok {
		return nil
	}
	content, _ := object.ParseJSON(text)
	return content
}

func respell[T any](text []byte) ([]byte, bool) {
	var value T
	if json.Unmarshal(text, &value) != nil {
		return nil, false
	}
	text, err := json.Marshal(value)
	return text, err == nil
}
