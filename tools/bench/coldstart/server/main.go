// Command server stores one custom resource on package apiserver.
package main

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/tools/bench/coldstart/firstresource"
)

func main() {
	firstresource.Main(func(folder string) (*rest.Config, func() error, error) {
		server, err := apiserver.New(context.Background(), apiserver.Options{CRDPaths: []string{folder}})
		if err != nil {
			return nil, nil, err
		}
		return server.Config(), func() error {
			server.Close()
			return nil
		}, nil
	})
}
