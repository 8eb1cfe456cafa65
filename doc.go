// Package kubeapply does what kubectl apply, Helm, Flux, Argo CD and kube-apiserver do to an object,
// without writing to a cluster, and says why. This package has no code: it is the tour.
//
// To learn what a release will do, start at [github.com/kubeapply/kubeapply/explain]. Its Plan
// takes live objects and manifests, and gives a cause for each field, and remedies that it has tried.
// To pin such behaviour in a test, start at [github.com/kubeapply/kubeapply/fixtures].
// To test code that takes a *rest.Config, start at [github.com/kubeapply/kubeapply/apiserver].
//
// Each package builds on those before it, and can be used without those after it:
//
//   - [github.com/kubeapply/kubeapply/openapi]: how each field of each kind merges.
//   - [github.com/kubeapply/kubeapply/managedfields]: who owns which field.
//   - [github.com/kubeapply/kubeapply/threeway]: the client-side merge, as pure functions.
//   - [github.com/kubeapply/kubeapply/ssa]: the server-side merge, as pure functions.
//   - [github.com/kubeapply/kubeapply/cluster]: the API server's write path over a store in
//     memory. It adds the defaults, validation and admission that a merge alone lacks.
//   - [github.com/kubeapply/kubeapply/applyset]: what kubectl does with a set of objects.
//     Its package manifest reads files, and its packages helm, flux and argocd do what those tools do.
//   - [github.com/kubeapply/kubeapply/explain]: why. Its package render writes that down.
//   - [github.com/kubeapply/kubeapply/fixtures]: scenarios and golden files.
//   - [github.com/kubeapply/kubeapply/apiserver]: a cluster over HTTP, in a test's own process.
//   - [github.com/kubeapply/kubeapply/remote]: a real cluster, to plan from or to apply to.
//
// These rules hold in all of them:
//
//   - Objects are *unstructured.Unstructured. Go values such as int and []string inside them are
//     taken as their JSON.
//   - Inputs are never changed, and results share no memory with them.
//   - Nothing panics or prints. Only apiserver and remote touch the network.
//   - The zero value of an options struct does what the real tool does without flags.
//   - A path is spelled as in a conflict: .spec.containers[name="web"].image.
//   - What is not modelled gives an error or a warning. docs/fidelity.md lists it.
package kubeapply
