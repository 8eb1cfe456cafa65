// Package managedfields reads and edits metadata.managedFields: who owns which field of an object.
//
//   - [Decode] and [Encode] turn entries into values and back.
//   - [Owners] says who owns a path, [Owned] what a manager owns, and [Fields] both, for each field.
//   - [Extract] gives a manager's fields as a manifest.
//   - [Transfer], [Remove] and [Upgrade] change the owners and leave the values alone.
//
// The rules:
//
//   - No function changes its input, and no result shares memory with it.
//   - Paths print as conflicts spell them: .spec.template.spec.containers[name="web"].image.
//   - A path that you give is resolved against the object, because that spelling does not escape
//     the dots in a key such as example.com/zone. One that fits no field, or several, is an error.
//     Brackets settle it: .metadata.labels["example.com/zone"]. The first dot may be left out, and
//     an item may be named by its index or by enough of its keys.
//   - A kind tells which lists and maps are atomic. Where a function allows a nil kind, it goes by
//     the entries alone, and takes a field that is owned with nothing below it for atomic.
//   - With a kind, an object may lack apiVersion and kind, as one from a typed client does.
//   - An entry at another API version than the object's has that version's paths. They are shown
//     as they are and never converted.
//   - Corrupt entries and bad paths are an [*openapi.FieldError].
//
// kubectl prints managedFields only when it is given --show-managed-fields.
package managedfields
