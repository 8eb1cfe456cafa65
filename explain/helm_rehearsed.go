package explain

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// This file finds Helm in a rehearsal, by the records that it keeps: it writes one with the new
// manifest before any object, and writes it again when it is done.

const helmProgram = "Helm"

// helmRun is one install, upgrade, rollback or uninstall.
type helmRun struct {
	*helmApplier
	// start writes the record. end is the number of the call that closes it.
	start *rehearsal.Call
	end   int
	// next has the objects of the new manifest.
	next  manifestIndex
	calls []*rehearsal.Call
}

func recognizeHelm(ctx context.Context, h *hearing) {
	agents := map[string]bool{}
	for _, call := range h.open {
		if call.Program() == helmProgram || actionOf(call) != "" {
			agents[call.Agent()] = true
		}
	}
	runs := h.takeHelmRecords(ctx, agents)
	hooks := &helmHooks{hearing: h, running: map[object.ID]*hookState{}}
	for _, call := range h.take(func(call *rehearsal.Call) bool { return agents[call.Agent()] }) {
		running := slices.DeleteFunc(slices.Clone(runs), func(run *helmRun) bool {
			return run.start.Agent() != call.Agent() || call.Number < run.start.Number || call.Number > run.end
		})
		writes := slices.IndexFunc(running, func(run *helmRun) bool { return run.next[call.ID()] != nil })
		drops := slices.IndexFunc(running, func(run *helmRun) bool { return run.deployed[call.ID()] != nil })
		switch {
		case writes >= 0:
			running[writes].calls = append(running[writes].calls, call)
		case hooks.take(ctx, call, running): // what was in the last manifest may be a hook now
		case drops >= 0:
			running[drops].calls = append(running[drops].calls, call)
		case !apierrors.IsAlreadyExists(call.Err): // as the release's namespace and the crds folder may
			h.open = append(h.open, call)
		}
	}
	hooks.finish()
	slices.SortFunc(h.open, func(a, b *rehearsal.Call) int { return a.Number - b.Number })
	for _, run := range runs {
		h.addHelmRun(ctx, run)
	}
}

// actionOf returns the command that a call may start, or "".
func actionOf(call *rehearsal.Call) HelmAction {
	if !isAboutRecord(call) {
		return ""
	}
	switch status := statusIn(call); {
	case call.Verb == inside.Create && status == helm.PendingInstall:
		return HelmInstall
	case call.Verb == inside.Create && status == helm.PendingUpgrade:
		return HelmUpgrade
	case call.Verb == inside.Create && status == helm.PendingRollback:
		return HelmRollback
	case call.Verb == inside.Update && status == helm.Uninstalling:
		return HelmUninstall
	default:
		return ""
	}
}

func isAboutRecord(call *rehearsal.Call) bool {
	return call.Kind.Group == "" && (call.Kind.Kind == "Secret" || call.Kind.Kind == "ConfigMap") && strings.HasPrefix(call.Name, helmmeta.RecordPrefix)
}

func statusIn(call *rehearsal.Call) helm.Status {
	return helm.Status(call.Object.String("metadata", "labels", "status"))
}

// takeHelmRecords takes the calls about Helm's records, and returns the runs that they tell of.
func (h *hearing) takeHelmRecords(ctx context.Context, agents map[string]bool) (runs []*helmRun) {
	open := map[object.ID]*helmRun{}
	for _, call := range h.take(func(call *rehearsal.Call) bool { return agents[call.Agent()] && isAboutRecord(call) && call.Writes() }) {
		h.records[call] = true
		switch run, status := open[call.ID()], statusIn(call); {
		case call.Err != nil && !apierrors.IsNotFound(call.Err):
			h.failures = append(h.failures, fmt.Errorf("the record of a Helm revision is refused: %w", refusalOf(call)))
		case run == nil && actionOf(call) != "":
			open[call.ID()] = h.newHelmRun(ctx, call)
			runs = append(runs, open[call.ID()])
		case run != nil && status != statusIn(run.start):
			run.end = call.Number
			delete(open, call.ID())
		}
	}
	return runs
}

