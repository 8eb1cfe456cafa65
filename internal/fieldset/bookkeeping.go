package fieldset

import "slices"

// The fields that nobody owns, at the root and in metadata.
var (
	rootBookkeeping     = [...]Step{"f:apiVersion", "f:kind", "f:metadata"}
	metadataBookkeeping = [...]Step{
		"f:name", "f:namespace", "f:creationTimestamp", "f:selfLink", "f:uid", "f:clusterName",
		"f:generation", "f:managedFields", "f:resourceVersion",
	}
)

// Bookkeeping reports whether the path is one that the server keeps out of managedFields.
func (p Path) Bookkeeping() bool {
	if len(p) == 2 {
		return p[0] == "f:metadata" && slices.Contains(metadataBookkeeping[:], p[1])
	}
	return len(p) == 1 && slices.Contains(rootBookkeeping[:], p[0])
}

// WithoutBookkeeping returns the set less the paths that the server keeps out of managedFields.
func (t Tree) WithoutBookkeeping() Tree {
	for _, step := range rootBookkeeping {
		t = t.Disown(Path{step})
	}
	for _, step := range metadataBookkeeping {
		t = t.Disown(Path{"f:metadata", step})
	}
	return t
}
