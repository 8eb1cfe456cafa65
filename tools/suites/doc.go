// Package suites names the packages of controller-runtime whose own tests .ci/run runs on
// kubeapply serve. Importing them makes go mod tidy keep what those tests need.
package suites

import (
	_ "sigs.k8s.io/controller-runtime/pkg/cache"                     // informers, and so watch
	_ "sigs.k8s.io/controller-runtime/pkg/client"                    // every verb
	_ "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil" // create or update, with status
)
