// Package flux does what Flux's kustomize-controller 1.9 does in one reconciliation of a
// Kustomization, through an [applyset.Client].
//
// [Reconcile] takes these steps:
//
//  1. Each object gets the Kustomization's labels. None gets a default namespace. Most built-in kinds
//     pass through their Go types, which drops a misspelled field without an error.
//  2. The objects are put in stages: first CRDs, Namespaces and ClusterRoles, then the kinds that end
//     in Class, then the rest. A stage is sorted by kind.
//  3. Each object of a stage gets a dry run of a forced server-side apply. With force, a live object
//     whose dry run is invalid is deleted. Flux then takes over the fields that kubectl has written.
//  4. Once the whole stage has passed, the objects that differ are applied. That removes what kubectl
//     had added.
//  5. What was in the inventory and is no longer among the manifests is deleted.
//
// An error ends the run, and nothing is pruned. What was written or deleted before it stays so.
// Nothing is ever a conflict: Flux overwrites every other manager, unless an [IgnoreRule] covers the field.
//
// These labels or annotations, under kustomize.toolkit.fluxcd.io/, change that for one object:
//
//	reconcile: disabled, ssa: Ignore   it is neither applied nor pruned
//	ssa: IfNotPresent                  it is created, and never changed
//	ssa: Merge                         kubectl's fields are not taken over
//	force: enabled                     as [Options.Force]
//	prune: disabled                    it is not pruned
//
// Nothing is built: the manifests are what flux build kustomization prints. Nothing is waited for, and
// no health is checked. docs/gitops.md lists what else is not modelled.
package flux
