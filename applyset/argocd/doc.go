// Package argocd does what Argo CD 3.4 does in one sync of an Application, through an
// [applyset.Client], and says whether the Application is Synced afterwards.
//
// [Sync] takes these steps:
//
//  1. Each object gets the destination's namespace if it needs one, and the Application's tracking id.
//  2. The objects are compared with the live ones. If that fails, nothing is written.
//  3. The destination's namespace is created, if that is asked for or the manifests have it.
//  4. Phase by phase and wave by wave, what left the manifests is pruned, and then the objects are
//     written by kind and name. A failure ends the sync once its wave is done.
//  5. The objects are compared again.
//
// An object is written by kubectl's client-side apply, unless ServerSideApply=true or Replace=true
// is among the sync options. Nothing is ever a conflict: Argo CD overwrites every other manager.
//
// Every hook is taken to succeed, and every wave to become healthy at once. Nothing is rendered: the
// manifests are what the Application's source gives. docs/gitops.md lists what else is not modelled.
package argocd
