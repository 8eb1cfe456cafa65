// Package threeway is client-side apply as pure functions: the patch that kubectl apply sends, the
// last-applied annotation, and what a patch does to an object.
//
// [Diff] looks at three sides: the manifest, the live object, and the last manifest, which is kept
// in the live object's last-applied annotation. The rules:
//
//  1. A field in the manifest is set, whoever changed it since. That is how replicas revert.
//  2. A field that is in the last manifest and not in this one is deleted, as is one set to null.
//  3. Any other field is left alone.
//  4. In a built-in kind, a list with a patch strategy merges by its one merge key, such as a
//     container's name. Other lists are replaced whole, and so is every list of a custom resource.
//
// Where the kind is given, an object may lack apiVersion and kind, as one from a typed client does.
//
// Nothing here defaults, validates or tracks ownership; package cluster does that. Inputs are never
// changed, and results share no memory with them. An input that cannot be used gives an
// [openapi.FieldError], which names the field and quotes no value.
package threeway
