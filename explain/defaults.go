package explain

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// excuseDefaults takes the surprise out of findings whose live value is only the server's default.
// Neither a default nor a value that lost its owner is in managedFields. To tell them apart, the object
// is created on an empty cluster without the field.
func (w *walker) excuseDefaults() {
	var stays, overwritten []*verdict
	var fields []*field
	for i := range w.verdicts {
		switch v := &w.verdicts[i]; {
		case !v.mayBeDefault:
		case v.cause == LeftBehind:
			stays = append(stays, v)
		default:
			overwritten, fields = append(overwritten, v), append(fields, v.field)
		}
	}
	undeclared := w.last
	if undeclared == nil && len(fields) > 0 {
		undeclared = edited(w.sent, fields, absent)
	}
	w.excuse(stays, w.sent, "it was dropped from the manifest, and the server's default is the same value")
	w.excuse(overwritten, undeclared, "the manifest asks for a value in place of the server's default")
}

// excuse clears the verdicts whose live value a new object gets from a manifest that lacks it.
func (w *walker) excuse(verdicts []*verdict, manifest object.Map, reason string) {
	if len(verdicts) == 0 || w.createAlone == nil {
		return
	}
	fresh := stored(w.rootType(), w.createAlone(manifest))
	declared := stored(w.rootType(), foldStringData(manifest))
	for _, v := range verdicts {
		path := v.field.path()
		if !declared.at(path, w.engine).before.filled() && fresh.at(path, w.engine).before.equal(v.field.before) {
			v.surprising, v.harmless, v.reason = false, true, reason
		}
	}
}

// createAlone returns what an empty cluster makes of a manifest, or nil if it refuses that.
func (p *planner) createAlone(ctx context.Context, namespace string, manifest object.Map) object.Map {
	catalog, err := p.fork.Catalog(ctx)
	if err != nil {
		return nil
	}
	ctx = cluster.WithWarnings(ctx, nil)
	empty := cluster.New(cluster.Options{Catalog: catalog})
	content := object.Map(object.WithoutMetadata(manifest, "resourceVersion", "uid"))
	if namespace != "" {
		content.Ensure("metadata")["namespace"] = namespace
		_, _ = empty.Create(ctx, namespaceNamed(namespace), metav1.CreateOptions{}) // it may be there already
	}
	created, _ := empty.Create(ctx, wrap(content), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return contentOf(created)
}

// mirrored returns the name of a declared field beside this one that has the same value before and
// after. The server keeps some fields equal, such as a pod's two names for its service account.
func (f *field) mirrored() string {
	if _, isText := f.before.value.(string); !isText || f.member == nil {
		return ""
	}
	for _, other := range f.parent.entries() {
		if (other.sent.filled() || other.last.filled()) && other.before.equal(f.before) && other.after.equal(f.after) {
			name, _ := other.step.Field()
			return name
		}
	}
	return ""
}
