// Command envtest stores one custom resource on envtest, with the binaries in KUBEBUILDER_ASSETS.
package main

import (
	"errors"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kubeapply/kubeapply/tools/bench/coldstart/firstresource"
)

func main() {
	firstresource.Main(func(folder string) (*rest.Config, func() error, error) {
		environment := &envtest.Environment{
			CRDDirectoryPaths: []string{folder}, UseExistingCluster: ptr.To(false), // whatever USE_EXISTING_CLUSTER says
			ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: 3 * time.Minute,
		}
		// Without these, the server needs a route out of the machine to find its own address.
		environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
		config, err := environment.Start()
		if err != nil {
			return nil, nil, errors.Join(err, environment.Stop())
		}
		return config, environment.Stop, nil
	})
}
