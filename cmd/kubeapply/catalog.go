package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// maxDocumentBytes is above the limit of package openapi, so that its message explains a refusal.
const maxDocumentBytes = 128 << 20

// catalogFlags say which kinds the cluster serves.
type catalogFlags struct {
	release   string
	documents []string
	crds      []string
}

func (f *catalogFlags) register(command *cobra.Command) {
	flags := command.Flags()
	releaseFlag(command, &f.release)
	flags.StringArrayVar(&f.documents, "openapi", nil, "a `file` from kubectl get --raw /openapi/v3/apis/GROUP/VERSION, in place of --kube-version; repeatable")
	flags.StringArrayVar(&f.crds, "crd", nil, "a `file` or folder with CustomResourceDefinitions that the cluster has; repeatable")
	command.MarkFlagsMutuallyExclusive("kube-version", "openapi")
}

func releaseFlag(command *cobra.Command, release *string) {
	command.Flags().StringVar(release, "kube-version", "", fmt.Sprintf("the cluster's Kubernetes `release`: %s (default %s)",
		alternatives(openapi.Releases()), openapi.Builtin().Release()))
}

func (f *catalogFlags) load(in *input) (*openapi.Catalog, error) {
	catalog, _, err := f.forPlan(in)
	return catalog, err
}

// forPlan also returns the definitions of --crd by themselves, for a cluster that has its own catalog.
func (f *catalogFlags) forPlan(in *input) (*openapi.Catalog, []*unstructured.Unstructured, error) {
	catalog, err := f.builtin(in)
	if err != nil || len(f.crds) == 0 {
		return catalog, nil, err
	}
	set, err := in.whole("--crd", f.crds, manifest.Options{Dump: true})
	if err != nil {
		return nil, nil, err
	}
	definitions := definitionsIn(set)
	if len(definitions) == 0 {
		return nil, nil, errors.New("--crd: there is no CustomResourceDefinition in these files")
	}
	if catalog, err = catalog.WithCRDs(definitions...); err != nil {
		return nil, nil, fmt.Errorf("--crd: %w", err)
	}
	return catalog, definitions, nil
}

func (f *catalogFlags) builtin(in *input) (*openapi.Catalog, error) {
	if f.release != "" {
		return openapi.Release(f.release)
	}
	if len(f.documents) == 0 {
		return openapi.Builtin(), nil
	}
	documents := make([][]byte, len(f.documents))
	for i, name := range f.documents {
		var err error
		if documents[i], err = in.bytes(name); err != nil {
			return nil, fmt.Errorf("--openapi: %w", err)
		}
	}
	return openapi.FromDocuments(documents...)
}

func definitionsIn(set *manifest.Set) []*unstructured.Unstructured {
	return slices.DeleteFunc(set.Unstructured(), func(obj *unstructured.Unstructured) bool {
		return !wellknown.IsDefinition(obj.GroupVersionKind().GroupKind())
	})
}

func (in *input) bytes(name string) ([]byte, error) {
	if name == standardInput {
		stdin, err := in.stdin()
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(stdin, maxDocumentBytes))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxDocumentBytes))
}
