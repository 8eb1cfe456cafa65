// Package ssa is server-side apply as pure functions. [Apply] merges a manifest into a live object,
// and [Update] records the owners of any other write. Both do what the API server's field manager
// does, and keep metadata.managedFields as it would.
//
// The rules of an apply, in order:
//
//  1. If the live object has no managedFields, "before-first-apply" becomes the owner of its fields.
//  2. Maps and structs merge by key, keyed lists by their keys and sets by value. Any other list,
//     and an atomic map, is replaced whole.
//  3. A field that the manager applied last time and now leaves out is removed, unless another
//     manager owns it too.
//  4. To change a field that another manager owns is a conflict. With [Options.ForceConflicts] the
//     field changes hands instead. To apply the value that it has already is to share it.
//  5. The manager "kubectl" has no conflict over a field that still has the value in the
//     last-applied annotation, and keeps that annotation up to date where there is one.
//  6. The manager owns the fields of its manifest, and no others.
//
// An update never conflicts: it takes each field that it changes. Beyond ten updaters, the oldest
// are folded into "ancient-changes". A stored object without managedFields stays without.
//
// Where the kind has a status subresource, a write to the main resource neither changes nor owns
// status, and a write to status neither changes nor owns spec. What a write to status does to
// metadata depends on the kind and the release, and is the same here as in package cluster.
//
// This is the merge and no more. The result is not defaulted, validated or put in canonical
// spelling, and a map or a list that the apply emptied is null. Package cluster does those steps,
// the scale subresource and the rules of single kinds. It also converts between API versions: here
// a built-in kind's entry at another version counts as it stands, and is an error if it owns a
// field that this version lacks. Conversion webhooks are never called.
//
// A live object may have fields that the kind's schema lacks, as one from a later release does. They
// are kept, with their owners. In a manifest such a field is an error.
//
// An object may lack apiVersion and kind, as one from a typed client does. The result has them.
//
// Inputs are never changed, and results share no memory with them.
package ssa
