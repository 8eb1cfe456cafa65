package cluster

import (
	"cmp"
	"fmt"
	"strconv"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// etcdRequestBytes is etcd's default limit, which a cluster may raise.
const etcdRequestBytes = 3 << 19

// resourceVersionRule says what becomes of a resourceVersion in an object that is being created.
type resourceVersionRule bool

const (
	refuseResourceVersion resourceVersionRule = true
	ignoreResourceVersion resourceVersionRule = false
)

// create takes a decoded, tracked object through the rest of the pipeline.
func (r *request) create(next object.Map, rule resourceVersionRule) (_ object.Map, err error) {
	defer r.tellIfRefused(next, &err)
	if err := r.checkHome(); err != nil {
		return nil, err
	}
	next, err = r.mutate(Create, next, nil)
	if err != nil {
		return nil, err
	}
	metadata := next.Map("metadata")
	metadata["uid"], metadata["creationTimestamp"] = r.newUID(), timestamp(r.now)
	if next, err = r.prepareAndValidate(Create, next, nil); err != nil {
		return nil, err
	}
	version, _ := resourceVersion(next)
	carriesVersion := version != 0 && rule == refuseResourceVersion
	if carriesVersion && !r.dryRun { // storage refuses it, and a dry run stops short of that
		return nil, r.newWithVersion()
	}
	if r.stored.exists() {
		return nil, r.alreadyExists()
	}
	if !carriesVersion {
		next.Remove("metadata", "resourceVersion")
	}
	return r.save(next)
}

// update takes a decoded, tracked and mutated object through the rest of the pipeline.
func (r *request) update(next, live object.Map) (_ object.Map, err error) {
	defer r.tellIfRefused(next, &err)
	if err := r.checkResourceVersion(next, live); err != nil {
		return nil, err
	}
	keepSystemFields(next, live)
	next, err = r.prepareAndValidate(Update, next, live)
	if err != nil {
		return nil, err
	}
	if r.lastFinalizerGone(next, live) {
		if next, _, err = r.model.convert(next, r.kind.GVK.GroupVersion().String()); err != nil {
			return nil, unclassified(err)
		}
		return next, r.remove()
	}
	if err := r.creditQuotas(next); err != nil {
		return nil, err
	}
	return r.save(next)
}

func resourceVersion(obj object.Map) (uint64, error) {
	text := obj.String("metadata", "resourceVersion")
	if text == "" {
		return 0, nil
	}
	return strconv.ParseUint(text, 10, 64)
}

func (r *request) checkResourceVersion(next, live object.Map) error {
	sent, stored := next.String("metadata", "resourceVersion"), live.String("metadata", "resourceVersion")
	if sent == stored {
		return nil
	}
	switch version, err := resourceVersion(next); {
	case err != nil:
		return unclassified(&object.FieldError{
			Object: r.key.String(), Path: ".metadata.resourceVersion", Problem: "is not one that the server gave; remove it",
		})
	case version != 0:
		return r.modifiedSince(sent, stored)
	case r.model.rules().NeedsResourceVersion:
		return invalid(runtimeschema.GroupKind{Group: r.key.Group, Kind: r.kind.Resource}, r.key.Name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), sent, "must be specified for an update"),
		})
	default:
		return nil
	}
}

