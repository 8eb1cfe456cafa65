package rules

import (
	"maps"
	"math"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The labels by which a Job finds its pods. Each also has an older form, without the prefix.
const (
	jobLabelPrefix = "batch.kubernetes.io/"
	jobUIDLabel    = "controller-uid"
	jobNameLabel   = "job-name"
)

func batch() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: "batch", Kind: "Job"}: {
				OrphansByDefault: true,
				Prepare:          prepareJob,
				Generation:       specChanged,
				Validate:         validateJob,
				ValidateStatus:   validateJobStatus,
			},
			{Group: "batch", Kind: "CronJob"}: {
				Prepare:    dropGatedFromPod("spec", "jobTemplate", "spec", "template", "spec"),
				Generation: specChanged,
				Validate:   validateCronJob,
			},
		},
		staticDefaults: map[string]fields{
			"batch.v1.CronJobSpec": {
				"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1),
			},
		},
		derivedDefaults: map[string]func(object.Map){"batch.v1.Job": defaultJob},
		laterDefaults:   map[string]laterDefault{"batch.v1.PodFailurePolicyRule": {34, defaultFailureRule}},
		gateOpensIn:     map[string]map[string]int{"batch.v1.JobSpec": {"scheduling": stillOff}},
	}
}

// defaultJob belongs to the Job and not to its spec: a CronJob's template gets none of it.
func defaultJob(job object.Map) {
	spec := job.Ensure("spec")
	if !spec.Has("parallelism") {
		fillMissing(spec, fields{"parallelism": int64(1), "completions": int64(1)})
	}
	if spec.Has("backoffLimitPerIndex") {
		fillMissing(spec, fields{"backoffLimit": int64(math.MaxInt32)})
	}
	for _, rule := range spec.Maps("podFailurePolicy", "rules") {
		defaultFailureRule(rule)
	}
	if spec.Has("podFailurePolicy") {
		fillMissing(spec, fields{"podReplacementPolicy": "Failed"})
	}
	fillMissing(spec, fields{
		"backoffLimit": int64(6), "completionMode": "NonIndexed", "suspend": false,
		"manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed",
	})
	// The two share one map, as on the server, where the Job so gets the labels generated for its
	// template. A Job whose manifest spells out the same labels does not.
	if labels := spec.Map("template", "metadata", "labels"); len(labels) > 0 && len(job.Map("metadata", "labels")) == 0 {
		job.Ensure("metadata")["labels"] = map[string]any(labels)
	}
}

// defaultFailureRule has always run for a Job, and runs for a CronJob in later releases.
func defaultFailureRule(rule object.Map) {
	for _, pattern := range rule.Maps("onPodConditions") {
		if pattern.String("status") == "" {
			pattern["status"] = "True"
		}
	}
}

func prepareJob(w *Write) {
	dropGatedFromPod("spec", "template", "spec")(w)
	spec := w.Object.Ensure("spec")
	if w.Old == nil && !spec.Bool("manualSelector") {
		generated := generatedJobLabels(w.Object)
		fillMissing(spec.Ensure("template", "metadata", "labels"), fields(generated))
		fillMissing(spec.Ensure("selector", "matchLabels"), fields{jobLabelPrefix + jobUIDLabel: generated[jobUIDLabel]})
	}
	if labels := w.Object.Map("metadata", "labels"); labels != nil {
		w.Object.Map("metadata")["labels"] = map[string]any(maps.Clone(labels))
	}
}

func generatedJobLabels(job object.Map) object.Map {
	uid, name := job.String("metadata", "uid"), job.String("metadata", "name")
	return object.Map{jobUIDLabel: uid, jobLabelPrefix + jobUIDLabel: uid, jobNameLabel: name, jobLabelPrefix + jobNameLabel: name}
}
