package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

const (
	maxMessageBytes = 1000
	maxCauseBytes   = 400
)

// recorder plays one scenario. kubeapply only reads the scenario, and has no other part in it.
type recorder struct {
	tap *tap
	// tapped makes the requests that are steps.
	tapped  *server.Client
	home    home
	objects *objects
	uids    transcript.UIDs
}

// record leaves the server as it found it.
func record(ctx context.Context, on plane, name string, scenario *fixtures.Scenario) (_ *transcript.File, _ transcript.Given, err error) {
	client, err := server.New(on.config)
	if err != nil {
		return nil, "", err
	}
	given, err := givenIn(name, scenario)
	if err != nil {
		return nil, "", err
	}
	r := &recorder{tap: &tap{next: client.HTTP.Transport}, objects: &objects{client: client, stock: scenario.Stock, settled: on.settled}}
	r.tapped = &server.Client{Host: client.Host, HTTP: &http.Client{Transport: r.tap}}
	proxy, err := startProxy(client.Host, r.tap)
	if err != nil {
		return nil, "", err
	}
	defer proxy.Close()
	if r.home, err = newHome(proxy.URL); err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, r.objects.removeAll(ctx), os.RemoveAll(string(r.home))) }()

	for i, step := range scenario.Setup {
		step.Expect = cmp.Or(step.Expect, fixtures.ExpectOK)
		if _, err := r.expectedStep(ctx, step); err != nil {
			return nil, "", fmt.Errorf("setup step %d: %w", i+1, err)
		}
	}
	file := &transcript.File{}
	for i, step := range scenario.Steps {
		result, err := r.expectedStep(ctx, step)
		if err != nil {
			return nil, "", fmt.Errorf("step %d: %w", i+1, err)
		}
		file.Steps = append(file.Steps, result)
	}
	file.Steps = r.uids.Named(file.Steps)
	file.Kubernetes, err = client.Version(ctx)
	return file, given, err
}

func givenIn(name string, scenario *fixtures.Scenario) (transcript.Given, error) {
	text, err := os.ReadFile(name)
	for _, step := range slices.Concat(scenario.Setup, scenario.Steps) {
		text = fmt.Appendf(text, "\n%s\n%s", step.Manifest, step.Patch)
		if step.Folder == nil {
			continue
		}
		names, _ := fs.Glob(step.Folder, "*") // fails only for a bad pattern
		for _, name := range names {
			manifest, failure := fs.ReadFile(step.Folder, name)
			text, err = fmt.Appendf(text, "\n%s", manifest), errors.Join(err, failure)
		}
	}
	return transcript.Given(text), err
}

// startProxy listens on loopback.
func startProxy(host string, transport http.RoundTripper) (*httptest.Server, error) {
	target, err := url.Parse(host)
	if err != nil {
		return nil, err
	}
	return httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0), // Helm leaves its watches open when it ends
	}), nil
}

// expectedStep fails if the real tools go against the step's expectation, so that nothing is recorded.
func (r *recorder) expectedStep(ctx context.Context, step fixtures.Step) (object.Map, error) {
	result, err := r.step(ctx, step)
	if unmet := transcript.Unmet(string(step.Expect), result); err == nil && unmet != "" {
		return nil, errors.New(strings.Join(append([]string{unmet}, result.Strings("stderr")...), "\n"))
	}
	return result, err
}

