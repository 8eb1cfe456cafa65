// Package manifest reads files as kubectl 1.34 does, and remembers where each field was written.
//
// The rules, in the order in which they apply:
//
//  1. A byte order mark selects UTF-8 or UTF-16. Without one the file is UTF-8, and bytes that are
//     not become U+FFFD.
//  2. A file that starts with "{" is a stream of JSON values. It may turn into YAML at its first
//     or second value. Any other file is YAML, split at each line that starts with "---".
//  3. YAML is read by the rules of version 1.1: yes, no, on and off are booleans, and 010 is 8.
//     Every key becomes a string. Of two equal keys the last wins. Empty documents are skipped.
//  4. A document that has "items" stands for its items.
//  5. A document that cannot be parsed, or lacks its apiVersion or kind, ends its file. One whose
//     metadata has a value of the wrong type is left out alone. Each is an [Error] of the [Set].
//
// The result is what kubectl would read even where that is not what the author meant; such places
// get a [Warning] with the fix. No warning or error quotes a Secret's value.
//
// Input past a limit on size, nesting, maps or aliases is refused with an [Error] that matches
// [ErrLimit] and names the limit.
package manifest
