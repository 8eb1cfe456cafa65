// Package explain says what an apply would do to each field, and why.
//
// [Plan] starts from a dump of live objects, and [PlanOn] from a [cluster.Cluster]. Both run the
// manifests through the real engines, as kubectl, Helm, Flux or Argo CD would, and return a [Report].
// [History] follows one field through a list of writes. Package render writes these for people.
//
// The rules:
//
//   - Every leaf that changes is covered by exactly one [Finding]. A leaf is a single value, an
//     empty map or list, or a list whose items have no keys. Bookkeeping gets none: managedFields,
//     last-applied, resourceVersion, generation, uid and timestamps.
//   - What does not happen is found too: a field that is left behind, ignored or sent for ever.
//   - A finding has the first [Cause] that fits. That follows from the live object, its owners, the
//     manifest, the last manifest and the result, and never from a field's name.
//   - The last manifest is last-applied (for client-side apply, and for the server-side manager
//     "kubectl"), Helm's last release, or else [Options].Previous. Without one, a server-side
//     applier's own entry in managedFields shows what it dropped, and a value that may be a revert
//     is marked uncertain.
//   - A [Remedy] is offered only after it has worked on a fork.
//   - A Secret's values are masked in all of a report, unless [Options].ShowSecrets is set. A key of
//     stringData is reported under data.
//   - Inputs are not changed, and the same inputs give the same report.
package explain
