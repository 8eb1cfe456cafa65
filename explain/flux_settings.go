package explain

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file reads a Kustomization and its controller's flags.

// fluxSettings is what a plan has read, besides the options.
type fluxSettings struct {
	found bool
	spec  object.Map
	// deleted is set while the Kustomization waits for its finalizer.
	deleted bool
	err     error
	// encrypted are the manifests that are left out, since only Flux can decrypt them.
	encrypted []Ref
	// labelled is set if a live object has the Kustomization's labels.
	labelled  bool
	inventory inventory
	// unreached counts the manifests that a failure keeps from being applied.
	unreached int
}

func (x *fluxApplier) kustomization() flux.Resource {
	return flux.Resource{
		GVK: runtimeschema.GroupVersionKind{Group: fluxrules.Group, Version: "v1", Kind: "Kustomization"},
		Key: types.NamespacedName{Namespace: x.Options.Namespace, Name: x.Options.Name},
	}
}

func fluxController() flux.Resource {
	return flux.Resource{
		GVK: runtimeschema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
		Key: types.NamespacedName{Namespace: fluxrules.Namespace, Name: fluxrules.Manager},
	}
}

func (x *fluxApplier) fetch(ctx context.Context, c applyset.Client) error {
	if !x.FromLive {
		return nil
	}
	if _, err := c.Get(ctx, x.kustomization().GVK, x.kustomization().Key); err != nil {
		return fmt.Errorf("reading %s: %w", inventoryID(x.kustomization()), askIfInstalled("Flux", err))
	}
	_, _ = c.Get(ctx, fluxController().GVK, fluxController().Key) // without it, the flags are the default ones
	return ctx.Err()
}

func (x *fluxApplier) useDump(live []*unstructured.Unstructured) {
	if !x.FromLive {
		return
	}
	var kustomization, controller object.Map
	for _, obj := range live {
		switch content := contentOf(obj); content.ID() {
		case inventoryID(x.kustomization()):
			kustomization = content
		case inventoryID(fluxController()):
			controller = content
		}
	}
	if x.settings.found = kustomization != nil; !x.settings.found {
		return
	}
	x.settings.deleted = kustomization.Has("metadata", "deletionTimestamp")
	if x.settings.spec, x.settings.err = kustomization.Map("spec"), x.readKustomization(kustomization); x.settings.err != nil {
		return
	}
	for _, container := range controller.Maps("spec", "template", "spec", "containers") {
		x.readFlags(container.Strings("args"))
	}
	x.adaptManifests()
}

func (x *fluxApplier) usable() error {
	switch name := inventoryID(x.kustomization()); {
	case x.FromLive && !x.settings.found:
		return fmt.Errorf("the live objects lack %s, which has the options and the inventory: give --from-cluster, or add the output of %s to the dump", name,
			display.Command("kubectl", "get", "kustomizations."+fluxrules.Group+"/"+name.Name, "--namespace="+name.Namespace, "-o", "yaml"))
	case x.settings.err != nil:
		return fmt.Errorf("%s: %w", name, x.settings.err)
	default:
		return nil
	}
}

func (x *fluxApplier) isSettings(id object.ID) bool {
	return id == inventoryID(x.kustomization()) || id == inventoryID(fluxController())
}

func (x *fluxApplier) elsewhere() string {
	if !x.settings.spec.Has("kubeConfig") {
		return ""
	}
	return inventoryID(x.kustomization()).String() + " has spec.kubeConfig"
}

func (x *fluxApplier) readKustomization(content object.Map) error {
	var read struct {
		Spec struct {
			Prune, Force   bool
			Ignore         []flux.IgnoreRule
			CommonMetadata struct{ Labels, Annotations map[string]string }
		}
		Status struct {
			Inventory struct{ Entries []struct{ ID, V string } }
		}
	}
	if err := json.Unmarshal(display.Compact(content), &read); err != nil {
		return err
	}
	o, spec := &x.Options, read.Spec
	o.Prune, o.Force, o.Ignore, o.Inventory = spec.Prune, spec.Force, spec.Ignore, nil
	o.CommonLabels, o.CommonAnnotations = spec.CommonMetadata.Labels, spec.CommonMetadata.Annotations
	for _, entry := range read.Status.Inventory.Entries {
		// A name's colon is spelled as two underscores.
		parts := strings.Split(entry.ID, "_")
		last := len(parts) - 1
		if last < 3 {
			return fmt.Errorf("status.inventory has the id %q, which is not NAMESPACE_NAME_GROUP_KIND", entry.ID)
		}
		o.Inventory = append(o.Inventory, flux.Resource{
			GVK: runtimeschema.GroupVersionKind{Group: parts[last-1], Version: entry.V, Kind: parts[last]},
			Key: types.NamespacedName{Namespace: parts[0], Name: strings.ReplaceAll(strings.Join(parts[1:last-1], "_"), "__", ":")},
		})
	}
	return nil
}

func (x *fluxApplier) readFlags(args []string) {
	o := &x.Options
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		switch items := strings.Split(strings.ReplaceAll(value, " ", ""), ","); flag {
		case "--override-manager":
			o.OverrideManagers = append(slices.Clip(o.OverrideManagers), value)
		case "--feature-gates":
			o.MigrateAPIVersion = o.MigrateAPIVersion || slices.Contains(items, "MigrateAPIVersion=true")
		case "--custom-apply-stage-kinds":
			for _, item := range items {
				at := strings.Index(item, "/")
				o.CustomStageKinds = append(slices.Clip(o.CustomStageKinds), runtimeschema.GroupKind{Group: item[:max(at, 0)], Kind: item[at+1:]})
			}
		}
	}
}

// adaptManifests does the least of a build without which a plan would only fail: it puts the objects
// into the target namespace, and sets aside those that are encrypted.
func (x *fluxApplier) adaptManifests() {
	set := *x.manifests
	set.Objects = nil
	for _, obj := range x.manifests.Objects {
		content := contentOf(obj.Unstructured)
		if x.namespace() != "" && content.Map("metadata") != nil {
			content = object.WithOwnMetadata(content)
			content.Map("metadata")["namespace"] = x.namespace()
			obj.Unstructured = wrap(content)
		}
		if x.settings.spec.Has("decryption") && fluxrules.Encrypted(content) {
			x.settings.encrypted = append(x.settings.encrypted, refTo(content))
			x.Options.Inventory = slices.DeleteFunc(x.Options.Inventory, func(r flux.Resource) bool { return inventoryID(r) == content.ID() })
		} else {
			set.Objects = append(set.Objects, obj)
		}
	}
	x.manifests = &set
}

func (x *fluxApplier) reshaped() *manifest.Set { return x.manifests }

func (x *fluxApplier) mayTouch(live *unstructured.Unstructured) bool {
	id := contentOf(live).ID()
	return slices.ContainsFunc(x.Options.Inventory, func(r flux.Resource) bool { return inventoryID(r) == id })
}
