package discovery

import (
	"runtime"
	"strconv"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// OwnVersion is that of this server for a release such as "1.34". Its mark is build metadata, which
// a chart's kubeVersion ignores; it would refuse a pre-release.
func OwnVersion(release string) string { return "v" + release + ".0+kubeapply" }

// Info is the answer at /version.
func Info(gitVersion string) version.Info {
	info := version.Info{GitVersion: gitVersion, GoVersion: runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if parsed, err := utilversion.ParseGeneric(gitVersion); err == nil {
		info.Major, info.Minor = strconv.Itoa(int(parsed.Major())), strconv.Itoa(int(parsed.Minor()))
		info.EmulationMajor, info.EmulationMinor = info.Major, info.Minor
	}
	return info
}
