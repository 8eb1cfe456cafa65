package argorules

import (
	"cmp"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// InstallationID is the annotation that tells one Argo CD's objects from another's.
const InstallationID = wellknown.ArgoCDPrefix + "installation-id"

// Tracking is how an Application marks its objects, and knows them again.
type Tracking struct {
	Application string
	// Method is "label", "annotation+label", or anything else for the annotation alone.
	Method, Label, Installation string
}

// TrackingOf returns that of an Application. settings is the data of argocd-cm.
func TrackingOf(application string, settings map[string]string) Tracking {
	return Tracking{
		Application:  application,
		Method:       settings["application.resourceTrackingMethod"],
		Label:        cmp.Or(settings["application.instanceLabelKey"], "app.kubernetes.io/instance"),
		Installation: settings["installationID"],
	}
}

// Tracks reports whether a live object is the Application's: it has its mark, and no owner.
func (t Tracking) Tracks(live object.Map) bool {
	application, copied := t.TrackerOf(live)
	return application != "" && application == t.Application && !copied && len(live.List("metadata", "ownerReferences")) == 0
}

// TrackerOf returns the Application that a live object belongs to, or "". copied is set if the mark
// was made for another object, as when a controller passes annotations on to what it makes.
func (t Tracking) TrackerOf(live object.Map) (application string, copied bool) {
	if t.Method == "label" {
		return live.String("metadata", "labels", t.Label), false
	}
	annotations := live.Map("metadata", "annotations")
	parts := strings.SplitN(annotations.String(wellknown.ArgoCDTrackingID), ":", 3)
	if len(parts) != 3 || strings.Count(parts[1], "/") != 1 || strings.Count(parts[2], "/") != 1 || annotations.String(InstallationID) != t.Installation {
		return "", false
	}
	id := live.ID()
	namespace, name, _ := strings.Cut(parts[2], "/")
	return parts[0], parts[1] != id.Group+"/"+id.Kind || name != id.Name || id.Namespace != "" && namespace != id.Namespace
}
