package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// volumeSources is in the server's order: of several in one volume, it keeps the first and
// reports the others.
var volumeSources = [...]string{
	"emptyDir", "hostPath", "gitRepo", "gcePersistentDisk", "awsElasticBlockStore", "secret", "nfs", "iscsi",
	"glusterfs", "flocker", "persistentVolumeClaim", "rbd", "cinder", "cephfs", "quobyte", "downwardAPI", "fc",
	"flexVolume", "configMap", "azureFile", "vsphereVolume", "photonPersistentDisk", "portworxVolume",
	"azureDisk", "storageos", "projected", "scaleIO", "csi", "ephemeral", "image",
}

func (p *podCheck) validateVolumes() {
	p.volumes = map[string]object.Map{}
	p.spec.each("volumes", func(volume node) {
		if volume.passes(p.validateVolume) {
			p.volumes[volume.str("name")] = volume.fields()
		}
	})
}

func (p *podCheck) validateVolume(volume node) {
	chosen := ""
	for _, name := range volumeSources {
		switch {
		case !volume.has(name):
		case chosen != "":
			volume.at(surplusSourceName(name)).forbidden(onlyOne("source in a volume", chosen))
		default:
			chosen = name
			p.validateVolumeSource(name, volume.at(name), volume)
		}
	}
	name := volume.at("name")
	name.needValid(node.dnsLabel)
	if p.volumes[name.text()] != nil {
		name.duplicate()
	}
}

// surplusSourceName is how the server spells a source when it is one too many.
func surplusSourceName(name string) string {
	switch name {
	case "cephfs":
		return "cephFS"
	case "downwardAPI":
		return "downwarAPI"
	default:
		return name
	}
}

func (p *podCheck) validateVolumeSource(name string, source, volume node) {
	switch name {
	case "emptyDir":
		if limit := source.at("sizeLimit"); limit.present() && limit.quantity().Sign() < 0 {
			limit.forbidden("cannot be negative")
		}
	case "hostPath":
		validateHostPathSource(source)
	case "secret":
		source.at("secretName").need()
		source.ifSet("defaultMode", fileMode)
		source.each("items", validateKeyToPath)
	case "configMap":
		source.at("name").need()
		source.ifSet("defaultMode", fileMode)
		source.each("items", validateKeyToPath)
	case "downwardAPI":
		source.ifSet("defaultMode", fileMode)
		source.each("items", func(file node) { validateDownwardFile(file.spelled(source.path)) })
	case "projected":
		validateProjectedSource(source)
	case "persistentVolumeClaim":
		source.at("claimName").need()
	case "ephemeral":
		validateEphemeralSource(source)
	case "csi":
		validateInlineCSI(source)
	case "image":
		if reference := source.at("reference"); p.isPod || p.w.Kind.Minor >= sinceTemplateImageChecked {
			reference.grandfathered("image volume reference", func() { reference.need() })
		}
		source.at("pullPolicy").among("Always", "IfNotPresent", "Never")
	case "gcePersistentDisk":
		validatePluginSource(name, source.spelled(volume.path.Child("persistentDisk")))
	default:
		validatePluginSource(name, source)
	}
}

func validateHostPathSource(source node) {
	if path := source.at("path"); path.need() {
		path.withoutBacksteps()
		source.at("type").among("", "DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")
	}
}

func fileMode(mode node) {
	if mode.number() < 0 || mode.number() > 0o777 {
		mode.invalid("has to be from 0 to 0777 in octal, which is 511; write 0644 or 420, not 644")
	}
}

// filePath checks where in a volume a file goes.
func filePath(path node) {
	if !path.need() {
		return
	}
	if path.relativePath(); strings.HasPrefix(path.text(), "..") && !strings.HasPrefix(path.text(), "../") {
		path.invalid(`cannot start with ".."`)
	}
}

func validateKeyToPath(item node) {
	item.at("key").need()
	filePath(item.at("path"))
	item.ifSet("mode", fileMode)
}

func validateDownwardFile(file node) {
	filePath(file.at("path"))
	file.ifSet("mode", fileMode)
	switch {
	case file.has("fieldRef"):
		validateFieldRef(file.at("fieldRef"), "metadata.name", "metadata.namespace", "metadata.labels", "metadata.annotations", "metadata.uid")
		if file.has("resourceFieldRef") {
			file.invalid("an item cannot have both fieldRef and resourceFieldRef")
		}
	case file.has("resourceFieldRef"):
		validateResourceFieldRef(file.at("resourceFieldRef"), true)
	default:
		file.required("an item needs fieldRef or resourceFieldRef")
	}
}

func validateProjectedSource(projected node) {
	projected.ifSet("defaultMode", fileMode)
	paths := sets.New[string]()
	takePath := func(item node) {
		if path := projected.holding(item.str("path")); !path.zero() && path.repeats(paths) {
			path.invalid("two items are written to this path")
		}
	}
	projected.each("sources", func(source node) {
		for _, name := range []string{"secret", "configMap"} {
			source.ifSet(name, func(keys node) {
				keys.at("name").need()
				keys.each("items", validateKeyToPath)
				keys.each("items", takePath)
			})
		}
		source.ifSet("downwardAPI", func(downward node) {
			downward.each("items", func(file node) { validateDownwardFile(file.spelled(downward.path)) })
			downward.each("items", takePath)
		})
		source.ifSet("serviceAccountToken", func(token node) {
			token.at("expirationSeconds").between(600, 1<<32)
			token.grandfathered("token path", func() { filePath(token.spelled(projected.path).at("path")) })
		})
		if len(source.fields()) > 1 {
			source.forbidden("each item of sources can hold only one source; start the others with a dash")
		}
	})
}

func validateEphemeralSource(source node) {
	template := source.at("volumeClaimTemplate")
	if !template.present() {
		template.required("")
		return
	}
	validateClaimTemplateMetadata(template.at("metadata"))
	validateClaimSpec(template.at("spec"))
}

func validateInlineCSI(source node) {
	driver := source.at("driver")
	driver.need()
	driver.holding(strings.ToLower(driver.text())).dnsSubdomain()
	source.ifSet("nodePublishSecretRef", func(reference node) {
		if name := reference.at("name"); name.need() {
			name.spelled(source.path.Child("name")).dnsSubdomain()
		}
	})
}
