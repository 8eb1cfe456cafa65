package cluster

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file holds the requests of the controllers. Each is about an object as a controller saw it,
// and fails with errOvertaken if that has changed. cause is [inside.Writer.Cause].

// send makes a request at the preferred version of the object's kind, as the controllers do.
func (c *controllers) send(seen *record, asked call, handle func(*request) (object.Map, error)) error {
	versions := c.reads().catalog().Versions(seen.key.GroupKind)
	if len(versions) == 0 {
		return fmt.Errorf("%s: its kind is not served", seen.key)
	}
	asked.gvk, asked.name = seen.key.WithVersion(versions[0]), seen.key.Key()
	asked.manager, asked.controllers = wellknown.ControllerManager, c
	_, err := c.cluster.serve(c.ctx, asked, func(r *request) (object.Map, error) {
		switch {
		case r.key != seen.key: // a dump's object that does not fit the scope of a later definition
			return nil, r.notFound()
		case r.stored != seen && (r.stored.exists() || seen.exists()):
			return nil, errOvertaken
		default:
			return handle(r)
		}
	})
	return err
}

func (c *controllers) create(absent *record, obj object.Map, cause object.ID) error {
	return c.send(absent, call{verb: inside.Create, cause: cause}, func(r *request) (object.Map, error) {
		next, err := r.decode(r.model, r.kind, obj)
		if err != nil {
			return nil, err
		}
		return r.create(r.track(fieldmanager.Empty(r.kind), next), refuseResourceVersion)
	})
}

func (c *controllers) delete(seen *record, policy metav1.DeletionPropagation, cause object.ID) error {
	options := metav1.DeleteOptions{PropagationPolicy: &policy}
	asked := call{verb: inside.Delete, deleteOptions: &options, cause: cause}
	if !c.serves(seen) {
		return c.editUnserved(seen, asked, func(obj object.Map) {
			setFinalizer(obj, metav1.FinalizerOrphanDependents, policy == metav1.DeletePropagationOrphan)
			setFinalizer(obj, metav1.FinalizerDeleteDependents, policy == metav1.DeletePropagationForeground)
			if !isBeingDeleted(obj) {
				obj.Map("metadata")["deletionTimestamp"] = timestamp(c.cluster.options.Now())
			}
		})
	}
	return c.send(seen, asked, func(r *request) (object.Map, error) { return nil, r.delete(options) })
}

// setMetadata replaces a list in an object's metadata. Nil removes it.
func (c *controllers) setMetadata(seen *record, name string, list []any, cause object.ID) error {
	asked := call{verb: inside.Patch, cause: cause}
	if !c.serves(seen) {
		return c.editUnserved(seen, asked, func(obj object.Map) { obj.Map("metadata")[name] = list })
	}
	return c.patch(seen, asked, object.Map{"metadata": object.Map{name: list}})
}

func (c *controllers) patch(seen *record, asked call, patch object.Map) error {
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.send(seen, asked, func(r *request) (object.Map, error) { return r.applyPatch(types.MergePatchType, data) })
}

func (c *controllers) serves(stored *record) bool {
	return len(c.reads().catalog().Versions(stored.key.GroupKind)) > 0
}

// editUnserved stands in for a request about an object whose kind is not served. A real controller
// never sees such an object. But one from a dump only lacks its definition here.
func (c *controllers) editUnserved(seen *record, asked call, edit func(object.Map)) error {
	reads := c.reads()
	if !reads.holdsDump() {
		return nil
	}
	next := &record{key: seen.key, content: object.CopyMap(seen.content)}
	edit(next.content)
	next.content = withoutEmptyLists(next.content)
	if isBeingDeleted(next.content) && !next.content.Has("metadata", "finalizers") {
		next.content = nil
	} else if object.Equal(next.content, seen.content) {
		return nil
	}
	err := reads.commit(write{seen, next, inside.Writer{Verb: asked.verb, Manager: wellknown.ControllerManager, Cause: asked.cause}})
	if errors.Is(err, errStale) {
		return errOvertaken
	}
	c.cluster.announce(reads.committed, c)
	return err
}

func withoutEmptyLists(obj object.Map) object.Map {
	for _, name := range []string{"finalizers", "ownerReferences"} {
		if len(obj.List("metadata", name)) == 0 {
			obj.Remove("metadata", name)
		}
	}
	return obj
}
