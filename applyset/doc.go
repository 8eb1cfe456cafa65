// Package applyset does what kubectl 1.34 does with a set of objects: [Apply], client-side or
// server-side, [Create] and [Replace]. It sends the writes that kubectl sends to a [Client], which a
// *cluster.Cluster is and a real client can be.
//
// The rules, in order:
//
//  1. Options that kubectl refuses together are an error, and nothing is written.
//  2. Every object's kind is looked up before the first write, so a custom resource beside its
//     definition fails, unless [Options.DependenciesFirst] is set.
//  3. An object without a namespace gets [Options.Namespace], or else [Options.DefaultNamespace].
//     A cluster-scoped one loses its namespace.
//  4. Objects are written one at a time, in the order of the set. A refused object does not stop
//     the others; a cancelled context does.
//  5. A server-side apply takes over the fields of the client-side apply that came before it.
//  6. With [Options.ApplySet], members that left the set are deleted, unless anything failed.
//
// An error names the object, the field, and the file and line, and unwraps to the server's status.
// The package keeps no state: calls may run at once if the client allows it.
package applyset
