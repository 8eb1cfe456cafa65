package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// fluxProgram is built from tools/fluxreconcile.
const fluxProgram = "fluxreconcile"

// flux has Flux's own library reconcile once. The Kustomization is a file, whose status outlasts the step.
func (h home) flux(ctx context.Context, step fixtures.Step) (object.Map, error) {
	if step.Folder != nil {
		return nil, errors.New("this recorder gives Flux one file of manifests, not a folder")
	}
	name := cmp.Or(step.Name, "app")
	file, kustomization := filepath.Join("flux", filepath.Base(name)+".json"), object.Map{}
	text, err := os.ReadFile(filepath.Join(string(h), file))
	if err == nil {
		err = json.Unmarshal(text, &kustomization)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	kustomization["metadata"] = map[string]any{"namespace": fluxrules.Namespace, "name": name}
	kustomization["spec"] = map[string]any{"prune": !step.NoPrune, "force": step.Force, "ignore": ptr.Deref(step.Spec, fixtures.GitOpsSpec{}).Ignore}
	if text, err = json.Marshal(kustomization); err != nil {
		return nil, err
	}
	manifests, err := h.writeInput(step)
	if err := errors.Join(err, h.write(file, string(text))); err != nil {
		return nil, err
	}
	result, err := h.run(ctx, fluxProgram, []string{fluxProgram, file, manifests})
	if err != nil {
		return nil, err
	}
	if said := strings.Join(result.Strings("stderr"), "\n"); strings.HasPrefix(said, fluxProgram+": ") {
		return nil, errors.New(said)
	}
	result["tool"] = string(fixtures.Flux)
	return result, nil
}