func (h *hearing) newHelmRun(ctx context.Context, start *rehearsal.Call) *helmRun {
	name := start.Object.String("metadata", "labels", "name")
	records := metav1.ListOptions{LabelSelector: helmmeta.RecordLabels(name).String()}
	stored, _ := start.Start.Cluster(ctx, start).List(ctx, start.Kind, start.Namespace, records) // as Helm just has
	before, unreadBefore := helm.FromRecords(name, start.Namespace, asSecrets(stored...))
	after, unreadAfter := helm.FromRecords(name, start.Namespace, asSecrets(wrap(start.Manifest())))
	if err := cmp.Or(unreadAfter, unreadBefore); err != nil {
		h.doubt("release-record", err.Error()+"; the causes may be wrong without it")
	}
	var revision helm.Revision
	if len(after.History) > 0 {
		revision = after.History[0]
	}

	tool := &helmApplier{Helm: Helm{Action: actionOf(start), Options: helm.Options{Version: 3, ServerSide: &revision.ServerSide}}, manifests: &manifest.Set{}}
	if strings.HasPrefix(start.Agent(), helmProgram+"/4") || revision.ServerSide {
		tool.Options.Version = 4
	}
	if tool.Action != HelmUninstall && revision.Manifest != nil {
		tool.manifests = revision.Manifest
	}
	for _, earlier := range before.History {
		if tool.Action == HelmRollback && sameObjects(earlier.Manifest, revision.Manifest) {
			tool.Revision = earlier.Number
		}
	}
	tool.setRelease(before)
	h.manifests = slices.Concat(h.manifests, tool.earlierManifests(), []*manifest.Set{revision.Manifest, revision.Hooks})

	return &helmRun{helmApplier: tool, start: start, end: len(h.trace.Calls), next: indexed(tool.manifests, start.Namespace)}
}

// asSecrets turns the records of HELM_DRIVER=configmap into those of the usual driver.
func asSecrets(records ...*unstructured.Unstructured) (secrets []*unstructured.Unstructured) {
	for _, record := range records {
		if content := contentOf(record); record.GetKind() == "ConfigMap" {
			release := base64.StdEncoding.EncodeToString([]byte(content.String("data", "release")))
			record = wrap(object.Map{"kind": "Secret", "type": helmmeta.RecordType, "metadata": content["metadata"], "data": map[string]any{"release": release}})
		}
		secrets = append(secrets, record)
	}
	return secrets
}

func (h *hearing) addHelmRun(ctx context.Context, run *helmRun) {
	run.readFlags(ctx)
	calls := slices.DeleteFunc(run.calls, func(call *rehearsal.Call) bool {
		return call.Err != nil && (!call.Writes() || call.Verb == inside.Delete && apierrors.IsNotFound(call.Err))
	})
	var turns []*turn
	for _, ofOne := range grouped(append(calls, run.keptByUninstall(ctx)...), (*rehearsal.Call).ID) {
		t := newTurn(ofOne)
		t.tool, t.place, t.hasRemedies = run.helmApplier, run.start.Number, run.start.Program() == helmProgram
		if written := run.next[t.last().ID()]; written != nil {
			run.send(t, written[len(written)-1])
		} else if !t.last().Writes() && !run.keeps(ctx, t.last()) {
			h.warnings = append(h.warnings, about(t.last(), "has left the release, and Helm does not delete it"))
			continue
		}
		turns = append(turns, t)
	}
	h.turns = append(h.turns, run.inOrder(turns)...)

	isOurs := func(t *turn) bool { return run.owns(wrap(t.calls[0].Start.Object(ctx, t.calls[0]))) }
	if len(run.Release.History) == 0 && inside.Of(run.start.Start.Cluster(ctx, run.start)).Source() == nil && slices.ContainsFunc(turns, isOurs) {
		h.doubt("no-release-record", fmt.Sprintf("the dump has objects of the release %q and none of Helm's Secrets, so Helm installs what it may "+
			"have to upgrade; add the output of kubectl get secrets -l owner=helm -o yaml", run.Release.Name))
	}
}

