package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
)

// manifests reads what is to be applied. Of a chart or a Kustomize folder it returns only one error,
// since all that could be said of the single files has the same cause.
func (in *input) manifests(names []string, options manifest.Options) (*manifest.Set, error) {
	set, err := in.set(names, options)
	if err != nil {
		return nil, err
	}
	if unrendered := findUnrendered(set); unrendered != nil {
		return &manifest.Set{Errors: []*manifest.Error{unrendered}}, nil //nolint:nilerr // the report shows it
	}
	return set, nil
}

// findUnrendered goes by what could not be read, since a name alone proves nothing: Flux's
// Kustomization is an object, and so is each file in a chart's crds folder.
func findUnrendered(set *manifest.Set) *manifest.Error {
	for _, err := range set.Errors {
		file := err.Position.File
		if chart, found := chartOf(file); found {
			return &manifest.Error{Position: manifest.Position{File: chart}, Problem: "this is a Helm chart, which must be rendered first: " +
				display.Command("helm", "template", "RELEASE", asPath(chart), "--dry-run=server") + " | kubeapply plan -f - --helm RELEASE; " +
				"for an upgrade, see kubeapply plan --help"}
		}
		if slices.Contains([]string{"kustomization.yaml", "kustomization.yml"}, filepath.Base(file)) && err.Path != "" {
			return unbuilt(file)
		}
	}
	for _, obj := range set.Objects {
		if obj.GroupVersionKind().Group == "kustomize.config.k8s.io" {
			return unbuilt(obj.Position.File)
		}
	}
	return nil
}

func unbuilt(file string) *manifest.Error {
	return &manifest.Error{Position: manifest.Position{File: file}, Problem: "this is for Kustomize, which must build its folder first: " +
		"in place of -f, give " + display.Command("-k", asPath(filepath.Dir(file)))}
}

// chartOf returns the chart that a file is the archive, the description, the values or a template of.
func chartOf(file string) (chart string, found bool) {
	if filepath.Ext(file) == ".tgz" {
		return file, true
	}
	name := filepath.Base(file)
	ofChart := name == "Chart.yaml" || strings.HasPrefix(name, "values")
	for folder := filepath.Dir(file); ; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "Chart.yaml")); err == nil && ofChart {
			return folder, true
		}
		if ofChart = filepath.Base(folder) == "templates"; folder == filepath.Dir(folder) {
			return "", false
		}
	}
}

// asPath keeps Helm from taking a folder for the name of a chart in a repository.
func asPath(name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return name
	}
	return "./" + name
}
