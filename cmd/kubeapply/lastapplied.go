package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/threeway"
)

// lastAppliedFlags make a plan take each object's manifest from its own last-applied annotation.
type lastAppliedFlags struct {
	on    bool
	scope scope
}

func (f *lastAppliedFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.on, "from-last-applied", false, "in place of -f, apply to each object of the namespace its own last-applied annotation; implies --server-side")
	f.scope.registerAllNamespaces(command, "with --from-last-applied: all namespaces, and the objects that have none")
}

// prepare checks the other flags, and turns on --server-side unless it is given.
func (f *lastAppliedFlags) prepare(command *cobra.Command, live *liveFlags) error {
	if !f.on {
		return refuseFlags(command, "needs --from-last-applied", "all-namespaces")
	}
	if !live.connects() && len(live.dumps) == 0 {
		return errors.New("--from-last-applied needs objects: give --from-cluster or --live")
	}
	if err := f.scope.validate(command); err != nil {
		return err
	}
	others := []string{"filename", "kustomize", "recursive", "previous", "prune", "applyset", "subresource"}
	for _, t := range tools()[1:] {
		others = append(others, t.flag)
	}
	if err := refuseFlags(command, "cannot go with --from-last-applied", others...); err != nil || command.Flags().Changed("server-side") {
		return err
	}
	return command.Flags().Set("server-side", "true")
}

// lastManifests are those of live objects, and what a report has to add about the other objects.
type lastManifests struct {
	set       *manifest.Set
	warnings  []string
	unchecked []explain.Unchecked
}

// read takes the objects from a cluster if there is one, or else from the dump.
func (f *lastAppliedFlags) read(cluster *snapshot.Snapshot, dump []*unstructured.Unstructured, namespace string) (last lastManifests, err error) {
	saved, _, err := snapshot.Saved(dump)
	if err != nil {
		return last, err
	}
	live := slices.DeleteFunc(slices.Clone(dump), func(obj *unstructured.Unstructured) bool { return namespace != "" && obj.GetNamespace() != namespace })
	if from := cmp.Or(cluster, saved); from != nil {
		f.scope.namespace = namespace
		objects, skipped, err := f.scope.read(from)
		if err != nil {
			return last, err
		}
		if live = objects; skipped != nil {
			last.unchecked = append(last.unchecked, explain.Unchecked{Name: "unlisted-kinds", Reason: skipped.Error() + "; their objects are not in the plan"})
		}
	}
	err = last.collect(live)
	return last, err
}

func (l *lastManifests) collect(live []*unstructured.Unstructured) error {
	var manifests []*unstructured.Unstructured
	var without int
	var copied, unreadable []explain.Ref
	for _, obj := range live {
		switch applied, err := threeway.LastApplied(obj); {
		case err != nil:
			unreadable = append(unreadable, refOf(obj))
		case applied == nil:
			without++
		case applied.GetKind() != obj.GetKind() || applied.GetName() != obj.GetName() ||
			obj.GetNamespace() != "" && cmp.Or(applied.GetNamespace(), obj.GetNamespace()) != obj.GetNamespace():
			copied = append(copied, refOf(obj)) // controllers copy annotations to what they make
		default:
			applied.SetNamespace(obj.GetNamespace())
			manifests = append(manifests, applied)
		}
	}
	if len(manifests) == 0 {
		return fmt.Errorf("--from-last-applied: no object has a usable last-applied annotation of its own (%d were read)", len(live))
	}
	l.set = manifest.FromObjects(manifests...)
	if without > 0 {
		l.warnings = append(l.warnings, fmt.Sprintf("%d of %d objects are left out, since they have no last-applied annotation", without, len(live)))
	}
	for _, ref := range copied {
		l.warnings = append(l.warnings, ref.String()+": it is left out, since its last-applied annotation is that of another object")
	}
	if len(unreadable) > 0 {
		l.unchecked = append(l.unchecked, explain.Unchecked{
			Name: "unreadable-last-applied", Reason: "the last-applied annotation is no manifest, so the object is not in the plan", Objects: unreadable,
		})
	}
	return nil
}

func (l *lastManifests) addTo(report *explain.Report) {
	report.Warnings, report.Unchecked = append(report.Warnings, l.warnings...), append(report.Unchecked, l.unchecked...)
}

func refOf(obj *unstructured.Unstructured) explain.Ref {
	return explain.Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