// inOrder sorts turns as a plan has them. Helm writes the objects of one kind side by side.
func (run *helmRun) inOrder(turns []*turn) []*turn {
	places := map[*unstructured.Unstructured]int{}
	for i, obj := range slices.Concat(run.manifests.Unstructured(), run.settled.From.Manifest.Unstructured()) {
		places[obj] = i + 1
	}
	place := func(t *turn) int {
		id := t.last().ID()
		at := places[slices.Concat(run.next[id], run.deployed[id])[0]]
		switch {
		case run.action != HelmUninstall:
			return at
		case t.last().Writes():
			return -at
		default: // what is kept comes first
			return at - 2*len(places) - 1
		}
	}
	slices.SortStableFunc(turns, func(a, b *turn) int { return place(a) - place(b) })
	return turns
}

// readFlags gives the run the flags that its calls show.
func (run *helmRun) readFlags(ctx context.Context) {
	for _, call := range run.calls {
		if !call.Writes() || call.Verb == inside.Delete {
			continue
		}
		run.Options.Manager, run.Options.ForceConflicts = call.Manager, run.Options.ForceConflicts || call.Forces()
		if run.deployed[call.ID()] == nil && !run.Options.TakeOwnership {
			live := call.Start.Object(ctx, call)
			run.Options.TakeOwnership = live != nil && !run.owns(wrap(live))
		}
	}
	run.setRelease(run.Release)
}

// keeps reports whether the object of a call has a resource policy, live or in the last manifest.
func (run *helmRun) keeps(ctx context.Context, call *rehearsal.Call) bool {
	hasPolicy := func(content object.Map) bool {
		return content.Has("metadata", "annotations", helmmeta.PolicyAnnotation)
	}
	return hasPolicy(run.deployed.find(call.ID())) || hasPolicy(call.Start.Object(ctx, call))
}

// keptByUninstall returns a read of each object that an uninstall passes over without one.
func (run *helmRun) keptByUninstall(ctx context.Context) (reads []*rehearsal.Call) {
	if run.action != HelmUninstall {
		return nil
	}
	catalog, _ := run.start.End.Cluster(ctx, run.start).Catalog(ctx) // it fails only once the context has ended
	for _, obj := range run.settled.From.Manifest.Unstructured() {
		kind, err := catalog.Kind(obj.GroupVersionKind())
		if err != nil || !contentOf(obj).Has("metadata", "annotations", helmmeta.PolicyAnnotation) {
			continue
		}
		read := &rehearsal.Call{Start: run.start.End, End: run.start.End}
		if read.Verb, read.Kind, read.Name = inside.Get, obj.GroupVersionKind(), obj.GetName(); kind.Namespaced() {
			read.Namespace = cmp.Or(obj.GetNamespace(), run.namespace())
		}
		reads = append(reads, read)
	}
	return reads
}

// send gives a turn its manifest. A patch does not show that, and the record lacks what Helm adds.
func (run *helmRun) send(t *turn, written *unstructured.Unstructured) {
	sent := t.last().Manifest()
	if sent == nil || t.last().Verb == inside.Update {
		sent = named(object.CopyMap(written.Object), t.last())
		helmmeta.Mark(sent, run.Release.Name, run.namespace())
	}
	t.result.Sent, t.result.Manifest = wrap(sent), manifest.Object{Unstructured: written}
	if t.last().Verb == inside.Update { // --force replaces the object, and the model does not
		t.tool, t.hasRemedies = replacingHelm{run.helmApplier}, false
	}
}

// replacingHelm is Helm with --force, which merges nothing.
type replacingHelm struct{ *helmApplier }

func (h replacingHelm) methodOf(applyset.Result, *schema.Kind) method {
	return method{tool: h, engine: Replacement, manager: h.settled.Manager}
}
