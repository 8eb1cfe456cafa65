package explain

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file has the two remedies that delete an object. Each says what that costs.

// deletingFirst looks for an object of the same kind that is in the way, and that the tool would
// delete if it got that far: the old Service of a renamed one, which still has the node port.
func (s *wayOut) deletingFirst(ctx context.Context) *attempt {
	w := s.write
	leaving := w.tool.leaving(ctx, s.fork, w)
	deleting := func(keys ...types.NamespacedName) *attempt {
		return &attempt{manifest: w.sent, prepare: func(ctx context.Context, c *cluster.Cluster) (err error) {
			for _, key := range keys {
				err = errors.Join(err, c.Delete(ctx, w.kind.GVK, key, metav1.DeleteOptions{}))
			}
			return err
		}}
	}
	cures := func(keys []types.NamespacedName) bool { return s.replay(ctx, w, deleting(keys...)).after != nil }
	if len(leaving) == 0 || !cures(leaving) {
		return nil
	}
	leaving = fewest(nil, leaving, cures)
	a := deleting(leaving...)
	var names []string
	for _, key := range leaving {
		names = append(names, Ref{Kind: w.ref.Kind, Namespace: key.Namespace, Name: key.Name}.String())
		a.commands = append(a.commands, w.commandAbout(key, []string{"delete"}))
	}
	a.summary = sentence("first delete "+listed(names)+", which has left the manifests but is only deleted after this write",
		"what it serves or holds is lost from then on", s.takenAlong(ctx, leaving...))
	return a
}

// recreating deletes the object itself, so that the manifest creates it.
func (s *wayOut) recreating(ctx context.Context) *attempt {
	w := s.write
	if w.before == nil || w.subresource != "" {
		return nil
	}
	a := &attempt{manifest: w.sent, commands: []string{w.command([]string{"delete"})}}
	a.prepare = func(ctx context.Context, c *cluster.Cluster) error {
		return c.Delete(ctx, w.kind.GVK, w.key(), metav1.DeleteOptions{})
	}
	lost := "its UID, its status, whatever it holds or runs"
	if others := s.top.managers(byOthers); len(others) > 0 {
		lost += ", the fields set by " + listed(others)
	}
	a.summary = sentence("nothing else was found to work: delete the object, so that it is made again",
		"that loses "+lost+" and all that the server allocated to it", s.takenAlong(ctx, w.key()))
	return a
}

// takenAlong names the objects that go with some of the write's kind, but for those that are made again.
func (s *wayOut) takenAlong(ctx context.Context, keys ...types.NamespacedName) string {
	var gone []string
	for _, key := range keys {
		for _, lost := range lossesOfDeleting(ctx, s.fork, s.write.kind.GVK, key, metav1.DeleteOptions{}) {
			if !isMadeAgain(lost.Old) {
				gone = append(gone, lost.ID.String())
			}
		}
	}
	if len(gone) == 0 {
		return ""
	}
	return "it takes " + listed(slices.Compact(slices.Sorted(slices.Values(gone)))) + " along"
}

// leavingAmong returns the stored objects of a write's kind that were the tool's and are not in the manifests.
func leavingAmong(ctx context.Context, c *cluster.Cluster, w *write, manifests manifestIndex, wasOurs func(object.Map) bool) (keys []types.NamespacedName) {
	for _, obj := range listKnown(ctx, c, w.kind.GVK) {
		if content := contentOf(obj); manifests[content.ID()] == nil && wasOurs(content) {
			keys = append(keys, types.NamespacedName{Namespace: content.ID().Namespace, Name: content.ID().Name})
		}
	}
	return keys
}

// sentence joins the parts of a summary that are not empty.
func sentence(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
