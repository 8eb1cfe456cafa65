package flux

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// prepare makes a task of each object that has a name, in the order in which they are applied.
func (r *run) prepare(ctx context.Context, set *manifest.Set) (tasks []*task, err error) {
	for _, warning := range set.Warnings {
		r.report.Warnings = append(r.report.Warnings, warning.String())
	}
	if err := set.Err(); err != nil {
		return nil, fmt.Errorf("nothing is written, as a document cannot be read: %w", err)
	}
	for i, source := range set.Objects {
		content, err := object.Content(fmt.Sprintf("object %d", i+1), source.Unstructured)
		if err != nil {
			return nil, err
		}
		t := &task{Result: applyset.Result{Manifest: source, Sent: &unstructured.Unstructured{Object: content}}}
		t.GVK, t.Key = t.Sent.GroupVersionKind(), t.sent().ID().Key()
		switch ctx := t.warningTo(ctx, &r.report.Warnings); {
		case t.Key.Name == "" || t.GVK.Kind == "" || t.GVK.Version == "":
			applyset.Warn(ctx, "is left out, as Flux applies only what has an apiVersion, a kind and a name")
		case display.IsSecret(t.Sent.GetAPIVersion(), t.GVK.Kind) && fluxrules.Encrypted(content):
			return nil, r.fail(t, advice.BadField(".sops", "shows that the Secret is encrypted, and Flux then needs spec.decryption"))
		default:
			readLabels(ctx, t.sent())
			r.normalize(ctx, t)
			r.mark(t.sent())
			tasks = append(tasks, t)
		}
	}
	slices.SortStableFunc(tasks, func(a, b *task) int { return inOrder(a.resource(), b.resource()) })
	return tasks, nil
}

// readLabels takes null for an empty value, and any other that is no string for no labels at all.
func readLabels(ctx context.Context, content object.Map) {
	labels := content.Map("metadata", "labels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		switch labels[key].(type) {
		case string:
		case nil:
			labels[key] = ""
		default:
			applyset.Warn(ctx, ".metadata.labels."+key+": is no string, so Flux drops all the object's labels without a word: quote this value")
			content.Remove("metadata", "labels")
			return
		}
	}
}

// mark adds the labels and annotations that every object gets.
func (r *run) mark(content object.Map) {
	add := func(part string, entries map[string]string) {
		for key, value := range entries {
			content.Ensure("metadata", part)[key] = value
		}
	}
	add("labels", fluxrules.OwnerLabels(r.Namespace, r.Name))
	add("labels", r.CommonLabels)
	add("annotations", r.CommonAnnotations)
}

func (r *run) normalize(ctx context.Context, t *task) {
	switch kind := t.GVK.GroupKind(); {
	case kind.Group == "rbac.authorization.k8s.io" && (kind.Kind == "Role" || kind.Kind == "ClusterRole"):
	case wellknown.IsDefinition(kind):
		dropUnusableCABundle(t.sent())
	default:
		r.passThroughGoType(ctx, t)
		t.sent().Remove("status")
	}
}

// passThroughGoType leaves an object as it is if Flux has no type for it, or if it does not fit that.
func (r *run) passThroughGoType(ctx context.Context, t *task) {
	kind, err := r.catalog.Kind(t.GVK)
	if err != nil || kind.Custom() || t.GVK.Group == "apiregistration.k8s.io" {
		return
	}
	content, unknown, err := typed.Decode(schema.Of(kind), object.AsMap(typed.WrapIntegers(schema.Of(kind).Root, object.Copy(t.Sent.Object))))
	// Flux's types are newer than the server's, which then refuses a field that they keep.
	isNewer := func(path string) bool {
		release, found := r.catalog.ReleaseWithField(t.GVK, "."+path)
		return found && release > r.catalog.Release()
	}
	if err != nil || slices.ContainsFunc(unknown, isNewer) {
		return
	}
	for _, path := range unknown {
		applyset.Warn(ctx, "."+path+": is an unknown field, which Flux drops without a word")
	}
	dropUnsetCreationTimes(content)
	switch t.Sent.Object = content; t.GVK.GroupKind().String() {
	case "Secret":
		object.FoldStringData(content)
	case "Service":
		defaultProtocols(t.sent().Map("spec"))
	case "Pod":
		defaultProtocols(t.sent().Maps("spec", "containers")...)
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch":
		defaultProtocols(t.sent().Maps("spec", "template", "spec", "containers")...)
	case "CronJob.batch":
		defaultProtocols(t.sent().Maps("spec", "jobTemplate", "spec", "template", "spec", "containers")...)
	}
}

// dropUnsetCreationTimes takes out the nulls that the types of Kubernetes 1.33 write, and Flux's do not.
func dropUnsetCreationTimes(value any) {
	switch value := value.(type) {
	case map[string]any:
		if metadata := object.AsMap(value["metadata"]); metadata["creationTimestamp"] == nil {
			delete(metadata, "creationTimestamp")
		}
		for _, entry := range value {
			dropUnsetCreationTimes(entry)
		}
	case []any:
		for _, item := range value {
			dropUnsetCreationTimes(item)
		}
	}
}

func defaultProtocols(withPorts ...object.Map) {
	for _, holder := range withPorts {
		for _, port := range holder.Maps("ports") {
			if !port.Has("protocol") {
				port["protocol"] = "TCP"
			}
		}
	}
}

// dropUnusableCABundle takes out the placeholder that a definition has until something injects a certificate.
func dropUnusableCABundle(definition object.Map) {
	config := definition.Map("spec", "conversion", "webhook", "clientConfig")
	bundle, err := base64.StdEncoding.DecodeString(config.String("caBundle"))
	if err != nil || len(bundle) > 0 && !x509.NewCertPool().AppendCertsFromPEM(bundle) {
		delete(config, "caBundle")
	}
}
