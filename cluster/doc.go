// Package cluster is the write path of kube-apiserver over a store in memory.
//
// Every write goes through one pipeline, in the server's order:
//
//  1. The request is merged with the stored object, if it is a patch or an apply.
//  2. The result is decoded as the kind's typed object would be, or pruned by its
//     CustomResourceDefinition, and gets its defaults.
//  3. managedFields are brought up to date.
//  4. The mutating admission plugins run, and then the mutating hooks. Nobody owns what they add.
//  5. The server's own fields are set: status is kept apart from the rest, and the generation,
//     addresses and the like are filled in.
//  6. The object is validated, and then the validating plugins and hooks run. Quotas come last.
//  7. It is stored, unless this is a dry run or nothing changed.
//
// A refused request leaves the store as it was, except that a create which fails as existing has
// been charged to its quotas, as on the server. Its error is an apimachinery status error with the
// server's code, reason and causes, so apierrors.IsNotFound and its kin work. It may also wrap an
// openapi.FieldError, an openapi.UnknownKindError or an ssa.ConflictError.
//
// The server answers 404 both for a missing object and for a kind that it does not serve, so
// apierrors.IsNotFound holds for both. meta.IsNoMatchError holds only for the kind: ask it first.
//
// An object or key of a namespaced kind that names no namespace is in "default".
//
// A stock cluster collects garbage, empties a deleted Namespace and makes default accounts before
// the call returns; see docs/deletion.md. No other controller runs, so nothing creates Pods or fills
// in status; [Options.ReadyWorkloads] makes up a status for clients that wait.
//
// No webhook is called: the cluster warns where one would see a request; see [WithWarnings].
// docs/admission.md lists the plugins, and docs/fidelity.md all that is not modelled.
package cluster
