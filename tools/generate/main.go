// Generate writes the tables that package openapi embeds. From the repository's root:
//
//	go -C tools run ./generate -assets DIR_OF_1.33 -assets DIR_OF_1.34
//
// Each folder holds a kube-apiserver and an etcd. docs/schemas.md describes the two routes.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/schema/table"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// moduleVersions are the releases for which no real server is at hand.
var moduleVersions = []string{"v0.35.12", "v0.36.8", "v0.37.2"}

func main() {
	var assets []string
	flag.Func("assets", "a `folder` with kube-apiserver and etcd; repeat it for each release", func(dir string) error {
		assets = append(assets, dir)
		return nil
	})
	out := flag.String("out", filepath.Join("..", "openapi", "data"), "the `folder` of the tables")
	modules := flag.String("modules", strings.Join(moduleVersions, " "), "the `versions` of k8s.io/api to make tables from")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, assets, strings.Fields(*modules), *out)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, assets, modules []string, out string) error {
	for _, dir := range assets {
		r, err := fromAssets(ctx, dir)
		if err != nil {
			return fmt.Errorf("the server in %s: %w", dir, err)
		}
		if err := save(r, out); err != nil {
			return err
		}
	}
	newest, err := newestVerified(out)
	if err != nil {
		return err
	}
	for _, version := range modules {
		r, err := fromModules(ctx, version, newest.Resources)
		if err != nil {
			return fmt.Errorf("k8s.io/api %s: %w", version, err)
		}
		if err := save(r, out); err != nil {
			return err
		}
	}
	return nil
}

// newestVerified returns the last table in a folder that came from a real server.
func newestVerified(dir string) (*table.Table, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Backward(paths) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if t := table.Read(string(text)); t.Verified {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%s has no table from a real server; give -assets", dir)
}

func fromAssets(ctx context.Context, dir string) (*release, error) {
	if err := os.Setenv(controlplane.AssetsVariable, dir); err != nil {
		return nil, err
	}
	server, err := controlplane.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer server.Stop() //nolint:errcheck // what was read stands, and the data is temporary
	return fromServer(ctx, server.Config())
}

func save(r *release, out string) error {
	text, err := r.table()
	if err != nil {
		return fmt.Errorf("release %s: %w", r.header.Release, err)
	}
	path := filepath.Join(out, r.header.Release+".txt")
	fmt.Printf("%s: %d kinds, %d bytes\n", path, len(r.resources), len(text))
	return os.WriteFile(path, []byte(text), 0o644)
}
