package rules

import (
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The annotations that chose security profiles before there were fields for them.
const (
	appArmorAnnotation         = "container.apparmor.security.beta.kubernetes.io/"
	podSeccompAnnotation       = "seccomp.security.alpha.kubernetes.io/pod"
	containerSeccompAnnotation = "container.seccomp.security.alpha.kubernetes.io/"
)

func unixID(id node) { id.between(0, math.MaxInt32) }

func (p *podCheck) hasOwnUsers() bool { return p.spec.fields()["hostUsers"] == false }

func (p *podCheck) validateSecurity() {
	spec, context := p.spec, p.spec.at("securityContext")
	validateSecurityContext(context)
	context.ifSet("fsGroup", unixID)
	context.each("supplementalGroups", unixID)
	context.ifSet("fsGroupChangePolicy", func(policy node) { policy.among("Always", "OnRootMismatch") })
	context.ifSet("supplementalGroupsPolicy", func(policy node) { policy.among("Merge", "Strict") })
	context.ifSet("seLinuxChangePolicy", p.validateSELinuxChangePolicy)
	context.ifSet("sysctls", p.validateSysctls)
	if spec.flag("shareProcessNamespace") && spec.flag("hostPID") {
		context.at("shareProcessNamespace").invalid("cannot be combined with hostPID")
	}
	if p.hasOwnUsers() {
		p.validateUserNamespace()
	}
	spec.ifSet("os", p.validateOS)
}

func (p *podCheck) validateSELinuxChangePolicy(policy node) {
	if p.w.Kind.Minor >= 37 {
		policy.among("Recursive", "MountOption")
	} else {
		policy.grandfathered("seLinuxChangePolicy", func() { policy.among("Recursive") })
	}
}

func (p *podCheck) validateUserNamespace() {
	const why = "cannot be combined with hostUsers: false"
	for _, shared := range [][2]string{{"hostNetwork", "hostNetwork"}, {"hostPID", "HostPID"}, {"hostIPC", "HostIPC"}} {
		if name, reportedAs := shared[0], shared[1]; p.spec.flag(name) {
			p.spec.grandfathered("hostUsers with "+name, func() { p.spec.at(reportedAs).forbidden(why) })
		}
	}
	if p.w.Kind.Minor >= 34 {
		p.spec.grandfathered("hostUsers with devices", func() {
			eachContainer(p.spec, func(container node) { container.forbidAll(why, "volumeDevices") })
		})
	}
}

func (p *podCheck) validateSysctls(sysctls node) {
	names := sets.New[string]()
	for _, sysctl := range sysctls.items() {
		switch name := sysctl.at("name"); {
		case !name.need():
		case !isSysctlName(name.text()):
			name.invalid("is no sysctl name, such as net.core.somaxconn")
		case name.repeats(names):
			name.duplicate()
		}
		if name := sysctl.at("name"); p.spec.flag("hostNetwork") && (strings.HasPrefix(name.text(), "net.") || strings.HasPrefix(name.text(), "net/")) {
			name.grandfathered("host sysctl", func() { name.invalid("cannot be set with hostNetwork") })
		}
	}
}

func isSysctlName(name string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"
	for part := range strings.SplitSeq(strings.ReplaceAll(name, "/", "."), ".") {
		if part == "" || strings.Trim(part, "-_") != part || strings.Trim(part, alphanumeric+"-_") != "" {
			return false
		}
	}
	return len(name) <= 253
}

func (p *podCheck) validateOS(os node) {
	spec, why := p.spec, "cannot be set where os.name is "+os.str("name")
	var ofPod, ofContainer []string
	switch name := os.at("name"); name.text() {
	case "":
		name.required("")
	case "linux":
		ofPod, ofContainer = []string{"windowsOptions"}, []string{"windowsOptions"}
	case "windows":
		spec.forbidAll(why, "hostUsers", "hostPID", "hostIPC", "shareProcessNamespace", "resources")
		both := []string{"appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup"}
		ofPod = slices.Concat(both, []string{"fsGroup", "fsGroupChangePolicy", "sysctls", "supplementalGroups", "supplementalGroupsPolicy", "seLinuxChangePolicy"})
		ofContainer = slices.Concat(both, []string{"capabilities", "readOnlyRootFilesystem", "privileged", "allowPrivilegeEscalation", "procMount"})
	default:
		name.spelled(os.path).among("linux", "windows")
	}
	spec.at("securityContext").forbidAll(why, ofPod...)
	eachContainer(spec, func(container node) { container.at("securityContext").forbidAll(why, ofContainer...) })
}

func (p *podCheck) validateContainerSecurity(context node) {
	validateSecurityContext(context)
	context.ifSet("procMount", func(mount node) {
		if mount.among("Default", "Unmasked"); mount.text() == "Unmasked" && !p.hasOwnUsers() {
			mount.invalid("needs hostUsers: false on the pod")
		}
	})
	if context.fields()["allowPrivilegeEscalation"] != false {
		return
	}
	if context.flag("privileged") {
		context.invalid("privileged: true contradicts allowPrivilegeEscalation: false")
	}
	if slices.Contains(context.fields().Strings("capabilities", "add"), "CAP_SYS_ADMIN") {
		context.invalid("adding CAP_SYS_ADMIN contradicts allowPrivilegeEscalation: false")
	}
}

// validateSecurityContext checks what a pod's and a container's have in common.
func validateSecurityContext(context node) {
	context.ifSet("runAsUser", unixID)
	context.ifSet("runAsGroup", unixID)
	context.ifSet("seccompProfile", func(profile node) {
		profile.at("type").needOneOf("RuntimeDefault", "Localhost", "Unconfined")
		if validateLocalhostProfile(profile) {
			profile.at("localhostProfile").relativePath()
		}
	})
	context.ifSet("appArmorProfile", func(profile node) {
		known := profile.at("type").passes(func(choice node) { choice.needOneOf("RuntimeDefault", "Localhost", "Unconfined") })
		if name := profile.at("localhostProfile"); known && validateLocalhostProfile(profile) && name.need() && strings.TrimSpace(name.text()) != name.text() {
			name.invalid("has white space around it")
		}
	})
}

// validateLocalhostProfile checks that a profile is named just when it is local, and reports
// whether it is both.
func validateLocalhostProfile(profile node) bool {
	name, local := profile.at("localhostProfile"), profile.str("type") == "Localhost"
	switch {
	case local && !name.present():
		name.required("the type Localhost needs it")
	case !local && name.present():
		name.invalid("only goes with the type Localhost")
	}
	return local && name.present()
}

// profileOf gives the field that a profile annotation stands for, or nil if it stands for none.
func profileOf(annotation string, seccomp bool) object.Map {
	switch name, local := strings.CutPrefix(annotation, "localhost/"); {
	case local:
		return object.Map{"type": "Localhost", "localhostProfile": name}
	case annotation == "unconfined":
		return object.Map{"type": "Unconfined"}
	case annotation == "runtime/default", seccomp && annotation == "docker/default":
		return object.Map{"type": "RuntimeDefault"}
	default:
		return nil
	}
}

func validateProfileAnnotations(annotations node, spec object.Map) {
	const profiles = "has to be runtime/default, unconfined or localhost/NAME"
	var containers sets.Set[string]
	for _, key := range annotations.keys() {
		if key == podSeccompAnnotation || strings.HasPrefix(key, containerSeccompAnnotation) {
			if profile := annotations.at(key); profileOf(profile.text(), true) == nil {
				profile.invalid(profiles)
			} else {
				profile.holding(strings.TrimPrefix(profile.text(), "localhost/")).relativePath()
			}
		}
		if name, found := strings.CutPrefix(key, appArmorAnnotation); found {
			if containers == nil {
				containers = namesOf(allContainers(spec))
			}
			profile := annotations.key(key)
			if !containers.Has(name) {
				profile.invalid("the pod has no container of this name")
			}
			if !profile.zero() && profileOf(profile.text(), false) == nil {
				profile.invalid(profiles)
			}
		}
	}
}

func namesOf(items []object.Map) sets.Set[string] {
	names := sets.New[string]()
	for _, item := range items {
		names.Insert(item.String("name"))
	}
	return names
}

// validateProfilesAgree reports a profile that an annotation and a field choose differently.
func validateProfilesAgree(annotations object.Map, spec node) {
	if len(annotations) == 0 {
		return
	}
	agree := func(key string, profile node, seccomp bool) {
		if !annotations.Has(key) || !slices.Contains([]string{"RuntimeDefault", "Localhost", "Unconfined"}, profile.str("type")) {
			return
		}
		switch annotated := profileOf(annotations.String(key), seccomp); {
		case annotated.String("type") != profile.str("type"):
			profile.at("type").forbidden("differs from the annotation " + key)
		case profile.str("type") == "Localhost" && annotated["localhostProfile"] != profile.fields()["localhostProfile"]:
			profile.at("localhostProfile").forbidden("differs from the annotation " + key)
		}
	}
	agree(podSeccompAnnotation, spec.at("securityContext", "seccompProfile"), true)
	eachContainer(spec, func(container node) {
		agree(containerSeccompAnnotation+container.str("name"), container.at("securityContext", "seccompProfile"), true)
		profile := container.at("securityContext", "appArmorProfile")
		if !profile.present() {
			profile.value = spec.fields().Get("securityContext", "appArmorProfile")
		}
		if spec.fields().String("os", "name") != "windows" {
			agree(appArmorAnnotation+container.str("name"), profile, false)
		}
	})
}

// copyAppArmorAnnotations gives a new Pod's containers the fields that their annotations stand for.
func copyAppArmorAnnotations(pod object.Map) {
	spec, annotations := pod.Map("spec"), pod.Map("metadata", "annotations")
	if spec.String("os", "name") == "windows" {
		return
	}
	for _, container := range allContainers(spec) {
		profile := profileOf(annotations.String(appArmorAnnotation+container.String("name")), false)
		name := profile.String("localhostProfile")
		usable := profile != nil && (profile.String("type") != "Localhost" || name != "" && strings.TrimSpace(name) == name)
		if usable && !object.Equal(profile, spec.Get("securityContext", "appArmorProfile")) {
			fillMissing(container.Ensure("securityContext"), fields{"appArmorProfile": map[string]any(profile)})
		}
	}
}
