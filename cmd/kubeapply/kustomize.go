package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
)

// kustomized builds a folder as kubectl apply -k does. A position is a line of what kubectl kustomize prints.
func kustomized(folder string, options manifest.Options) (*manifest.Set, error) {
	byKubectl := display.Command("kubectl", "kustomize", folder)
	network := goOffline()
	files := &kustomizeFiles{FileSystem: filesys.MakeFsOnDisk()}
	built, err := kustomize(files, folder)
	network.restore()
	switch {
	case network.asked != "":
		return nil, fmt.Errorf("-k: the kustomization needs %s, and -k fetches nothing; to fetch it, run %s | kubeapply plan -f -", network.asked, byKubectl)
	case files.triedToClone:
		return nil, fmt.Errorf("-k: the kustomization has a base in a Git repository, and -k fetches nothing; to fetch it, run %s | kubeapply plan -f -", byKubectl)
	case err != nil:
		return nil, fmt.Errorf("-k: %s", strings.NewReplacer(files.masks...).Replace(err.Error()))
	}
	options.Compact = true
	return manifest.Read(byKubectl, bytes.NewReader(built), options)
}

func kustomize(files filesys.FileSystem, folder string) (built []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the files in %s made Kustomize crash: %v", folder, cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // by kind, as in kubectl, unless the kustomization says otherwise
	resources, err := krusty.MakeKustomizer(options).Run(files, folder)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// kustomizeFiles is the disk, and notes what a message about a failed build needs.
type kustomizeFiles struct {
	filesys.FileSystem
	triedToClone bool
	// masks are pairs: a literal of a secretGenerator, which Kustomize quotes in its errors, and what to show for it.
	masks []string
}

func (f *kustomizeFiles) ReadFile(path string) ([]byte, error) {
	text, err := f.FileSystem.ReadFile(path)
	var kustomization types.Kustomization
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) && kustomization.Unmarshal(text) == nil {
		for _, generator := range kustomization.SecretGenerator {
			for _, literal := range generator.LiteralSources {
				if key, _, named := strings.Cut(literal, "="); named {
					f.masks = append(f.masks, literal, key+"="+display.Masked)
				} else if literal != "" {
					f.masks = append(f.masks, literal, display.Masked)
				}
			}
		}
	}
	return text, err
}

// RemoveAll is called only to clean up after a clone.
func (f *kustomizeFiles) RemoveAll(string) error {
	f.triedToClone = true
	return nil
}

// offline keeps Kustomize from fetching, for which it has no option. Nearly any path in any of its files may be
// a URL, so this takes away the two means that it has: the default HTTP transport, and the git on the PATH.
type offline struct {
	transport http.RoundTripper
	path      string
	// asked is a URL that Kustomize tried.
	asked string
}

func goOffline() *offline {
	o := &offline{transport: http.DefaultTransport, path: os.Getenv("PATH")}
	http.DefaultTransport = o
	_ = os.Setenv("PATH", "") // the name is valid
	return o
}

func (o *offline) restore() {
	http.DefaultTransport = o.transport
	_ = os.Setenv("PATH", o.path)
}

func (o *offline) RoundTrip(request *http.Request) (*http.Response, error) {
	address := *request.URL
	address.User, address.RawQuery = nil, "" // either may hold a token
	o.asked = address.String()
	return nil, errors.ErrUnsupported
}
