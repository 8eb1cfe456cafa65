// Package helm does what Helm 3.19 and Helm 4.2 do with a chart's rendered manifests: install,
// upgrade, rollback and uninstall. It sends the writes that Helm sends to an [applyset.Client],
// and keeps the history in a [Release] where Helm keeps it in Secrets.
//
// The rules, in order:
//
//  1. Hooks are set apart. The rest is sorted by kind.
//  2. Every object is read and its kind looked up before the first write. One fault refuses all.
//  3. Each object gets the label and the two annotations that mark it as the release's. One that
//     is new to the release and exists already must have them, unless [Options.TakeOwnership] is set.
//  4. Server-side, each object is applied by the manager "helm". Client-side, a built-in kind gets
//     a three-way patch from the last manifest, which undoes drift; a custom resource gets the
//     difference of the two manifests alone, which does not.
//  5. An upgrade or rollback goes on past a refused change to an object, and stops at one that it
//     cannot create. After either, the revision has failed and nothing is deleted.
//  6. Objects that left the release are deleted, unless helm.sh/resource-policy keeps them.
//  7. Hooks are created before and after all that, and deleted by their policies. Each is taken to
//     succeed, and one that is refused ends the action. Tests never run.
//
// An upgrade starts from the last revision that was deployed; a rollback and an uninstall start
// from the newest, even if it failed.
//
// Templates, a chart's crds folder and waiting are not modelled.
package helm
