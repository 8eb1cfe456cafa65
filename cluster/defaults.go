package cluster

import (
	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

var _ inside.Defaulter = internals{}

func (internals) Default(kind *schema.Kind, decoded object.Map) bool {
	rules.Default(kind, decoded)
	return true
}
