// Command fluxreconcile does one reconciliation with Flux's own apply library, for the recorder. It is a
// module of its own, because that library needs a newer Go and a newer k8s.io than the other tools.
//
//	go -C tools/fluxreconcile build -o "$KUBEBUILDER_ASSETS/fluxreconcile"
//	fluxreconcile KUSTOMIZATION.json MANIFESTS.yaml
//
// It writes status.inventory back into the first file. The cluster is that of $KUBECONFIG. The exit code
// is 1 for a reconciliation that fails, and 2 if none could be tried.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// timeout ends a wait for an object that never goes, or never gets ready.
const timeout = 20 * time.Second

func main() {
	switch failure, err := run(os.Args[1:]); {
	case err != nil:
		fmt.Fprintln(os.Stderr, "fluxreconcile:", err)
		os.Exit(2)
	case failure != nil:
		fmt.Fprintln(os.Stderr, failure)
		os.Exit(1)
	}
}

func run(args []string) (failure, err error) {
	if len(args) != 2 {
		return nil, errors.New("give the file of a Kustomization and that of its manifests")
	}
	var k kustomization
	text, err := os.ReadFile(args[0])
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &k); err != nil {
		return nil, err
	}
	manifests, err := os.Open(args[1])
	if err != nil {
		return nil, err
	}
	defer manifests.Close()
	resources, err := resourceManager()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	failure = k.reconcile(ctx, resources, manifests)
	if text, err = json.Marshal(k); err != nil {
		return nil, err
	}
	return failure, os.WriteFile(args[0], text, 0o600)
}

// resourceManager checks one object at a time, so that a stage which fails always gets equally far.
func resourceManager() (*ssa.ResourceManager, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	return ssa.NewResourceManager(c, polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{}), ssa.Owner{Field: fieldManager, Group: keyGroup}), nil
}
