package rules

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// The fields by which nearly every kind can be selected.
const (
	NameField      = "metadata.name"
	NamespaceField = "metadata.namespace"
)

// FieldReader gives the text that a field selector compares.
type FieldReader func(obj object.Map) string

type fieldReaders = map[string]FieldReader

// SelectableFields returns the fields that a field selector may name for a kind.
func SelectableFields(kind *schema.Kind) map[string]FieldReader {
	own := builtinSelectable(kind)
	if kind.Custom != nil {
		own = fieldReaders{}
		for _, declared := range kind.Custom.Declared.Maps("selectableFields") {
			maps.Copy(own, textFields(strings.TrimPrefix(declared.String("jsonPath"), ".")))
		}
	}
	all := textFields(NameField, NamespaceField)
	if own != nil && !kind.Namespaced { // a kind with a list of its own leaves this off it
		delete(all, NamespaceField)
	}
	maps.Copy(all, own)
	return all
}

func builtinSelectable(kind *schema.Kind) fieldReaders {
	switch kind.GVK.GroupKind() {
	case runtimeschema.GroupKind{Kind: "Pod"}:
		readers := textFields("spec.nodeName", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName",
			"status.phase", "status.podIP", "status.nominatedNodeName")
		readers["spec.host"], readers["spec.hostNetwork"] = readers["spec.nodeName"], fieldOr("spec.hostNetwork", "false")
		readers["status.podIPs"] = func(object.Map) string { return "" } // the server takes the name, and has no value for it
		return readers
	case runtimeschema.GroupKind{Kind: "Node"}:
		return fieldReaders{"spec.unschedulable": fieldOr("spec.unschedulable", "false")}
	case runtimeschema.GroupKind{Kind: "Namespace"}:
		return textFields("status.phase")
	case runtimeschema.GroupKind{Kind: "Secret"}:
		return textFields("type")
	case runtimeschema.GroupKind{Kind: "Service"}:
		return textFields("spec.clusterIP", "spec.type")
	case runtimeschema.GroupKind{Kind: "ReplicationController"}:
		return fieldReaders{"status.replicas": fieldOr("status.replicas", "0")}
	case runtimeschema.GroupKind{Group: "batch", Kind: "Job"}:
		return fieldReaders{"status.successful": fieldOr("status.succeeded", "0")}
	case runtimeschema.GroupKind{Kind: "Event"}:
		readers := eventFields("involvedObject", "reportingComponent")
		readers["source"] = func(event object.Map) string {
			return cmp.Or(event.String("source", "component"), event.String("reportingComponent"))
		}
		return readers
	case runtimeschema.GroupKind{Group: "events.k8s.io", Kind: "Event"}:
		return eventFields("regarding", "reportingController")
	case runtimeschema.GroupKind{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"},
		runtimeschema.GroupKind{Group: "certificates.k8s.io", Kind: "ClusterTrustBundle"}:
		return textFields("spec.signerName")
	case runtimeschema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceSlice"}:
		return textFields("spec.nodeName", "spec.driver")
	default:
		return nil
	}
}

func eventFields(subject, reporter string) fieldReaders {
	paths := []string{"reason", "type", reporter}
	for _, name := range []string{"apiVersion", "kind", "namespace", "name", "uid", "resourceVersion", "fieldPath"} {
		paths = append(paths, subject+"."+name)
	}
	return textFields(paths...)
}

// textFields reads the fields whose names in a selector are their paths, and that are empty if unset.
func textFields(paths ...string) fieldReaders {
	readers := fieldReaders{}
	for _, path := range paths {
		readers[path] = fieldOr(path, "")
	}
	return readers
}

func fieldOr(path, unset string) FieldReader {
	keys := strings.Split(path, ".")
	return func(obj object.Map) string {
		if value := obj.Get(keys...); value != nil {
			return fmt.Sprint(value)
		}
		return unset
	}
}
