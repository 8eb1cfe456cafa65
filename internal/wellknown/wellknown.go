// Package wellknown has the names that Kubernetes and its tools write into objects.
package wellknown

import "path"

// LastAppliedAnnotation holds the manifest of kubectl's last client-side apply.
const LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// ToolingAnnotation names the tool, and its version, that manages an ApplySet.
const ToolingAnnotation = "applyset.kubernetes.io/tooling"

// The annotations in which an ApplySet's parent says where its members are.
const (
	ApplySetKindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	ApplySetNamespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
)

// RevisionAnnotation numbers the templates of a Deployment, on it and on its ReplicaSets.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// The finalizers that keep a deleted claim, and a deleted volume, while it is in use.
const (
	ClaimProtection  = "kubernetes.io/pvc-protection"
	VolumeProtection = "kubernetes.io/pv-protection"
)

// HelmHookAnnotation makes a document of a chart a hook, and lists the events at which it runs.
const HelmHookAnnotation = "helm.sh/hook"

// The labels of an ApplySet's parent and of its members.
const (
	ApplySetIDLabel     = "applyset.kubernetes.io/id"
	ApplySetPartOfLabel = "applyset.kubernetes.io/part-of"
)

// The field managers that kubectl uses unless it is given another.
const (
	KubectlClientSide = "kubectl-client-side-apply"
	KubectlServerSide = "kubectl"
	KubectlCreate     = "kubectl-create"
	KubectlReplace    = "kubectl-replace"
	KubectlPatch      = "kubectl-patch"
	// KubectlApplySet writes the parent of an ApplySet.
	KubectlApplySet = "kubectl-applyset"
	// KubectlLastApplied keeps [LastAppliedAnnotation] alive after a move to server-side apply.
	KubectlLastApplied = "kubectl-last-applied"
)

// KubectlApply returns the one of those that kubectl apply uses.
func KubectlApply(serverSide bool) string {
	if serverSide {
		return KubectlServerSide
	}
	return KubectlClientSide
}

// The field managers of other programs.
const (
	Helm              = "helm"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	// BeforeFirstApply is given the fields of an object that had no managedFields.
	BeforeFirstApply = "before-first-apply"
)

// Argo CD's names.
const (
	// ArgoCDPrefix starts each of its annotations.
	ArgoCDPrefix     = "argocd.argoproj.io/"
	ArgoCDTrackingID = ArgoCDPrefix + "tracking-id"
	// ArgoCD is the field manager of its applies. Its other writes name none, so they get ArgoCDProgram.
	ArgoCD        = "argocd-controller"
	ArgoCDProgram = "argocd-application-controller"
)

// IsManifestFile reports whether kubectl reads a file of this name when it is given the folder.
func IsManifestFile(name string) bool {
	extension := path.Ext(name)
	return extension == ".json" || extension == ".yaml" || extension == ".yml"
}
