package openapi

import (
	"fmt"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// checkCRD finds what would keep a definition from compiling, so that compiling can wait.
func checkCRD(crd object.Map) *FieldError {
	spec := crd.Map("spec")
	switch scope := spec.String("scope"); {
	case crd.String("kind") != "CustomResourceDefinition":
		return &FieldError{Path: ".kind", Problem: "must be CustomResourceDefinition"}
	case crd.String("apiVersion") != "apiextensions.k8s.io/v1":
		return &FieldError{Path: ".apiVersion", Problem: "must be apiextensions.k8s.io/v1; v1beta1 was removed in Kubernetes 1.22"}
	case !strings.Contains(spec.String("group"), "."):
		return &FieldError{Path: ".spec.group", Problem: "must be a domain with a dot in it, such as example.com"}
	case spec.String("names", "kind") == "":
		return &FieldError{Path: ".spec.names.kind", Problem: "must be the name of a kind"}
	case spec.String("names", "plural") == "":
		return &FieldError{Path: ".spec.names.plural", Problem: "must be the name of a resource"}
	case scope != "Namespaced" && scope != "Cluster":
		return &FieldError{Path: ".spec.scope", Problem: "must be Namespaced or Cluster"}
	default:
		return checkVersions(spec)
	}
}

func checkVersions(spec object.Map) *FieldError {
	seen, stored := map[string]bool{}, 0
	for i, version := range spec.Maps("versions") {
		if failure := checkVersion(version, seen); failure != nil {
			failure.Path = fmt.Sprintf(".spec.versions[%d]%s", i, failure.Path)
			return failure
		}
		seen[version.String("name")] = true
		if version.Bool("storage") {
			stored++
		}
	}
	if stored != 1 {
		return &FieldError{Path: ".spec.versions", Problem: fmt.Sprintf("must have exactly one version with storage: true, and has %d", stored)}
	}
	return nil
}

func checkVersion(version object.Map, seen map[string]bool) *FieldError {
	const schemaPath = ".schema.openAPIV3Schema"
	source := version.Get("schema", "openAPIV3Schema")
	scale := version.Map("subresources", "scale")
	_, servedIsBool := version["served"].(bool)
	switch name, rootType := version.String("name"), object.AsMap(source).String("type"); {
	case name == "" || seen[name]:
		return &FieldError{Path: ".name", Problem: "each version must have a name of its own"}
	case version.Has("served") && !servedIsBool:
		return &FieldError{Path: ".served", Problem: "must be a boolean, not " + object.TypeName(version["served"])}
	case scale != nil && !strings.HasPrefix(scale.String("specReplicasPath"), ".spec."):
		return &FieldError{Path: ".subresources.scale.specReplicasPath", Problem: "must be a path under .spec"}
	case scale != nil && !strings.HasPrefix(scale.String("statusReplicasPath"), ".status."):
		return &FieldError{Path: ".subresources.scale.statusReplicasPath", Problem: "must be a path under .status"}
	case rootType != "" && rootType != "object":
		return &FieldError{Path: schemaPath + ".type", Problem: "must be object"}
	}
	failure := schema.Check(source, nil)
	if failure != nil {
		failure.Path = schemaPath + failure.Path
	}
	return failure
}
