package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

// toolFlags say how the manifests are applied. They are spelled as kubectl and Helm spell them.
type toolFlags struct {
	kubectl    applyset.Options
	serverSide choice
	validate   choice
	overwrite  bool

	release       string
	helmVersion   int
	helmAction    choice
	helmRevision  int
	takeOwnership bool

	flux, argoCD string
}

func (f *toolFlags) register(command *cobra.Command) {
	f.serverSide, f.validate = oneOf("auto", "true", "false"), oneOf("strict", "warn", "ignore", "true", "false")
	f.helmAction = oneOf("auto", string(explain.HelmInstall), string(explain.HelmUpgrade), string(explain.HelmRollback), string(explain.HelmUninstall))

	flags := command.Flags()
	flags.StringVarP(&f.kubectl.Namespace, "namespace", "n", "", "the `namespace` of objects that name none")
	flags.VarPF(&f.serverSide, "server-side", "", "apply on the server; auto is off for kubectl, and Helm 4's own choice").NoOptDefVal = "true"
	flags.StringVar(&f.kubectl.Manager, "field-manager", "", "the applier's `name` (default: the tool's own)")
	flags.BoolVar(&f.kubectl.ForceConflicts, "force-conflicts", false, "take fields from other managers in a server-side apply")

	flags.BoolVar(&f.kubectl.Force, "force", false, "kubectl: delete and create an object whose patch is refused")
	flags.BoolVar(&f.overwrite, "overwrite", true, "kubectl: overwrite fields that others have changed")
	flags.VarPF(&f.validate, "validate", "", "kubectl: what becomes of unknown fields").NoOptDefVal = "strict"
	flags.StringVar(&f.kubectl.Subresource, "subresource", "", "kubectl: apply to this `subresource`, such as status")
	flags.StringVar(&f.kubectl.ApplySet, "applyset", "", "kubectl: prune by the ApplySet with this `parent`; the dump needs it and its members")
	flags.StringVarP(&f.kubectl.Selector, "selector", "l", "", "kubectl: apply only the manifests whose labels match this `query`, such as app=web")
	flags.BoolVar(&f.kubectl.Prune, "prune", false, "kubectl: delete what matches --selector and is not applied; implied by --applyset. Argo CD: a manual sync that prunes")
	flags.BoolVar(&f.kubectl.DependenciesFirst, "dependencies-first", false, "apply namespaces and CRDs before the rest, which kubectl does not")

	flags.StringVar(&f.release, "helm", "", "apply as Helm does, to the `release` of this name")
	flags.IntVar(&f.helmVersion, "helm-version", 4, "Helm: its major `version`, 3 or 4")
	flags.Var(&f.helmAction, "helm-action", "Helm: the command; auto is upgrade --install")
	flags.IntVar(&f.helmRevision, "helm-revision", 0, "Helm: the `revision` that a rollback returns to (default: the one before the newest)")
	flags.BoolVar(&f.takeOwnership, "take-ownership", false, "Helm: adopt objects that are not the release's")

	flags.StringVar(&f.flux, "flux", "", "apply as Flux does, for the live Kustomization of this `namespace/name`")
	flags.StringVar(&f.argoCD, "argocd", "", "sync as Argo CD does, for the live Application of this `name` or namespace/name")
}

func (f *toolFlags) forKubectl(command *cobra.Command) (_ explain.Options, _ manifest.Options, err error) {
	kubectl := f.kubectl
	kubectl.ServerSide, kubectl.NoOverwrite = f.serverSide.value == "true", !f.overwrite
	switch f.validate.value {
	case "warn":
		kubectl.Validate = applyset.ValidateWarn
	case "ignore", "false":
		kubectl.Validate = applyset.ValidateIgnore
	}
	if command.Flags().Changed("prune") && !kubectl.Prune && kubectl.ApplySet != "" {
		err = errors.New("--applyset always prunes, and so cannot go with --prune=false")
	}
	return explain.Options{Kubectl: kubectl}, manifest.Options{SkipValidation: kubectl.Validate == applyset.ValidateIgnore}, err
}

func (f *toolFlags) forHelm(command *cobra.Command) (_ explain.Options, _ manifest.Options, err error) {
	chosen := &explain.Helm{
		Release:  &helm.Release{Name: f.release, Namespace: f.kubectl.Namespace},
		Revision: f.helmRevision,
		Options: helm.Options{
			Version: f.helmVersion, Manager: f.kubectl.Manager, ForceConflicts: f.kubectl.ForceConflicts, TakeOwnership: f.takeOwnership,
		},
	}
	if f.helmAction.value != "auto" {
		chosen.Action = explain.HelmAction(f.helmAction.value)
	}
	if command.Flags().Changed("helm-revision") && chosen.Action != explain.HelmRollback {
		err = errors.New("--helm-revision needs --helm-action rollback")
	}
	if serverSide := f.serverSide.value == "true"; f.serverSide.value != "auto" {
		chosen.Options.ServerSide = &serverSide
	}
	return explain.Options{Helm: chosen}, manifest.Options{Helm: true, HelmVersion: f.helmVersion}, err
}

func (f *toolFlags) forFlux(*cobra.Command) (_ explain.Options, _ manifest.Options, err error) {
	namespace, name, _ := strings.Cut(f.flux, "/")
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		err = fmt.Errorf("--flux is %q, and must be a Kustomization's NAMESPACE/NAME, such as flux-system/apps", f.flux)
	}
	return explain.Options{Flux: &explain.Flux{Options: flux.Options{Namespace: namespace, Name: name}, FromLive: true}}, manifest.Options{Flux: true}, err
}

func (f *toolFlags) forArgoCD(command *cobra.Command) (_ explain.Options, _ manifest.Options, err error) {
	switch parts := strings.Split(f.argoCD, "/"); {
	case len(parts) > 2 || slices.Contains(parts, ""):
		err = fmt.Errorf("--argocd is %q, and must be an Application's NAME or NAMESPACE/NAME", f.argoCD)
	case command.Flags().Changed("prune") && !f.kubectl.Prune:
		err = errors.New("--prune=false cannot go with --argocd: without --prune, the Application says whether the sync prunes")
	}
	return explain.Options{ArgoCD: &explain.ArgoCD{Options: argocd.Options{Name: f.argoCD, Prune: f.kubectl.Prune}, FromLive: true}}, manifest.Options{}, err
}
