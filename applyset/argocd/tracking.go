package argocd

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

const (
	trackingID     = wellknown.ArgoCDTrackingID
	installationID = prefix + "installation-id"
)

// tracking is how an Application marks its objects, and knows them again.
type tracking struct {
	application string
	// method is "label", "annotation+label", or anything else for the annotation alone.
	method, label, installation string
}

func (o Options) tracking() tracking {
	return tracking{
		application:  o.Name,
		method:       o.Settings["application.resourceTrackingMethod"],
		label:        cmp.Or(o.Settings["application.instanceLabelKey"], "app.kubernetes.io/instance"),
		installation: o.Settings["installationID"],
	}
}

// Tracks reports whether a live object is the Application's: it has its mark, and no owner.
func (o Options) Tracks(live map[string]any) bool {
	application, copied := o.tracking().trackerOf(live)
	return application != "" && application == o.Name && !copied && len(object.Map(live).List("metadata", "ownerReferences")) == 0
}

// mark changes only the metadata of a manifest, whose namespace is settled.
func (t tracking) mark(manifest object.Map, destination string) error {
	if t.method != "label" {
		annotations, err := textMap(manifest, "annotations")
		if err != nil {
			return err
		}
		id := manifest.ID()
		annotations[trackingID] = fmt.Sprintf("%s:%s/%s:%s/%s", t.application, id.Group, id.Kind, cmp.Or(id.Namespace, destination), id.Name)
		if delete(annotations, installationID); t.installation != "" {
			annotations[installationID] = t.installation
		}
	}
	if t.method != "label" && t.method != "annotation+label" {
		return nil
	}
	labels, err := textMap(manifest, "labels")
	if err != nil {
		return err
	}
	value := t.application
	if t.method != "label" && len(value) > validation.LabelValueMaxLength {
		value = strings.TrimRight(value[:validation.LabelValueMaxLength], "-_.")
	}
	labels[t.label] = value
	return nil
}

// textMap returns the manifest's own copy of its labels or annotations, in which null has become "".
func textMap(manifest object.Map, key string) (object.Map, error) {
	if value := manifest.Get("metadata", key); value != nil && object.AsMap(value) == nil {
		return nil, advice.BadField(".metadata."+key, "is %s, and must be a map", object.TypeName(value))
	}
	entries := manifest.Detach("metadata", key)
	for name, value := range entries {
		if _, isText := value.(string); !isText {
			return nil, advice.BadField(".metadata."+key+"."+name, "is %s, and Argo CD takes only a string: quote this value", object.TypeName(value))
		}
	}
	return entries, nil
}

// trackerOf returns the Application that a live object belongs to, or "". copied is set if the mark
// was made for another object, as when a controller passes annotations on to what it makes.
func (t tracking) trackerOf(live object.Map) (application string, copied bool) {
	if t.method == "label" {
		return live.String("metadata", "labels", t.label), false
	}
	parts := strings.SplitN(annotation(live, trackingID), ":", 3)
	if len(parts) != 3 || strings.Count(parts[1], "/") != 1 || strings.Count(parts[2], "/") != 1 || annotation(live, installationID) != t.installation {
		return "", false
	}
	id := live.ID()
	namespace, name, _ := strings.Cut(parts[2], "/")
	return parts[0], parts[1] != id.Group+"/"+id.Kind || name != id.Name || id.Namespace != "" && namespace != id.Namespace
}

// hideMove keeps a move from tracking by label to tracking by annotation from being a difference.
func (t tracking) hideMove(manifest, live object.Map) {
	if t.method == "label" || live.String("metadata", "labels", t.label) == "" || isDefinition(live) {
		return
	}
	live.Ensure("metadata", "annotations")[trackingID] = annotation(manifest, trackingID)
	if manifest.String("metadata", "labels", t.label) == "" {
		if live.Remove("metadata", "labels", t.label); len(live.Map("metadata", "labels")) == 0 {
			live.Remove("metadata", "labels")
		}
	}
}
