package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// podsGoFirstSince is the first minor release that deletes a namespace's Pods before the rest.
const podsGoFirstSince = 33

var podKind = runtimeschema.GroupKind{Kind: "Pod"}

func (c *controllers) noticeNamespace(change inside.Change) {
	home := namespaceKey(change.ID.Namespace)
	switch {
	case change.ID.GroupKind == namespaceKind && change.Old == nil:
		c.add(makeDefaultAccount, change.ID)
	case change.ID.GroupKind == namespaceKind:
		// The controller's own writes to the Namespace give it nothing new to do.
		if isBeingDeleted(change.New) && change.Cause != change.ID {
			c.add(emptyNamespace, change.ID)
		}
	case home.Name != "" && (change.New == nil || isBeingDeleted(change.New)):
		if change.ID == defaultAccountKey(home.Name) {
			c.add(makeDefaultAccount, home)
		}
		c.add(emptyNamespace, home)
	}
}

// remains is what is left in a namespace after an attempt to empty it.
type remains struct {
	// resources and finalizers count the objects by what they are and by what holds them.
	resources, finalizers map[string]int
	refusals              []error
}

// emptyNamespace deletes what is in a deleted namespace, says in its conditions how that went, and
// lets it go if nothing is left.
func (c *controllers) emptyNamespace(namespace *record) error {
	if !isBeingDeleted(namespace.content) || len(namespace.content.List("spec", "finalizers")) == 0 {
		return nil
	}
	left, podsWait, err := c.deleteContents(namespace.key)
	if err != nil {
		return err
	}
	if len(c.unread) > 0 { // the collector has its turn, and then these changes bring us back
		return nil
	}
	wanted := left.conditions()
	if podsWait { // the real controller counts nothing until the Pods have gone
		wanted = remains{refusals: left.refusals}.conditions()
		c.tell(task{emptyNamespace, namespace.key}, fmt.Sprintf("%s keeps its other objects until its Pods are gone; no node or controller runs here to end them", namespace.key))
	}
	if changed := c.withConditions(namespace.content, wanted); changed != nil {
		asked := call{verb: inside.Update, subresources: []string{statusSubresource}, cause: namespace.key}
		if err := c.patch(namespace, asked, object.Map{"status": object.Map{"conditions": changed}}); err != nil {
			return err
		}
		namespace = c.reads().get(namespace.key)
	}
	if len(left.resources)+len(left.refusals) > 0 || !isBeingDeleted(namespace.content) {
		return errors.Join(left.refusals...)
	}
	return c.send(namespace, call{verb: inside.Update, subresources: []string{finalizeSubresource}, cause: namespace.key}, (*request).finalize)
}

func (c *controllers) deleteContents(namespace object.ID) (left remains, podsWait bool, err error) {
	left = remains{resources: map[string]int{}, finalizers: map[string]int{}}
	if err := c.deleteAll(podKind, namespace, &left); err != nil {
		return left, false, err
	}
	reads := c.reads()
	// The cluster behind a dump has nodes, so its Pods do go, and the rest follows.
	if pods, err := findKind(reads.catalog(), podKind.WithVersion("v1")); len(left.resources) > 0 && err == nil && pods.Minor >= podsGoFirstSince && !reads.holdsDump() {
		return left, true, nil
	}
	for _, kind := range reads.kindsIn(namespace.Name) {
		if kind == podKind {
			continue
		}
		if err := c.deleteAll(kind, namespace, &left); err != nil {
			return left, false, err
		}
	}
	return left, false, nil
}

// deleteAll deletes a kind's objects in a namespace. That is one request on a real server, which
// ends at the first refusal.
func (c *controllers) deleteAll(kind runtimeschema.GroupKind, namespace object.ID, left *remains) error {
	for _, stored := range c.reads().list(kind, namespace.Name) {
		obj := stored.content
		if isBeingDeleted(obj) && !hasFinalizer(obj, metav1.FinalizerOrphanDependents) && !hasFinalizer(obj, metav1.FinalizerDeleteDependents) {
			continue
		}
		if err := c.delete(stored, metav1.DeletePropagationBackground, namespace); errors.Is(err, errOvertaken) {
			return err
		} else if err != nil {
			left.refusals = append(left.refusals, err)
			return nil
		}
	}
	for _, stored := range c.reads().list(kind, namespace.Name) {
		if !isBeingDeleted(stored.content) { // no controller sees it, as its kind is not served
			continue
		}
		left.resources[c.resourceOf(kind)+"."+kind.Group]++
		for _, finalizer := range stored.content.Strings("metadata", "finalizers") {
			left.finalizers[finalizer]++
		}
	}
	return nil
}

