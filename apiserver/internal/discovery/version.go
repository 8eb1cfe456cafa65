package discovery

import (
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/version"
)

// Info is the answer at /version for a release such as "1.34". The mark of this server is build
// metadata, which a chart's kubeVersion ignores; it would refuse a pre-release.
func Info(release string) version.Info {
	major, minor, _ := strings.Cut(release, ".")
	return version.Info{
		Major: major, Minor: minor, EmulationMajor: major, EmulationMinor: minor,
		GitVersion: "v" + release + ".0+kubeapply",
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}
