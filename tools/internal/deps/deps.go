// Package deps holds go.mod's requirements in place until the packages that use them exist.
package deps

import (
	_ "github.com/kubeapply/kubeapply/internal/deps"
	_ "k8s.io/apimachinery/pkg/util/managedfields"
	_ "k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/kubernetes/fake"
	_ "k8s.io/client-go/tools/clientcmd"
	_ "sigs.k8s.io/controller-runtime/pkg/client/fake"
)
