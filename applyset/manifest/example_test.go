package manifest_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
)

func ExampleRead() {
	set, err := manifest.Read("app.yaml", strings.NewReader(`apiVersion: v1
kind: ConfigMap
metadata:
  name: versions
data:
  1.10: supported
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: release
  labels:
    build: 42
`), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Objects[0].Object["data"], "at", set.Objects[0].Locate(".data"))
	fmt.Println(set.Warnings[0])
	fmt.Println(set.Err())
	// Output:
	// map[1.1:supported] at app.yaml:5
	// app.yaml:6: the key 1.10 is read as "1.1"; quote it
	// app.yaml:13: ConfigMap release: .metadata.labels.build: this is read as a number, not a string; quote this value
}
