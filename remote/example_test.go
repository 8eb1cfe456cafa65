package remote_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/remote"
)

func ExamplePlan() {
	ctx := context.Background()
	// A server in memory stands in for your cluster, whose config would come from clientcmd.
	server, err := apiserver.New(ctx, apiserver.Options{})
	if err != nil {
		panic(err)
	}
	defer server.Close()
	client, err := remote.New(server.Config())
	if err != nil {
		panic(err)
	}
	release := func(colour string) *manifest.Set {
		text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: theme}\ndata: {colour: " + colour + "}"
		set, _ := manifest.Read("theme.yaml", strings.NewReader(text), manifest.Options{})
		return set
	}

	// This really applies.
	if _, err := applyset.Apply(ctx, client, release("red"), applyset.Options{}); err != nil {
		panic(err)
	}
	// This only reads.
	report, err := remote.Plan(ctx, client, release("blue"), explain.Options{})
	if err != nil {
		panic(err)
	}
	for _, f := range report.Objects[0].Findings {
		fmt.Printf("%s %s %s: %s -> %s\n", f.Object, f.Cause, f.Path, f.Before, f.After)
	}
	// Output: ConfigMap default/theme declared .data.colour: "red" -> "blue"
}
