package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// An event is a moment at which Helm runs hooks.
type event string

const (
	preInstall   event = "pre-install"
	postInstall  event = "post-install"
	preUpgrade   event = "pre-upgrade"
	postUpgrade  event = "post-upgrade"
	preRollback  event = "pre-rollback"
	postRollback event = "post-rollback"
	preDelete    event = "pre-delete"
	postDelete   event = "post-delete"
)

func (e event) known() bool {
	return slices.Contains([]event{
		preInstall, postInstall, preUpgrade, postUpgrade, preRollback, postRollback, preDelete, postDelete, "test", "test-success",
	}, e)
}

// A deletePolicy says when Helm deletes a hook. The third, hook-failed, is for a Job or Pod that
// was created and then failed, which never happens here.
type deletePolicy string

const (
	beforeCreation deletePolicy = "before-hook-creation"
	afterSuccess   deletePolicy = helmmeta.AfterSuccess
)

// A hook is a document with the annotation helm.sh/hook.
type hook struct {
	source   manifest.Object
	name     string
	events   []event
	weight   int
	policies []deletePolicy
}

func isHook(entry manifest.Object) bool {
	_, found := annotation(entry, wellknown.HelmHookAnnotation)
	return found
}

func readHook(entry manifest.Object) hook {
	h := hook{source: entry, events: annotationList[event](entry, wellknown.HelmHookAnnotation)}
	if name := object.Map(entry.Object).Get("metadata", "name"); name != nil {
		h.name = fmt.Sprint(name)
	}
	text, _ := annotation(entry, helmmeta.HookWeightAnnotation)
	if weight, err := strconv.Atoi(text); err == nil {
		h.weight = weight
	}
	// Helm spares a definition, as its custom resources would go with it.
	if entry.GetKind() == "CustomResourceDefinition" {
		return h
	}
	if h.policies = annotationList[deletePolicy](entry, helmmeta.HookPolicyAnnotation); h.policies == nil {
		h.policies = []deletePolicy{beforeCreation}
	}
	return h
}

// annotationList reads an annotation that lists words with commas between them.
func annotationList[Word ~string](entry manifest.Object, key string) (words []Word) {
	if text, found := annotation(entry, key); found {
		for _, word := range helmmeta.Words(text) {
			words = append(words, Word(word))
		}
	}
	return words
}

// unknownEvent returns the event, if there is one, that makes Helm drop the hook altogether.
func (h hook) unknownEvent() (unknown event, found bool) {
	if i := slices.IndexFunc(h.events, func(e event) bool { return !e.known() }); i >= 0 {
		return h.events[i], true
	}
	return "", false
}

func (x *run) warnOfDroppedHooks(hooks *manifest.Set) {
	for _, entry := range hooks.Objects {
		if unknown, found := readHook(entry).unknownEvent(); found {
			message := fmt.Sprintf("%s: is never written, as Helm drops a hook that names the unknown event %q: correct its %s",
				object.Name(entry.Object), unknown, wellknown.HelmHookAnnotation)
			x.report.Warnings = append(x.report.Warnings, manifest.Warning{Position: entry.Position, Message: display.Text(message)}.String())
		}
	}
}

func (x *run) warnIfHooksUnknown(revision Revision) {
	if revision.Hooks == nil {
		x.report.Warnings = append(x.report.Warnings, fmt.Sprintf("the hooks of revision %d are not known, so none is run: "+
			"if the chart has any, give the output of helm get hooks together with that of helm get manifest", revision.Number))
	}
}

// hooksAt returns the hooks of an event in Helm's order: by weight, then by name, then by kind.
// A hook that names the event twice runs twice.
func (x *run) hooksAt(at event, set *manifest.Set) (hooks []hook) {
	for _, entry := range x.inOrder(set) {
		if !isHook(entry) {
			continue
		}
		h := readHook(entry)
		_, dropped := h.unknownEvent()
		for _, named := range h.events {
			if named == at && !dropped {
				hooks = append(hooks, h)
			}
		}
	}
	slices.SortStableFunc(hooks, func(a, b hook) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), strings.Compare(a.name, b.name))
	})
	return hooks
}
