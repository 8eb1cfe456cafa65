// Package remote connects kubeapply to a real cluster.
//
// [Plan] explains what an apply would do there. It reads what it needs and sends nothing but GET, so
// the rights to get and list are enough. [Client] lets package applyset and its tools really apply.
//
// docs/cluster.md says what is read, and what becomes unchecked without the right to read it.
package remote
