package explain

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
)

// A Secret's fields are masked as a report is made. This file masks what got out of those fields:
// into a message, into a key, or into another object.

// secretsIn learns what may be secret in the inputs of a plan. With ShowSecrets it learns nothing.
func secretsIn(live []*unstructured.Unstructured, manifests *manifest.Set, tool applier, options Options) *display.Secrets {
	secrets := &display.Secrets{}
	if options.ShowSecrets {
		return secrets
	}
	for _, set := range append([]*manifest.Set{manifests, options.Previous}, tool.earlierManifests()...) {
		if set != nil {
			for _, obj := range set.Objects {
				secrets.Note(contentOf(obj.Unstructured), obj.SecretFields()...)
			}
		}
	}
	for _, obj := range live {
		secrets.Note(contentOf(obj))
	}
	return secrets
}

// secretsAndPolicies returns the objects of a cluster that [display.Secrets] learns from.
func secretsAndPolicies(ctx context.Context, c *cluster.Cluster) (objects []*unstructured.Unstructured) {
	for _, gvk := range []runtimeschema.GroupVersionKind{
		{Version: "v1", Kind: "Secret"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingAdmissionPolicy"},
	} {
		objects = append(objects, listKnown(ctx, c, gvk)...)
	}
	return objects
}

// conceal masks the secrets in all of a report.
func (r *Report) conceal(secrets *display.Secrets) {
	maskEach(r.Errors, secrets.Text)
	maskEach(r.Warnings, secrets.Text)
	for i := range r.Unchecked {
		item := &r.Unchecked[i]
		item.Reason = secrets.Text(item.Reason)
		for _, ref := range item.Objects {
			item.Reason = secrets.Of(ref.Kind, ref.Name).Text(item.Reason)
		}
	}
	for i := range r.Objects {
		o := &r.Objects[i]
		secret := secrets.Of(o.Ref.Kind, o.Ref.Name)
		o.Error = secrets.Text(secret.Text(o.Error))
		o.Patch, o.Before, o.After = secret.JSON(o.Patch), secret.JSON(o.Before), secret.JSON(o.After)
		maskEach(o.Notes, secret.Text)
		if o.Shared != nil {
			maskEach(o.Shared.Fields, secret.Path)
		}
		for n := range o.Findings {
			f := &o.Findings[n]
			if f.Cause == Refusal {
				f.Reason = secrets.Text(secret.Text(f.Reason))
			}
			if secret := secrets.Of(f.Object.Kind, f.Object.Name); secret != nil {
				f.conceal(secret)
			}
		}
	}
}

func (f *Finding) conceal(secret *display.Secret) {
	holds := secret.Holds(f.Path)
	maskValue := func(value *json.RawMessage) {
		if holds && *value != nil {
			*value = display.Compact(display.Masked)
		} else {
			*value = secret.JSON(*value)
		}
	}
	for _, value := range []*json.RawMessage{&f.Before, &f.After, &f.Manifest, &f.Last} {
		maskValue(value)
	}
	f.Path, f.Within, f.Reason = secret.Path(f.Path), secret.Path(f.Within), secret.Path(f.Reason)
	// A command with a part masked is not the one that was replayed.
	f.Remedies = slices.DeleteFunc(f.Remedies, func(remedy Remedy) bool {
		return holds && len(remedy.Commands) > 0 || slices.ContainsFunc(remedy.Commands, secret.IsIn)
	})
	for i := range f.Remedies {
		remedy := &f.Remedies[i]
		maskValue(&remedy.After)
		remedy.Summary = secret.Path(remedy.Summary)
		if remedy.SameAs == "" { // the others share its Fields
			maskEach(remedy.Fields, secret.Path)
		}
		remedy.SameAs = secret.Path(remedy.SameAs)
	}
}

func maskEach(texts []string, mask func(string) string) {
	for i, text := range texts {
		texts[i] = mask(text)
	}
}