func (c *controllers) resourceOf(kind runtimeschema.GroupKind) string {
	catalog := c.reads().catalog()
	for _, version := range catalog.Versions(kind) {
		if served, err := catalog.Kind(kind.WithVersion(version)); err == nil {
			return served.Resource()
		}
	}
	return kind.Kind
}

// conditions are in the real controller's order and words, since they are stored.
func (left remains) conditions() []object.Map {
	condition := func(name, reason, message string) object.Map {
		return object.Map{"type": name, "status": "False", "reason": reason, "message": message}
	}
	raise := func(c object.Map, reason, message string, details []string) {
		if len(details) > 0 {
			slices.Sort(details)
			c["status"], c["reason"], c["message"] = "True", reason, message+": "+strings.Join(details, ", ")
		}
	}
	counted := func(counts map[string]int, verb string) (texts []string) {
		for name, count := range counts {
			texts = append(texts, fmt.Sprintf("%s %s %d resource instances", name, verb, count))
		}
		return texts
	}
	var refusals []string
	for _, refusal := range left.refusals {
		refusals = append(refusals, collectionRefusal(refusal))
	}
	failure := condition("NamespaceDeletionContentFailure", "ContentDeleted", "All content successfully deleted, may be waiting on finalization")
	raise(failure, "ContentDeletionFailed", fmt.Sprintf("Failed to delete all resource types, %d remaining", len(refusals)), refusals)
	content := condition("NamespaceContentRemaining", "ContentRemoved", "All content successfully removed")
	raise(content, "SomeResourcesRemain", "Some resources are remaining", counted(left.resources, "has"))
	finalizers := condition("NamespaceFinalizersRemaining", "ContentHasNoFinalizers", "All content-preserving finalizers finished")
	raise(finalizers, "SomeFinalizersRemain", "Some content in the namespace has finalizers remaining", counted(left.finalizers, "in"))
	return []object.Map{
		condition("NamespaceDeletionDiscoveryFailure", "ResourcesDiscovered", "All resources successfully discovered"),
		condition("NamespaceDeletionGroupVersionParsingFailure", "ParsedGroupVersions", "All legacy kube types successfully parsed"),
		failure, content, finalizers,
	}
}

// collectionRefusal words a refusal as it is for a request that names no object.
func collectionRefusal(refusal error) string {
	var status apierrors.APIStatus
	if !errors.As(refusal, &status) || status.Status().Details == nil {
		return refusal.Error()
	}
	return strings.Replace(refusal.Error(), strconv.Quote(status.Status().Details.Name), `"Unknown"`, 1)
}

// withConditions returns a namespace's conditions with some set, or nil if that changes none.
func (c *controllers) withConditions(namespace object.Map, wanted []object.Map) []object.Map {
	next := object.Map{}
	next.Take(namespace, "status", "conditions")
	for _, condition := range wanted {
		conditions.Set(next, condition, c.cluster.options.Now())
	}
	old, all := namespace.Maps("status", "conditions"), next.Maps("status", "conditions")
	if slices.EqualFunc(old, all, func(a, b object.Map) bool { return maps.Equal(a.StringMap(), b.StringMap()) }) {
		return nil
	}
	return all
}

// finalize takes the controller's finalizer off a namespace.
func (r *request) finalize() (object.Map, error) {
	live, err := r.existing()
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(live.Strings("spec", "finalizers"), func(name string) bool { return name == namespaceFinalizer })
	slices.Sort(others)
	next := object.Map(object.CopyMap(live))
	next.Ensure("spec")["finalizers"] = object.List(slices.Compact(others)...)
	return r.replaceWith(next)
}
