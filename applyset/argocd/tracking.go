package argocd

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// mark changes only the metadata of a manifest, whose namespace is settled.
func mark(t argorules.Tracking, manifest object.Map, destination string) error {
	if t.Method != "label" {
		annotations, err := textMap(manifest, "annotations")
		if err != nil {
			return err
		}
		id := manifest.ID()
		annotations[wellknown.ArgoCDTrackingID] = fmt.Sprintf("%s:%s/%s:%s/%s", t.Application, id.Group, id.Kind, cmp.Or(id.Namespace, destination), id.Name)
		if delete(annotations, argorules.InstallationID); t.Installation != "" {
			annotations[argorules.InstallationID] = t.Installation
		}
	}
	if t.Method != "label" && t.Method != "annotation+label" {
		return nil
	}
	labels, err := textMap(manifest, "labels")
	if err != nil {
		return err
	}
	value := t.Application
	if t.Method != "label" && len(value) > validation.LabelValueMaxLength {
		value = strings.TrimRight(value[:validation.LabelValueMaxLength], "-_.")
	}
	labels[t.Label] = value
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

// hideMove keeps a move from tracking by label to tracking by annotation from being a difference.
func hideMove(t argorules.Tracking, manifest, live object.Map) {
	if t.Method == "label" || live.String("metadata", "labels", t.Label) == "" || isDefinition(live) {
		return
	}
	live.Ensure("metadata", "annotations")[wellknown.ArgoCDTrackingID] = manifest.String("metadata", "annotations", wellknown.ArgoCDTrackingID)
	if manifest.String("metadata", "labels", t.Label) == "" {
		if live.Remove("metadata", "labels", t.Label); len(live.Map("metadata", "labels")) == 0 {
			live.Remove("metadata", "labels")
		}
	}
}
