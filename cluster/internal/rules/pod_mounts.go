package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// attachments is the names and paths of a container's mounts, or of its devices.
type attachments struct{ names, paths sets.Set[string] }

// attachmentsOf keeps, as the server does, only the last path of each name.
func attachmentsOf(items []object.Map, pathField string) attachments {
	if len(items) == 0 {
		return attachments{}
	}
	all := attachments{sets.New[string](), sets.New[string]()}
	for _, item := range slices.Backward(items) {
		if !seenBefore(all.names, item.String("name")) {
			all.paths.Insert(item.String(pathField))
		}
	}
	return all
}

func (p *podCheck) validateMounts(container node) {
	container.ifSet("volumeMounts", func(mounts node) {
		devices, paths := attachmentsOf(container.fields().Maps("volumeDevices"), "devicePath"), sets.New[string]()
		for _, mount := range mounts.items() {
			p.validateAttachment(mount.at("name"), mount.at("mountPath"), paths, devices)
			validateMountOptions(mount, mounts, container)
		}
	})
	container.ifSet("volumeDevices", func(devices node) {
		mounts := attachmentsOf(container.fields().Maps("volumeMounts"), "mountPath")
		names, paths := sets.New[string](), sets.New[string]()
		for _, device := range devices.items() {
			name, path := device.at("name"), device.at("devicePath")
			p.validateAttachment(name, path, paths, mounts)
			path.withoutBacksteps()
			if !name.zero() && name.repeats(names) {
				name.invalid("is used by two devices")
			}
			if volume := p.volumes[name.text()]; volume != nil && !volume.Has("persistentVolumeClaim") && !volume.Has("ephemeral") {
				name.invalid("a block device needs a persistentVolumeClaim or ephemeral volume")
			}
		}
	})
}

// validateAttachment checks what a mount and a device share. others are those of the other sort.
func (p *podCheck) validateAttachment(name, path node, paths sets.Set[string], others attachments) {
	name.need()
	if p.volumes[name.text()] == nil {
		name.notFoundBecause("the pod has no valid volume of this name")
	}
	path.need()
	if path.repeats(paths) {
		path.invalid("is used twice in this container")
	}
	const both = "cannot be in both volumeMounts and volumeDevices"
	if others.names.Has(name.text()) {
		name.invalid(both)
	}
	if others.paths.Has(path.text()) {
		path.invalid(both)
	}
}

func validateMountOptions(mount, mounts, container node) {
	if mount.has("subPath") && mount.has("subPathExpr") {
		mount.at("subPathExpr").invalid("%s", onlyOne("of subPath and subPathExpr", "subPath"))
	}
	// The server leaves the index out of the paths below.
	mount = mount.spelled(mounts.path)
	mount.ifSet("subPath", node.relativePath)
	mount.ifSet("subPathExpr", node.relativePath)
	mount.ifSet("mountPropagation", func(propagation node) {
		propagation.among("None", "HostToContainer", "Bidirectional")
		if propagation.text() == "Bidirectional" && !container.fields().Bool("securityContext", "privileged") {
			propagation.forbidden("Bidirectional needs a privileged container")
		}
	})
	mount.ifSet("recursiveReadOnly", func(recursive node) {
		recursive.among("Disabled", "IfPossible", "Enabled")
		propagates := mount.has("mountPropagation") && mount.str("mountPropagation") != "None"
		if mode := recursive.text(); (mode == "IfPossible" || mode == "Enabled") && (!mount.flag("readOnly") || propagates) {
			recursive.forbidden("needs readOnly: true and no mountPropagation")
		}
	})
}
