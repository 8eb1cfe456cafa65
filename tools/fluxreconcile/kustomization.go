package main

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/object"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	fieldManager = "kustomize-controller"
	keyGroup     = "kustomize.toolkit.fluxcd.io"
)

// kustomization has the fields of Flux's object that bear on an apply.
type kustomization struct {
	Metadata struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Prune  bool `json:"prune"`
		Force  bool `json:"force"`
		Ignore []struct {
			Paths  []string           `json:"paths"`
			Target *jsondiff.Selector `json:"target"`
		} `json:"ignore"`
	} `json:"spec"`
	Status struct {
		Inventory struct {
			Entries []inventoryEntry `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

type inventoryEntry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}

func (k *kustomization) reconcile(ctx context.Context, resources *ssa.ResourceManager, manifests io.Reader) error {
	objects, err := utils.ReadObjects(manifests)
	if err != nil {
		return err
	}
	resources.SetOwnerLabels(objects, k.Metadata.Name, k.Metadata.Namespace)
	if err := normalize.UnstructuredList(objects); err != nil {
		return err
	}
	changes, err := resources.ApplyAllStaged(ctx, objects, k.applyOptions())
	if err != nil {
		return err
	}
	inventory := &k.Status.Inventory
	previous := inventory.Entries
	if inventory.Entries = entriesOf(changes.Entries); !k.Spec.Prune {
		return nil
	}
	left, err := leftOut(previous, inventory.Entries)
	if err != nil {
		return err
	}
	options := ssa.DefaultDeleteOptions()
	options.Inclusions, options.Exclusions = resources.GetOwnerLabels(k.Metadata.Name, k.Metadata.Namespace), switches("prune", "disabled")
	maps.Copy(options.Exclusions, pauses())
	changes, err = resources.DeleteAll(ctx, left, options)
	failed := slices.DeleteFunc(changes.Entries, func(change ssa.ChangeSetEntry) bool { return change.Action != ssa.UnknownAction })
	inventory.Entries = append(inventory.Entries, entriesOf(failed)...)
	return err
}

func entriesOf(changes []ssa.ChangeSetEntry) (entries []inventoryEntry) {
	for _, change := range changes {
		entries = append(entries, inventoryEntry{ID: change.ObjMetadata.String(), Version: change.GroupVersion})
	}
	return entries
}

// leftOut returns a bare object for each previous entry that is not a current one.
func leftOut(previous, current []inventoryEntry) (objects []*unstructured.Unstructured, err error) {
	for _, entry := range previous {
		if slices.ContainsFunc(current, func(other inventoryEntry) bool { return other.ID == entry.ID }) {
			continue
		}
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			return nil, err
		}
		obj := &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"namespace": id.Namespace, "name": id.Name}}}
		obj.SetGroupVersionKind(id.GroupKind.WithVersion(entry.Version))
		objects = append(objects, obj)
	}
	return objects, nil
}

// switches takes pairs of a key in Flux's group and a value.
func switches(pairs ...string) map[string]string {
	entries := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		entries[keyGroup+"/"+pair[0]] = pair[1]
	}
	return entries
}

func pauses() map[string]string { return switches("reconcile", "disabled", "ssa", "Ignore") }

// applyOptions are those that kustomize-controller 1.9 gives the library, but for shorter waits.
func (k *kustomization) applyOptions() ssa.ApplyOptions {
	options := ssa.ApplyOptions{
		Force: k.Spec.Force, ForceSelector: switches("force", "enabled"),
		ExclusionSelector: pauses(), IfNotPresentSelector: switches("ssa", "IfNotPresent"),
		WaitInterval: 200 * time.Millisecond, WaitTimeout: timeout / 2,
	}
	cleanup := &options.Cleanup
	cleanup.Exclusions, cleanup.Labels = switches("ssa", "Merge"), []string{"fluxcd.io/sync-gc-mark"}
	cleanup.Annotations = []string{"kubectl.kubernetes.io/last-applied-configuration", keyGroup + "/checksum", "fluxcd.io/sync-checksum"}
	cleanup.FieldManagers = []ssa.FieldManager{{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply}}
	for _, name := range []string{"kubectl", "before-first-apply", fieldManager} {
		cleanup.FieldManagers = append(cleanup.FieldManagers, ssa.FieldManager{Name: name, OperationType: metav1.ManagedFieldsOperationUpdate})
	}
	for _, rule := range k.Spec.Ignore {
		options.DriftIgnoreRules = append(options.DriftIgnoreRules, jsondiff.IgnoreRule{Selector: rule.Target, Paths: rule.Paths})
	}
	return options
}
