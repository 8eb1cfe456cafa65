package rules

import (
	"strconv"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// templateGeneration is the annotation that counts the changes to a DaemonSet's template.
const templateGeneration = "deprecated.daemonset.template.generation"

// sinceStatefulSetMaxUnavailable leaves out 1.35.0 to 1.35.3, which had it on before it was withdrawn.
const sinceStatefulSetMaxUnavailable = 37

func apps() group {
	dropGated := dropGatedFromPod("spec", "template", "spec")
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: "apps", Kind: "Deployment"}: {
				Prepare: dropGated,
				// The controller copies annotations to the ReplicaSet, so it must see them change.
				Generation:     changed([]string{"spec"}, []string{"metadata", "annotations"}),
				Validate:       validateDeployment,
				ValidateStatus: replicaCounts("updatedReplicas"),
			},
			{Group: "apps", Kind: "StatefulSet"}: {
				Name:           apivalidation.NameIsDNSLabel,
				Prepare:        dropGated,
				Generation:     specChanged,
				Validate:       validateStatefulSet,
				ValidateStatus: replicaCounts("currentReplicas", "updatedReplicas"),
			},
			{Group: "apps", Kind: "ReplicaSet"}: {
				Prepare:        dropGated,
				Generation:     specChanged,
				Validate:       validateReplicaSet,
				ValidateStatus: replicaCounts("fullyLabeledReplicas"),
			},
			{Group: "apps", Kind: "DaemonSet"}: {
				Decoded:        decodeDaemonSet,
				Prepare:        prepareDaemonSet,
				Generation:     specChanged,
				Validate:       validateDaemonSet,
				ValidateStatus: validateDaemonSetStatus,
			},
			{Group: "apps", Kind: "ControllerRevision"}: {Validate: validateControllerRevision},
		},
		staticDefaults: map[string]fields{
			"apps.v1.DeploymentSpec":          {"replicas": int64(1), "revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600)},
			"apps.v1.DeploymentStrategy":      {"type": "RollingUpdate"},
			"apps.v1.ReplicaSetSpec":          {"replicas": int64(1)},
			"apps.v1.DaemonSetSpec":           {"revisionHistoryLimit": int64(10)},
			"apps.v1.DaemonSetUpdateStrategy": {"type": "RollingUpdate"},
			"apps.v1.StatefulSetSpec": {
				"replicas": int64(1), "revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady",
				"persistentVolumeClaimRetentionPolicy": map[string]any{},
			},
			"apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
		},
		derivedDefaults: map[string]func(object.Map){
			"apps.v1.DeploymentStrategy":        defaultRollingUpdate(fields{"maxUnavailable": "25%", "maxSurge": "25%"}),
			"apps.v1.DaemonSetUpdateStrategy":   defaultRollingUpdate(fields{"maxUnavailable": int64(1), "maxSurge": int64(0)}),
			"apps.v1.StatefulSetUpdateStrategy": defaultStatefulSetStrategy,
			"apps.v1.StatefulSetSpec":           defaultClaimTemplates,
		},
		laterDefaults: map[string]laterDefault{
			"apps.v1.RollingUpdateStatefulSetStrategy": {sinceStatefulSetMaxUnavailable, func(rolling object.Map) {
				fillMissing(rolling, fields{"maxUnavailable": int64(1)})
			}},
		},
		gateOpensIn: map[string]map[string]int{
			"apps.v1.RollingUpdateStatefulSetStrategy": {"maxUnavailable": sinceStatefulSetMaxUnavailable},
			"apps.v1.DeploymentStatus":                 {"terminatingReplicas": 35},
			"apps.v1.ReplicaSetStatus":                 {"terminatingReplicas": 35},
		},
	}
}

func defaultRollingUpdate(limits fields) func(object.Map) {
	return func(strategy object.Map) {
		if strategy.String("type") == "RollingUpdate" {
			fillMissing(strategy.Ensure("rollingUpdate"), limits)
		}
	}
}

// decodeDaemonSet shows both limits of a rollingUpdate that OnDelete left without defaults.
func decodeDaemonSet(obj object.Map) {
	setTemplateGeneration(obj, templateGenerationOf(obj))
	if rolling := obj.Map("spec", "updateStrategy", "rollingUpdate"); rolling != nil {
		fillMissing(rolling, fields{"maxUnavailable": int64(0), "maxSurge": int64(0)})
	}
}

// defaultStatefulSetStrategy adds rollingUpdate only where it also chooses the type.
func defaultStatefulSetStrategy(strategy object.Map) {
	if strategy.String("type") == "" {
		strategy["type"] = "RollingUpdate"
		strategy.Ensure("rollingUpdate")
	}
	if rolling := strategy.Map("rollingUpdate"); rolling != nil && strategy.String("type") == "RollingUpdate" {
		fillMissing(rolling, fields{"partition": int64(0)})
	}
}

func defaultClaimTemplates(spec object.Map) {
	for _, claim := range spec.Maps("volumeClaimTemplates") {
		claim["apiVersion"], claim["kind"] = "v1", "PersistentVolumeClaim"
		if claim.String("status", "phase") == "" {
			claim.Ensure("status")["phase"] = "Pending"
		}
	}
}

func templateGenerationOf(obj object.Map) int64 {
	generation, _ := strconv.ParseInt(obj.String("metadata", "annotations", templateGeneration), 10, 64)
	return generation
}

// setTemplateGeneration leaves an annotation that is no number, for validation to refuse.
func setTemplateGeneration(obj object.Map, generation int64) {
	if !hasFaultyTemplateGeneration(obj) {
		obj.Ensure("metadata", "annotations")[templateGeneration] = strconv.FormatInt(generation, 10)
	}
}

func hasFaultyTemplateGeneration(obj object.Map) bool {
	text, found := obj.Get("metadata", "annotations", templateGeneration).(string)
	if !found {
		return false
	}
	_, err := strconv.ParseInt(text, 10, 64)
	return err != nil
}

func prepareDaemonSet(w *Write) {
	dropGatedFromPod("spec", "template", "spec")(w)
	switch {
	case w.Old == nil:
		setTemplateGeneration(w.Object, max(1, templateGenerationOf(w.Object)))
	case changed([]string{"spec", "template"})(w):
		setTemplateGeneration(w.Object, templateGenerationOf(w.Old)+1)
	default:
		setTemplateGeneration(w.Object, templateGenerationOf(w.Old))
	}
}
