package explain_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

// dump is from kubectl get -o yaml --show-managed-fields, after someone edited the colour.
const dump = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"data":{"colour":"red","size":"S"}}'
  managedFields:
  - {manager: kubectl-edit, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:colour": {}}}}
data: {colour: blue, size: S}
`

func ExamplePlan() {
	live, _ := manifest.Read("live.yaml", strings.NewReader(dump), manifest.Options{})
	next, _ := manifest.Read("settings.yaml", strings.NewReader(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: red, size: L}
`), manifest.Options{})

	report, err := explain.Plan(context.Background(), live.Unstructured(), next, explain.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings() {
		fmt.Printf("%s %s: %s -> %s %v\n", f.Cause, f.Path, f.Before, f.After, f.Managers)
		for _, remedy := range f.Remedies {
			fmt.Printf("  %s leaves %s\n", remedy.Action, remedy.After)
		}
	}
	// Output:
	// reverted .data.colour: "blue" -> "red" [kubectl-edit]
	//   match-live leaves "blue"
	//   hand-over leaves "blue"
	// declared .data.size: "S" -> "L" []
}

func ExampleHistory() {
	live, _ := manifest.Read("live.yaml", strings.NewReader(dump), manifest.Options{})
	writes := []explain.Write{{Label: "edit", Object: live.Unstructured()[0]}, {Label: "delete"}}

	changes, err := explain.History(".data.colour", writes, explain.HistoryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range changes {
		fmt.Printf("%s: [%s] owned by %v\n", change.Label, change.After, change.Managers)
	}
	// Output:
	// edit: ["blue"] owned by [kubectl-edit]
	// delete: [] owned by []
}
