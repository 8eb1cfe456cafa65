// Package openapi knows how each field of each kind merges.
//
// A [Catalog] is the kinds that a cluster serves. It comes from one of three places:
//
//   - [Builtin] and [Release] give the built-in kinds of an embedded Kubernetes release.
//   - [FromDocuments] reads a cluster's own OpenAPI v3, custom resources included.
//   - [Catalog.WithCRDs] adds custom resources to either, from their definitions.
//
// The rules:
//
//   - A catalog and its kinds never change and are safe for concurrent use. A kind is compiled when
//     it is first asked for.
//   - A kind that the catalog lacks is an [*UnknownKindError]. No schema is ever guessed.
//   - The two engines read different metadata. Server-side apply goes by list type, list keys and
//     map type; client-side apply goes by patch strategy and merge key, and only for built-in kinds.
//     [Kind.Field] gives both.
package openapi
