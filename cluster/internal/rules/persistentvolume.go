package rules

import (
	"path"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// persistentVolumes holds PersistentVolume.
func persistentVolumes() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "PersistentVolume"}: {Prepare: stampPhase, Validate: validatePersistentVolume},
		},
		staticDefaults: map[string]fields{
			"core.v1.PersistentVolumeSpec":          {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
			"core.v1.PersistentVolumeStatus":        {"phase": "Pending"},
			"core.v1.ISCSIPersistentVolumeSource":   {"iscsiInterface": "default"},
			"core.v1.RBDPersistentVolumeSource":     {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},
			"core.v1.ScaleIOPersistentVolumeSource": {"storageMode": "ThinProvisioned", "fsType": "xfs"},
		},
		derivedDefaults: map[string]func(object.Map){"core.v1.PersistentVolumeSpec": roundResources("capacity")},
		gateOpensIn:     map[string]map[string]int{"core.v1.PersistentVolumeSpec": {"volumeAttributesClassName": attributesClassSince}},
	}
}

// stampPhase records when a volume entered its phase, unless the writer says.
func stampPhase(w *Write) {
	const since = "lastPhaseTransitionTime"
	now := w.timestamp()
	status, old := w.Object.Ensure("status"), w.Old.Map("status")
	switch {
	case w.Old == nil:
		status["phase"], status[since] = "Pending", now
	case status.String("phase") != old.String("phase") && (!status.Has(since) || status.String(since) == old.String(since)):
		status[since] = now
	case !status.Has(since):
		status.Take(old, since)
	}
}

// persistentSources is in the server's order: of several, it keeps the first and reports the others.
var persistentSources = [...]string{
	"hostPath", "gcePersistentDisk", "awsElasticBlockStore", "glusterfs", "flocker", "nfs", "rbd", "quobyte", "cephfs", "iscsi", "cinder", "fc",
	"flexVolume", "azureFile", "vsphereVolume", "photonPersistentDisk", "portworxVolume", "azureDisk", "scaleIO", "local", "storageos", "csi",
}

func validatePersistentVolume(w *Write, obj node) {
	spec := obj.at("spec")
	validateAccessModes(spec.at("accessModes"))
	validateCapacity(spec.at("capacity"))
	spec.at("persistentVolumeReclaimPolicy").among("Delete", "Recycle", "Retain")
	spec.at("volumeMode").among("Block", "Filesystem")
	spec.ifSet("storageClassName", node.dnsSubdomain)
	spec.ifSet("nodeAffinity", validateVolumeAffinity)
	spec.ifSet("volumeAttributesClassName", func(class node) {
		class.needValid(node.dnsSubdomain)
		if !spec.has("csi") {
			spec.at("csi").required("only a CSI volume can have a volumeAttributesClassName")
		}
	})
	validatePersistentSource(spec)
	if w.Old != nil {
		validateVolumeChange(spec, w.Old.Map("spec"))
	}
}

func validateVolumeAffinity(affinity node) {
	if required := affinity.at("required"); required.present() {
		required.nodeSelector()
	} else {
		required.required("say which nodes can reach the volume")
	}
}

func validateCapacity(capacity node) {
	if capacity.zero() {
		capacity.required("set capacity.storage")
	}
	if !slices.Equal(capacity.keys(), []string{"storage"}) {
		capacity.holding(strings.Join(capacity.keys(), ", ")).among("storage")
	}
	for _, name := range capacity.keys() {
		capacity.key(name).positiveQuantity()
	}
}

func validatePersistentSource(spec node) {
	first := ""
	for _, name := range persistentSources {
		switch {
		case !spec.has(name):
		case first != "" && name != "flexVolume": // which the server forgets to count as a second one
			spec.at(surplusSourceName(name)).forbidden(onlyOne("source in a volume", first))
		default:
			first = name
			validateSourceDetails(spec, name)
		}
	}
	if first == "" {
		spec.required("needs a source, such as csi, nfs or local")
	}
	if spec.str("persistentVolumeReclaimPolicy") == "Recycle" && path.Clean(spec.at("hostPath").str("path")) == "/" {
		spec.at("persistentVolumeReclaimPolicy").forbidden("Recycle would erase the node's root directory")
	}
}

func validateSourceDetails(spec node, name string) {
	source := spec.at(name)
	switch name {
	case "hostPath":
		validateHostPathSource(source)
	case "gcePersistentDisk":
		validatePluginSource(name, source.spelled(spec.path.Child("persistentDisk")))
	case "local":
		source.needAll("path")
		source.at("path").withoutBacksteps()
		if !spec.has("nodeAffinity") {
			spec.at("nodeAffinity").required("a local volume has to say which node it is on")
		}
	case "csi":
		source.at("driver").csiDriverName()
		source.needAll("volumeHandle")
		for _, use := range []string{"controllerPublish", "controllerExpand", "nodePublish", "nodeExpand"} {
			source.ifSet(use+"SecretRef", validateSecretReference)
		}
	case "cinder", "storageos":
		validatePluginSource(name, source)
		source.ifSet("secretRef", func(secret node) { secret.needAll("namespace") })
	default:
		validatePluginSource(name, source)
	}
}

func validateSecretReference(secret node) {
	secret.at("name").needValid(node.dnsSubdomain)
	secret.at("namespace").needValid(node.dnsLabel)
}

func (n node) csiDriverName() {
	const limit = 63
	if n.need(); len(n.text()) > limit {
		n.add(field.TooLong(n.path, "", limit))
	}
	n.holding(strings.ToLower(n.text())).dnsSubdomain()
}

func validateVolumeChange(spec node, old object.Map) {
	sources, before := object.Map{}, object.Map{}
	for _, name := range persistentSources {
		sources.Take(spec.fields(), name)
		before.Take(old, name)
	}
	if !before.Has("csi", "controllerExpandSecretRef") {
		sources.Remove("csi", "controllerExpandSecretRef")
	}
	if source := spec.holding(map[string]any(sources)); !source.equals(map[string]any(before)) {
		spec.at("persistentvolumesource").forbidden(isImmutable + source.whereChanged(map[string]any(before)))
	}
	spec.at("volumeMode").spelled(field.NewPath("volumeMode")).immutable(old["volumeMode"])
	if affinity := spec.at("nodeAffinity"); old.Has("nodeAffinity") {
		affinity.spelled(field.NewPath("nodeAffinity")).immutable(withStableLabels(old.Map("nodeAffinity"), affinity.fields()))
	}
	if old.Has("volumeAttributesClassName") && !spec.has("volumeAttributesClassName") {
		spec.at("volumeAttributesClassName").forbidden("cannot be removed once it is set")
	}
}

// withStableLabels returns an affinity with those beta labels renamed that next renames, which is
// the one change allowed.
func withStableLabels(old, next object.Map) map[string]any {
	stable := map[string]string{
		"failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
		"beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type", "beta.kubernetes.io/arch": "kubernetes.io/arch", "beta.kubernetes.io/os": "kubernetes.io/os",
	}
	renamed := object.Map(object.CopyMap(old))
	terms, nextTerms := renamed.Maps("required", "nodeSelectorTerms"), next.Maps("required", "nodeSelectorTerms")
	for i := range min(len(terms), len(nextTerms)) {
		expressions, nextExpressions := terms[i].Maps("matchExpressions"), nextTerms[i].Maps("matchExpressions")
		for j := range min(len(expressions), len(nextExpressions)) {
			if key := stable[expressions[j].String("key")]; key != "" && key == nextExpressions[j].String("key") {
				expressions[j]["key"] = key
			}
		}
	}
	return renamed
}
