package explain

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/jsonpointer"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file has the remedies that are settings of Argo CD.

const respectOption = "RespectIgnoreDifferences=true"

func (a *argoApplier) respects() bool { return slices.Contains(a.Options.SyncOptions, respectOption) }

func (a *argoApplier) offers(w *write, action RemedyAction, target verdict) bool {
	switch action {
	case IgnoreField:
		return w.offersToIgnore(target)
	case UseServerSide:
		return w.engine != ServerSide && w.engine != Replacement
	case HandOver: // a sync may come between its steps, and undo the first
		return false
	case Rename:
		return !a.Options.Prune // which would prune the old object
	default:
		return w.offersCommon(action, target)
	}
}

func (a *argoApplier) remedy(w *write, action RemedyAction, targets []verdict) *attempt {
	switch action {
	case IgnoreField:
		return a.ignoring(w, targets)
	case UseServerSide:
		const key, option = argorules.OptionsAnnotation, "ServerSideApply=true"
		manifest := object.WithOwnMetadata(w.sent)
		annotations := manifest.Detach("metadata", "annotations")
		annotations[key] = strings.TrimPrefix(annotations.String(key)+","+option, ",")
		return &attempt{
			summary:  fmt.Sprintf("give the manifest the annotation %s: %s", key, annotations[key]),
			manifest: manifest, method: &method{tool: a, engine: ServerSide, force: true},
		}
	case ApplyTwice:
		return &attempt{summary: "sync twice", manifest: w.sent, twice: true}
	default:
		return w.commonRemedy(action, targets)
	}
}

// ignoring adds what the Application lacks of a rule for the fields, and of the option that makes a sync follow it.
func (a *argoApplier) ignoring(w *write, targets []verdict) *attempt {
	id := w.ref.id()
	rule := argocd.IgnoreRule{Group: id.Group, Kind: id.Kind, Name: id.Name, Namespace: id.Namespace}
	hidden := w.pathsAt(a.viewOf(w).hidden)
	for _, v := range targets {
		path := v.field.path()
		if slices.ContainsFunc(hidden, path.HasPrefix) {
			continue
		}
		// An index would name another item as soon as the list changes.
		if pointer, inNoList := jsonpointer.Of(w.rootType(), nil, path); inNoList {
			rule.JSONPointers = append(rule.JSONPointers, pointer.String())
		} else {
			rule.JQPathExpressions = append(rule.JQPathExpressions, jqPath(path))
		}
	}
	with, m := *a, w.method
	m.tool = &with
	var steps []string
	if len(rule.JSONPointers)+len(rule.JQPathExpressions) > 0 {
		with.Options.IgnoreDifferences = append(slices.Clip(a.Options.IgnoreDifferences), rule)
		steps = append(steps, string(display.Compact(rule))+" to spec.ignoreDifferences")
	}
	if !a.respects() {
		with.Options.SyncOptions = append(slices.Clip(a.Options.SyncOptions), respectOption)
		steps = append(steps, respectOption+" to spec.syncPolicy.syncOptions")
	}
	if steps == nil {
		return nil
	}
	summary := "in the Application, add " + strings.Join(steps, ", and ")
	if !a.respects() && len(a.Options.IgnoreDifferences) > 0 {
		summary += ", which holds for all of its rules"
	}
	return &attempt{summary: summary, manifest: w.sent, method: &m}
}

var jqIdentifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// jqPath spells a path as in .spec.containers[] | select(.name == "web") | .image.
func jqPath(path fieldset.Path) string {
	field := func(name string) string {
		if jqIdentifier.MatchString(name) {
			return "." + name
		}
		return "." + string(display.Compact(name))
	}
	var text strings.Builder
	for _, step := range path {
		if name, named := step.Field(); named {
			text.WriteString(field(name))
			continue
		}
		var tests []string
		if member, inSet := step.Member(); inSet {
			tests = []string{". == " + string(display.Compact(member))}
		}
		keys := step.Keys()
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			tests = append(tests, field(key)+" == "+string(display.Compact(keys[key])))
		}
		// Without the question mark, the whole expression fails on a manifest that lacks the list.
		text.WriteString("[]? | select(" + strings.Join(tests, " and ") + ") | ")
	}
	return strings.TrimSuffix(text.String(), " | ")
}
