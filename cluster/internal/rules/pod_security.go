package rules

import (
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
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
	context.ifSet("windowsOptions", func(options node) {
		options.ifSet("gmsaCredentialSpecName", node.dnsSubdomain)
		for _, name := range []string{"gmsaCredentialSpec", "runAsUserName"} {
			if options.fields()[name] == "" {
				options.at(name).invalid("cannot be empty; leave it out")
			}
		}
	})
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
