// Package deps holds go.mod's requirements in place until the packages that use them exist.
package deps

import (
	_ "github.com/evanphx/json-patch"
	_ "github.com/google/btree"
	_ "github.com/google/go-cmp/cmp"
	_ "github.com/spf13/cobra"
	_ "go.yaml.in/yaml/v3"
	_ "golang.org/x/term"
	_ "golang.org/x/text/encoding/unicode"
	_ "k8s.io/apimachinery/pkg/api/validation"
	_ "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	_ "k8s.io/apimachinery/pkg/util/jsonmergepatch"
	_ "k8s.io/apimachinery/pkg/util/strategicpatch"
	_ "k8s.io/apimachinery/pkg/util/yaml"
	_ "k8s.io/kube-openapi/pkg/validation/validate"
	_ "sigs.k8s.io/json"
	_ "sigs.k8s.io/structured-merge-diff/v4/merge"
	_ "sigs.k8s.io/yaml"
)
