// Package server makes plain requests to a control plane, for the chores around a scenario:
// finding resources, waiting for a CRD, and cleaning up.
package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 25 * time.Millisecond
	// informerDelay is left for a changed schema to reach the handler, which nothing shows.
	informerDelay = 300 * time.Millisecond
)

// JSON is the content type of a whole object.
const JSON = "application/json"

// Client talks to one server.
type Client struct {
	Host string
	HTTP *http.Client
}

// New returns a client for the server of config.
func New(config *rest.Config) (*Client, error) {
	client, err := rest.HTTPClientFor(config)
	return &Client{Host: config.Host, HTTP: client}, err
}

// Do gives the status code and the JSON of the answer. A refusal is no error.
func (c *Client) Do(ctx context.Context, method, path, contentType string, body []byte) (int, object.Map, error) {
	response, err := c.send(ctx, method, path, contentType, body)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || !strings.Contains(response.Header.Get("Content-Type"), "json") {
		return response.StatusCode, nil, err
	}
	reply, err := object.ParseJSON(data)
	return response.StatusCode, object.AsMap(reply), err
}

// Warnings posts an object, and gives the Warning headers of the answer, which may be a refusal.
func (c *Client) Warnings(ctx context.Context, path string, body []byte) ([]string, error) {
	response, err := c.send(ctx, http.MethodPost, path, JSON, body)
	if err != nil {
		return nil, err
	}
	return response.Header.Values("Warning"), response.Body.Close()
}

func (c *Client) send(ctx context.Context, method, path, contentType string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	return c.HTTP.Do(request)
}

// Get gives nil for what is not there.
func (c *Client) Get(ctx context.Context, path string) (object.Map, error) {
	code, reply, err := c.Do(ctx, http.MethodGet, path, JSON, nil)
	switch {
	case err != nil || code == http.StatusNotFound:
		return nil, err
	case code != http.StatusOK:
		return nil, fmt.Errorf("GET %s: %d %s", path, code, reply.String("message"))
	default:
		return reply, nil
	}
}

// Version gives the server's, as in "v1.34.3".
func (c *Client) Version(ctx context.Context) (string, error) {
	version, err := c.Get(ctx, "/version")
	return version.String("gitVersion"), err
}

// Root gives the path of an API version.
func Root(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// PathOf gives the path of an object. An empty namespace means default, where the kind has any.
func (c *Client) PathOf(ctx context.Context, apiVersion, kind, namespace, name string) (string, error) {
	list, err := c.Get(ctx, Root(apiVersion))
	if err != nil {
		return "", err
	}
	for _, resource := range list.Maps("resources") {
		if resource.String("kind") != kind || strings.Contains(resource.String("name"), "/") {
			continue
		}
		scope := ""
		if resource.Bool("namespaced") && namespace == "" {
			scope = "/namespaces/default"
		} else if resource.Bool("namespaced") {
			scope = "/namespaces/" + namespace
		}
		return Root(apiVersion) + scope + "/" + resource.String("name") + "/" + name, nil
	}
	return "", fmt.Errorf("the server has no kind %s in %s", kind, apiVersion)
}

// AwaitServed returns once each served version of a CRD is in discovery and in OpenAPI.
func (c *Client) AwaitServed(ctx context.Context, crd object.Map) error {
	for _, version := range crd.Maps("spec", "versions") {
		if !version.Bool("served") {
			continue
		}
		root, plural := Root(crd.String("spec", "group")+"/"+version.String("name")), crd.String("spec", "names", "plural")
		err := Await(ctx, root+"/"+plural+" to be served", func() bool {
			document, _ := c.Get(ctx, "/openapi/v3"+root)
			discovered, _ := c.Get(ctx, root)
			return discovered != nil && document.Has("paths", root+"/"+plural)
		})
		if err != nil {
			return err
		}
	}
	time.Sleep(informerDelay)
	return nil
}

// Remove deletes the object at a path, whatever holds it, and returns once it is gone. A controller
// may have made another by then, as it does with a default account.
func (c *Client) Remove(ctx context.Context, path string) error {
	doomed, _ := c.Get(ctx, path) // if this fails, so does the wait
	return Await(ctx, path+" to go away", func() bool {
		// A refusal here shows as an object that stays.
		_, obj, _ := c.Do(ctx, http.MethodDelete, path+"?gracePeriodSeconds=0&propagationPolicy=Background", JSON, nil)
		if isHeld(obj) {
			_, obj, _ = c.Do(ctx, http.MethodPatch, path, string(types.MergePatchType), []byte(`{"metadata":{"finalizers":null}}`))
		}
		if obj.String("kind") == "Namespace" {
			obj.Remove("spec")
			body, _ := json.Marshal(obj)
			_, _, _ = c.Do(ctx, http.MethodPut, path+"/finalize", JSON, body)
		}
		left, err := c.Get(ctx, path)
		return err == nil && (left == nil || doomed != nil && left.String("metadata", "uid") != doomed.String("metadata", "uid"))
	})
}

// isHeld leaves a CRD its own finalizer, under which the server deletes the CRD's objects.
func isHeld(obj object.Map) bool {
	finalizers := obj.Strings("metadata", "finalizers")
	return len(finalizers) > 0 && !slices.Contains(finalizers, "customresourcecleanup.apiextensions.k8s.io")
}

// Await polls until done reports true, for at most a minute.
func Await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
	return nil
}
