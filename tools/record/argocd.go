package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

const (
	applications = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/"
	refreshKey   = "argocd.argoproj.io/refresh"
	// argoCDCacheDelay is left for a write to reach the cache that Argo CD compares with, which nothing shows.
	argoCDCacheDelay = time.Second
)

func needsArgoCD(scenario *fixtures.Scenario) bool {
	return slices.ContainsFunc(slices.Concat(scenario.Setup, scenario.Steps), func(step fixtures.Step) bool { return step.Op == fixtures.ArgoCD })
}

// argoCD has the real controller sync a commit of the step's manifest. Its writes do not pass the tap.
func (r *recorder) argoCD(ctx context.Context, step fixtures.Step) (object.Map, error) {
	app := application{r.objects.client, cmp.Or(step.Name, "app")}
	repository, commit, err := r.home.commit(ctx, step)
	if err != nil {
		return nil, err
	}
	spec := ptr.Deref(step.Spec, fixtures.GitOpsSpec{})
	err = app.setSpec(ctx, map[string]any{
		"project":     "default",
		"source":      map[string]any{"repoURL": "file://" + repository, "path": ".", "targetRevision": commit},
		"destination": map[string]any{"name": "in-cluster", "namespace": cmp.Or(step.Namespace, "default")},
		"syncPolicy":  map[string]any{"syncOptions": spec.SyncOptions},
		// An empty list, unlike none, keeps a sync from reusing the last comparison, even a failed one.
		"ignoreDifferences": append([]argocd.IgnoreRule{}, spec.IgnoreDifferences...),
	})
	if err == nil {
		_, err = app.compare(ctx)
	}
	if err != nil {
		return nil, err
	}
	operation, err := app.sync(ctx, map[string]any{"revision": commit, "prune": !step.NoPrune, "syncOptions": spec.SyncOptions})
	if err != nil {
		return nil, err
	}
	for _, resource := range operation.Maps("syncResult", "resources") {
		if err := r.watchSynced(ctx, resource); err != nil {
			return nil, err
		}
	}
	if err := r.objects.settle(ctx); err != nil {
		return nil, err
	}
	result := object.Map{"tool": string(step.Op), "ok": operation.String("phase") == "Succeeded"}
	if !result.Bool("ok") {
		result["stderr"] = lines(cut(operation.String("message"), maxStderrBytes))
	}
	status, err := app.compare(ctx)
	if status != "Unknown" {
		result["status"] = status
	}
	return result, err
}

// watchSynced follows an object that a sync names, if there is one.
func (r *recorder) watchSynced(ctx context.Context, resource object.Map) error {
	client, apiVersion := r.objects.client, strings.TrimPrefix(resource.String("group")+"/"+resource.String("version"), "/")
	path, unserved := client.PathOf(ctx, apiVersion, resource.String("kind"), resource.String("namespace"), resource.String("name"))
	if unserved != nil || resource.String("name") == "" {
		return ctx.Err()
	}
	stored, err := client.Get(ctx, path)
	if stored == nil {
		return err
	}
	return r.objects.watch(ctx, write{url: &url.URL{Path: path}, reply: stored})
}

// commit makes a repository that has only the step's input.
func (h home) commit(ctx context.Context, step fixtures.Step) (repository, commit string, err error) {
	if repository, err = os.MkdirTemp(string(h), "git-"); err != nil {
		return "", "", err
	}
	if step.Folder != nil {
		err = os.CopyFS(repository, step.Folder)
	} else {
		err = os.WriteFile(filepath.Join(repository, filepath.Base(cmp.Or(step.File, "manifest.yaml"))), []byte(step.Manifest), 0o600)
	}
	if err != nil {
		return "", "", err
	}
	var output []byte
	for _, args := range []string{"init", "add .", "-c user.name=record -c user.email=record@example.com commit --message=step", "rev-parse HEAD"} {
		git := exec.CommandContext(ctx, "git", strings.Fields(args)...)
		git.Dir, git.Env = repository, []string{"HOME=" + string(h)}
		if output, err = git.CombinedOutput(); err != nil {
			return "", "", fmt.Errorf("git %s: %w\n%s", args, err, output)
		}
	}
	return repository, strings.TrimSpace(string(output)), nil
}

// application is driven as the command argocd drives one, by writes that the controller answers.
type application struct {
	client *server.Client
	name   string
}

func (a application) setSpec(ctx context.Context, spec map[string]any) error {
	bare := map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": map[string]any{"name": a.name}}
	return errors.Join(a.patch(ctx, types.ApplyPatchType, bare), a.patch(ctx, types.MergePatchType, map[string]any{"spec": spec}))
}

// compare returns the sync status once the Application has been compared with the cluster as it is now.
func (a application) compare(ctx context.Context) (string, error) {
	time.Sleep(argoCDCacheDelay)
	request := object.Map{}
	request.Ensure("metadata", "annotations")[refreshKey] = "normal"
	app, err := a.ask(ctx, request, func(app object.Map) bool { return !app.Has("metadata", "annotations", refreshKey) })
	return app.String("status", "sync", "status"), err
}

// sync returns the state of the operation once that is over.
func (a application) sync(ctx context.Context, operation map[string]any) (object.Map, error) {
	request := map[string]any{"operation": map[string]any{"sync": operation}, "status": map[string]any{"operationState": nil}}
	app, err := a.ask(ctx, request, func(app object.Map) bool { return !app.Has("operation") && app.Has("status", "operationState") })
	return app.Map("status", "operationState"), err
}

func (a application) ask(ctx context.Context, request map[string]any, answered func(object.Map) bool) (app object.Map, err error) {
	if err := a.patch(ctx, types.MergePatchType, request); err != nil {
		return nil, err
	}
	err = server.Await(ctx, "Argo CD", func() bool {
		app, _ = a.client.Get(ctx, applications+a.name) // if this keeps failing, so does the wait
		return app != nil && answered(app)
	})
	if err != nil {
		return nil, fmt.Errorf("%w; its last word was %q", err, app.String("status", "operationState", "message"))
	}
	return app, nil
}

func (a application) patch(ctx context.Context, patchType types.PatchType, patch map[string]any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	code, reply, err := a.client.Do(ctx, http.MethodPatch, applications+a.name+"?fieldManager=record", string(patchType), body)
	if err == nil && code >= http.StatusBadRequest {
		err = fmt.Errorf("writing the Application %s: %s", a.name, reply.String("message"))
	}
	return err
}
