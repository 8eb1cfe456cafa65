package inside

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Defaulter knows the defaults of built-in kinds, as a tool does that is built with Kubernetes' own code.
type Defaulter interface {
	// Default fills them in, in place, and reports whether it could.
	Default(kind *schema.Kind, decoded object.Map) bool
}

func (d Door[C]) defaulter() Defaulter {
	defaulter, _ := d.inside.(Defaulter)
	return defaulter
}

// Default asks client, if that is a [Defaulter] or embeds a cluster.
func Default(client any, kind *schema.Kind, decoded object.Map) bool {
	defaulter, _ := client.(Defaulter)
	if cluster, isCluster := client.(interface{ defaulter() Defaulter }); isCluster {
		defaulter = cluster.defaulter()
	}
	return defaulter != nil && defaulter.Default(kind, decoded)
}
