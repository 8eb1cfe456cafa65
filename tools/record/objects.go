package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// objects follows what a scenario has written.
type objects struct {
	client  *server.Client
	stock   bool
	settled bool
	watched []*watched
}

// watched is one object, at the version that last wrote it.
type watched struct {
	group, version string
	// rest is its path after the version.
	rest string
	// last is how the previous step left it, or nil.
	last object.Map
}

func (w *watched) path() string { return w.group + "/" + w.version + "/" + w.rest }

// is reports whether the object is of a resource, such as "namespaces".
func (w *watched) is(resource string) bool {
	parts := strings.Split(w.rest, "/")
	return parts[len(parts)-2] == resource
}

// objectOf finds the object in the path of a write, which may be that of a collection or a subresource.
func objectOf(w write) *watched {
	parts := strings.Split(w.url.Path, "/")
	version := 2 // /api/v1
	if parts[1] == "apis" {
		version = 3
	}
	rest := parts[version+1:]
	length := 2 // resource and name
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		length = 4
	}
	rest = append(rest, w.reply.String("metadata", "name"))[:length]
	return &watched{group: strings.Join(parts[:version], "/"), version: parts[version], rest: strings.Join(rest, "/")}
}

func (o *objects) watch(ctx context.Context, w write) error {
	found := objectOf(w)
	if i := slices.IndexFunc(o.watched, func(known *watched) bool { return known.group == found.group && known.rest == found.rest }); i >= 0 {
		o.watched[i].version = found.version
	} else {
		o.watched = append(o.watched, found)
	}
	switch {
	case transcript.SettlesLater(w.reply):
		return o.awaitDefined(ctx, w.reply)
	case found.is(policies) && w.reply.String("spec", "paramKind", "apiVersion") == "v1":
		return o.keepWatched(ctx, w.reply.Map("spec", "paramKind"))
	default:
		return nil
	}
}

func (o *objects) changes(ctx context.Context) (written, deleted []any, err error) {
	var moved, gone []object.Map
	for _, w := range o.watched {
		code, now, err := o.client.Do(ctx, http.MethodGet, w.path(), server.JSON, nil)
		switch {
		case err != nil:
			return nil, nil, err
		case code == http.StatusOK:
			if transcript.Moved(w.last, now) {
				moved = append(moved, now)
			}
			w.last = now
		case code == http.StatusNotFound && w.last != nil:
			gone = append(gone, w.last)
			w.last = nil
		}
	}
	byID := func(a, b object.Map) int { return transcript.CompareIDs(a.ID(), b.ID()) }
	for _, obj := range slices.SortedFunc(slices.Values(moved), byID) {
		written = append(written, map[string]any(obj))
	}
	for _, obj := range slices.SortedFunc(slices.Values(gone), byID) {
		id := obj.ID()
		deleted = append(deleted, map[string]any{"apiVersion": obj["apiVersion"], "kind": id.Kind, "namespace": id.Namespace, "name": id.Name})
	}
	return written, deleted, nil
}

// removeAll takes bindings first, since a policy may forbid the rest. It takes CRDs and namespaces
// last, since what they hold needs them in order to go.
func (o *objects) removeAll(ctx context.Context) error {
	var failures []error
	remove := func(chosen func(*watched) bool) (found bool) {
		for _, w := range o.watched {
			if chosen(w) {
				found, failures = true, append(failures, o.client.Remove(ctx, w.path()))
			}
		}
		return found
	}
	if remove(func(w *watched) bool { return w.is(bindings) }) {
		failures = append(failures, o.settle(ctx))
	}
	holdsOthers := func(w *watched) bool { return w.is("namespaces") || w.is("customresourcedefinitions") }
	failures = append(failures, o.removeHelmRecords(ctx))
	remove(func(w *watched) bool { return !holdsOthers(w) })
	remove(holdsOthers)
	return errors.Join(append(failures, o.settle(ctx))...)
}

func (o *objects) removeHelmRecords(ctx context.Context) error {
	records, err := o.client.Get(ctx, "/api/v1/secrets?labelSelector=owner%3Dhelm")
	for _, secret := range records.Maps("items") {
		id := secret.ID()
		err = errors.Join(err, o.client.Remove(ctx, "/api/v1/namespaces/"+id.Namespace+"/secrets/"+id.Name))
	}
	return err
}