func (r *recorder) step(ctx context.Context, step fixtures.Step) (object.Map, error) {
	if err := r.uids.Fill(&step.Manifest, &step.Patch); err != nil {
		return nil, err
	}
	result, err := r.perform(ctx, step)
	writes, refused := r.tap.take()
	if err := cmp.Or(refused, err); err != nil {
		return nil, err
	}
	add := func(key string, item any) {
		if !slices.ContainsFunc(result.List(key), func(other any) bool { return object.Equal(item, other) }) {
			result[key] = append(result.List(key), item)
		}
	}
	clientSide := step.Op == fixtures.Apply && step.ServerSide != fixtures.On
	for _, w := range writes {
		if patch, err := object.ParseJSON(w.body); err == nil && clientSide && w.method == http.MethodPatch && w.contentType != string(types.ApplyPatchType) {
			add("patches", patch)
		}
		switch {
		case w.code >= http.StatusBadRequest && !result.Bool("ok"):
			add("errors", shortStatus(w.reply))
		case w.code >= http.StatusBadRequest || w.method == http.MethodDelete:
		case w.dryRun() && step.Op == fixtures.Flux: // its dry runs are its own business
		case w.dryRun():
			result["returned"] = append(result.List("returned"), map[string]any(w.reply)) // the last counts, even if it repeats one
		default:
			if err := r.objects.watch(ctx, w); err != nil {
				return nil, err
			}
		}
	}
	if slices.ContainsFunc(writes, func(w write) bool { return w.code < http.StatusBadRequest && !w.dryRun() }) {
		if err := r.objects.settle(ctx); err != nil {
			return nil, err
		}
	}
	result["written"], result["deleted"], err = r.objects.changes(ctx)
	for _, obj := range result.Maps("written") {
		r.uids.Note(obj)
	}
	maps.DeleteFunc(result, func(_ string, value any) bool { return object.IsEmpty(value) })
	return result, err
}

func (r *recorder) perform(ctx context.Context, step fixtures.Step) (object.Map, error) {
	switch step.Op {
	case fixtures.Helm:
		return r.home.helm(ctx, step)
	case fixtures.ArgoCD:
		return r.argoCD(ctx, step)
	case fixtures.Flux:
		return r.home.flux(ctx, step)
	case fixtures.Patch, fixtures.Scale, fixtures.Delete:
		code, err := r.request(ctx, step)
		return object.Map{"ok": code < http.StatusBadRequest}, err
	default:
		return r.home.kubectl(ctx, step)
	}
}

func (r *recorder) request(ctx context.Context, step fixtures.Step) (code int, err error) {
	target := step.Target
	path, err := r.tapped.PathOf(ctx, target.APIVersion, target.Kind, target.Namespace, target.Name)
	if err != nil {
		return 0, err
	}
	as := func(fallback string) string {
		return "?fieldManager=" + url.QueryEscape(cmp.Or(step.Manager, fallback))
	}
	switch step.Op {
	case fixtures.Delete:
		if policy := transcript.PropagationPolicy(string(step.Propagation)); policy != nil {
			path += "?propagationPolicy=" + string(*policy)
		}
		code, _, err = r.tapped.Do(ctx, http.MethodDelete, path, server.JSON, nil)
	case fixtures.Scale:
		var body []byte
		if body, err = r.scaleBody(ctx, path, step); err == nil {
			code, _, err = r.tapped.Do(ctx, http.MethodPut, path+"/scale"+as(wellknown.ControllerManager), server.JSON, body)
		}
	default:
		if step.Subresource != "" {
			path += "/" + step.Subresource
		}
		patchTypes := map[fixtures.PatchType]types.PatchType{"merge": types.MergePatchType, "json": types.JSONPatchType}
		patchType := cmp.Or(patchTypes[step.PatchType], types.StrategicMergePatchType)
		code, _, err = r.tapped.Do(ctx, http.MethodPatch, path+as(wellknown.KubectlPatch), string(patchType), []byte(step.Patch))
	}
	return code, err
}

func (r *recorder) scaleBody(ctx context.Context, path string, step fixtures.Step) ([]byte, error) {
	parent, err := r.tapped.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{
		"apiVersion": "autoscaling/v1", "kind": "Scale",
		"metadata": map[string]any{"name": step.Target.Name, "resourceVersion": parent.Get("metadata", "resourceVersion")},
		"spec":     map[string]any{"replicas": step.Replicas},
	})
}

// shortStatus cuts messages, in which the server may print a whole object.
func shortStatus(status object.Map) map[string]any {
	short := object.Map{"code": status["code"], "reason": status.String("reason"), "message": cut(status.String("message"), maxMessageBytes)}
	for _, cause := range status.Maps("details", "causes") {
		cause["message"] = cut(cause.String("message"), maxCauseBytes)
		short.Ensure("details")["causes"] = append(short.List("details", "causes"), map[string]any(cause))
	}
	return short
}
