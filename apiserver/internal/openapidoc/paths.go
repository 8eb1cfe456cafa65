package openapidoc

import (
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/apiserver/internal/discovery"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// operation is how a verb is asked for.
type operation struct {
	verb, method, action string
	onCollection         bool
	parameters           []string
}

func operations() []operation {
	// kubectl leaves validation to the server if a patch takes fieldValidation.
	write, choose := []string{"dryRun", "fieldManager", "fieldValidation"}, []string{"fieldSelector", "labelSelector"}
	remove := []string{"dryRun", "gracePeriodSeconds", "propagationPolicy"}
	page := []string{"allowWatchBookmarks", "continue", "limit", "resourceVersion", "resourceVersionMatch", "sendInitialEvents", "timeoutSeconds", "watch"}
	return []operation{
		{"list", "get", "list", true, slices.Concat(choose, page)},
		{"create", "post", "post", true, write},
		{"deletecollection", "delete", "deletecollection", true, slices.Concat(choose, remove)},
		{"get", "get", "get", false, nil},
		{"update", "put", "put", false, write},
		{"patch", "patch", "patch", false, slices.Concat(write, []string{"force"})},
		{"delete", "delete", "delete", false, remove},
	}
}

// addPaths adds a kind's URLs.
func addPaths(paths object.Map, kind *schema.Kind) {
	root := "/" + discovery.Version{GroupVersion: kind.GVK.GroupVersion()}.Path() + "/"
	collection, variables := root+kind.Resource, []string(nil)
	if kind.Namespaced {
		collection, variables = root+"namespaces/{namespace}/"+kind.Resource, []string{"namespace"}
	}
	add := func(path string, variables []string, op operation, gvk runtimeschema.GroupVersionKind) {
		item := paths.Ensure(path)
		item["parameters"], item[op.method] = parameters("path", variables), op.on(kind, gvk)
	}
	single, named := collection+"/{name}", append([]string{"name"}, variables...)
	for _, op := range operations() {
		switch {
		case !slices.Contains(discovery.Verbs(&kind.Listing), op.verb):
		case !op.onCollection:
			add(single, named, op, kind.GVK)
		case op.verb == "list":
			add(root+kind.Resource, nil, op, kind.GVK)
			fallthrough
		default:
			add(collection, variables, op, kind.GVK)
		}
		for _, sub := range discovery.Subresources(&kind.Listing) {
			if slices.Contains(sub.Verbs, op.verb) {
				add(single+"/"+sub.Name, named, op, sub.GVK)
			}
		}
	}
}

// on describes the operation for a kind. gvk is that of its bodies, which a subresource may change.
func (op operation) on(kind *schema.Kind, gvk runtimeschema.GroupVersionKind) object.Map {
	body, answer := object.Map{}, object.Map{"description": "OK"}
	if gvk == kind.GVK && op.method != "delete" {
		name := nameOf(kind)
		if op.verb == "list" {
			name = listNameOf(kind)
		}
		body["schema"] = v3.reference(name, object.Map{})
		answer["content"] = object.Map{"application/json": body}
	}
	if kind.Custom != nil { // a server names the parent even at its scale
		gvk = kind.GVK
	}
	out := object.Map{
		"x-kubernetes-action": op.action, schema.ExtGVK: gvkOf(gvk),
		"parameters": parameters("query", op.parameters), "responses": object.Map{"200": answer},
	}
	switch op.method {
	case "post", "put":
		out["requestBody"] = object.Map{"required": true, "content": object.Map{"*/*": body}}
	case "patch":
		out["requestBody"] = object.Map{"required": true, "content": patchTypes(kind)}
	}
	return out
}

// patchTypes is how kubectl learns whether to send a strategic merge patch.
func patchTypes(kind *schema.Kind) object.Map {
	content := object.Map{}
	for _, patchType := range [...]types.PatchType{types.ApplyPatchType, types.JSONPatchType, types.MergePatchType, types.StrategicMergePatchType} {
		if patchType != types.StrategicMergePatchType || kind.Custom == nil {
			content[string(patchType)] = object.Map{}
		}
	}
	return content
}

func parameters(in string, names []string) []any {
	list := make([]any, len(names))
	for i, name := range names {
		list[i] = object.Map{"name": name, "in": in, "required": in == "path", "schema": object.Map{"type": parameterType(name)}}
	}
	return list
}

func parameterType(name string) string {
	switch name {
	case "allowWatchBookmarks", "force", "sendInitialEvents", "watch":
		return "boolean"
	case "gracePeriodSeconds", "limit", "timeoutSeconds":
		return "integer"
	default:
		return "string"
	}
}