// prepareAndValidate may return the object at the version that it will be stored at.
func (r *request) prepareAndValidate(operation Operation, next, live object.Map) (object.Map, error) {
	for _, gap := range r.model.unmodelled() {
		r.noteGap(gap, live)
	}
	r.dropRepeatedOwners(next)
	w := &rules.Write{
		Kind: r.kind, Object: next, Old: live, Undecoded: r.undecoded, HiddenState: r.stored.hiddenState,
		Now: r.now, DryRun: r.dryRun, Warn: r.warn, NotChecked: r.notChecked, Unchecked: r.unchecked,
		HolderOf: r.holderOf, LearnServices: r.learnServices,
	}
	if live != nil && r.model.rules().Convert != nil && r.stored.loadedAs == nil {
		w.Old = r.stored.content // live has been through the request's version, which may lose detail
		if r.changesNoValue && equalExcept(next, live, "metadata") {
			whole, _, err := r.model.convert(next, w.Old.String("apiVersion"))
			if err != nil {
				return nil, unclassified(err)
			}
			w.Object, w.Undecoded = object.CopyMap(w.Old), nil
			w.Object.Take(whole, "metadata")
		}
	}
	if r.subresource != scaleSubresource {
		w.Subresource = r.subresource
	}
	if err := r.model.prepare(w); err != nil {
		return nil, unclassified(err)
	}
	if errs := r.model.validate(r.ctx, w, r.validateMetadata(w.Object, w.Old)); len(errs) > 0 {
		if err := r.ctx.Err(); err != nil { // a CEL rule that was interrupted looks like a fault
			return nil, err
		}
		return nil, r.invalidObject(errs)
	}
	r.hiddenState = w.HiddenState
	next, _, err := r.model.convert(w.Object, r.kind.GVK.GroupVersion().String())
	if err != nil {
		return nil, unclassified(err)
	}
	if r.subresource == scaleSubresource { // the hooks have seen the Scale
		return w.Object, nil
	}
	return w.Object, r.admit(operation, next, live)
}

// save stores obj, unless that would change nothing or this is a dry run, and returns it as read back.
func (r *request) save(obj object.Map) (object.Map, error) {
	if !r.dryRun { // storage drops it, and a dry run stops short of that
		obj.Remove("metadata", "selfLink")
	}
	content, err := r.model.storable(obj)
	if err != nil {
		return nil, unclassified(err)
	}
	switch same, err := r.alreadyStored(content); {
	case err != nil:
		return nil, unclassified(err)
	case same:
		return r.shown()
	}
	if object.LargerThan(map[string]any(content), etcdRequestBytes) {
		r.unchecked("object-size", fmt.Sprintf("%s is about as large as etcd's default limit of 1.5 MiB, which is not modelled: "+
			"the server may drop its managedFields or refuse it", r.key))
	}
	if r.stored.exists() { // a fork keeps the old object too
		content = object.Shared(content, r.stored.content)
	}
	if r.key.GroupKind == definitionKind && kindIsTaken(r.catalog, content) {
		r.warn(fmt.Sprintf("%s is stored but not served, because another definition has the kind %s", r.key, definedKind(content)))
	}
	saved := &record{key: r.key, content: content, reservations: reservationsOf(r.model, content), newer: r.stored.newer}
	saved.hiddenState = cmp.Or(r.hiddenState, r.stored.hiddenState)
	if !r.dryRun {
		if err := r.reads.commit(r.writeOf(r.stored, saved)); err != nil {
			return nil, err
		}
	}
	r.stored = saved
	return r.live()
}

// writeOf returns a write in this request's name.
func (r *request) writeOf(old, next *record) write {
	return write{old, next, inside.Writer{Verb: r.verb, Manager: r.manager, Subresource: r.subresource, Cause: r.cause, StandIn: r.controllers.standingIn()}}
}

func reservationsOf(m model, content object.Map) []string {
	if reservations := m.rules().Reservations; reservations != nil {
		return reservations(content)
	}
	return nil
}

func (r *request) alreadyStored(content object.Map) (bool, error) {
	stored := r.stored.content
	// A dump is as a client read it, which may not be how it would be stored.
	if r.stored.loadedAs != nil && (!r.stored.settled || stored["apiVersion"] != content["apiVersion"]) {
		live, err := r.live()
		if err != nil {
			return false, err
		}
		if stored, err = r.model.storable(live); err != nil {
			return false, err
		}
	}
	return stored != nil && equalButForTimes(content, stored), nil
}
