package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// UnknownKindError says that a catalog does not serve a kind, and what to use instead.
// [meta.IsNoMatchError] holds for it.
type UnknownKindError struct {
	// GVK is what was asked for. From [Catalog.Find] it has only the name given, as its Kind.
	GVK runtimeschema.GroupVersionKind
	// Suggestion is the served kind that was probably meant, or that replaced it. It may be zero.
	Suggestion runtimeschema.GroupVersionKind
	// Release is an embedded release that serves GVK, as in "1.36". It may be empty.
	Release string

	hint string
}

func (e *UnknownKindError) Error() string {
	text := fmt.Sprintf("no matches for kind %q", e.GVK.Kind)
	if !e.GVK.GroupVersion().Empty() {
		text += fmt.Sprintf(" in version %q", e.GVK.GroupVersion())
	}
	if e.hint != "" {
		text += ": " + e.hint
	}
	return text
}

// Unwrap returns the error that a REST mapper gives for the same.
func (e *UnknownKindError) Unwrap() error {
	return &meta.NoKindMatchError{GroupKind: e.GVK.GroupKind(), SearchedVersions: []string{e.GVK.Version}}
}

func (c *Catalog) unknownKind(gvk runtimeschema.GroupVersionKind) *UnknownKindError {
	e := &UnknownKindError{GVK: gvk}
	var hints []string
	if removal := removalOf(gvk); removal != "" {
		hints = append(hints, removal)
	}
	if other := c.otherRelease(func(other *Catalog) bool { return other.lookup(gvk) != nil }); other != nil {
		e.Release = other.name()
		hints = append(hints, fmt.Sprintf("%s does not serve it, and Kubernetes %s does", c.describe(), e.Release))
	}
	if near := c.nearest(gvk); near != nil {
		e.Suggestion = near.GVK
		hints = append(hints, correction(gvk, near.GVK))
	}
	if len(hints) == 0 {
		hints = append(hints, c.lastHint(gvk))
	}
	e.hint = strings.Join(hints, "; ")
	return e
}

func (c *Catalog) unknownName(name string) *UnknownKindError {
	e := &UnknownKindError{GVK: runtimeschema.GroupVersionKind{Kind: name}}
	resource, _, _ := strings.Cut(strings.ToLower(name), ".")
	named := func(other *Catalog) bool {
		return slices.ContainsFunc(other.entries(), func(e *entry) bool { return e.distance(resource) == 0 })
	}
	if other := c.otherRelease(named); other != nil && !named(c) {
		e.Release = other.name()
		e.hint = fmt.Sprintf("%s does not serve it, and Kubernetes %s does", c.describe(), e.Release)
	} else if near := closest(c.entries(), resource); near != nil {
		e.Suggestion = near.GVK
		e.hint = fmt.Sprintf("did you mean %q?", runtimeschema.GroupResource{Group: near.GVK.Group, Resource: near.Plural})
	} else {
		e.hint = c.describe() + " has no such kind; a custom resource needs its CustomResourceDefinition"
	}
	return e
}

// closest returns the first of the entries whose name is nearest to a lower-case name, or nil.
func closest(entries []*entry, name string) *entry {
	return schema.Closest(entries, name, schema.MaxTypos, (*entry).distance)
}

func (e *entry) distance(name string) int {
	return min(schema.EditDistance(name, strings.ToLower(e.GVK.Kind)), schema.EditDistance(name, e.Plural))
}

// nearest returns the served kind that gvk is likeliest to stand for, or nil.
func (c *Catalog) nearest(gvk runtimeschema.GroupVersionKind) *entry {
	if versions := c.versions(gvk.GroupKind()); len(versions) > 0 {
		return versions[0]
	}
	if c.otherRelease(func(other *Catalog) bool { return other.builtin[gvk.GroupKind()] != nil }) != nil {
		return nil
	}
	var inGroup, elsewhere []*entry
	name := strings.ToLower(gvk.Kind)
	for _, e := range c.entries() {
		switch {
		case e.GVK.Group == gvk.Group:
			inGroup = append(inGroup, e)
		case e.distance(name) == 0 && mayStandFor(strings.ToLower(gvk.Group), e.GVK.Group):
			elsewhere = append(elsewhere, e)
		}
	}
	near := closest(append(inGroup, elsewhere...), name)
	if near == nil {
		return nil
	}
	return cmp.Or(c.lookup(near.GVK.GroupKind().WithVersion(gvk.Version)), near)
}

// mayStandFor tells a wrong group from another project's, whose Service is not the built-in one.
// A custom resource's group always has a dot.
func mayStandFor(given, group string) bool {
	return !strings.Contains(given, ".") || strings.HasSuffix(group, "."+given) || strings.HasPrefix(group, given+".") ||
		schema.EditDistance(given, group) <= schema.MaxTypos
}

func correction(given, served runtimeschema.GroupVersionKind) string {
	var fixes []string
	if given.Kind != served.Kind {
		fixes = append(fixes, fmt.Sprintf("%q is spelled %q", given.Kind, served.Kind))
	}
	if given.GroupVersion() != served.GroupVersion() {
		fixes = append(fixes, fmt.Sprintf("use apiVersion %q", served.GroupVersion()))
	}
	return strings.Join(fixes, "; ")
}

func (c *Catalog) lastHint(gvk runtimeschema.GroupVersionKind) string {
	if gvk.Kind == "" || gvk.Version == "" {
		return "an object needs both apiVersion and kind"
	}
	if other := c.otherRelease(func(other *Catalog) bool { return other.builtin[gvk.GroupKind()] != nil }); other != nil {
		served := other.catalog().builtin[gvk.GroupKind()][0].GVK.GroupVersion()
		return fmt.Sprintf("%s does not serve it, and Kubernetes %s has it as %q", c.describe(), other.name(), served)
	}
	if !strings.Contains(gvk.Group, ".") || c.isBuiltinGroup(gvk.Group) {
		return c.describe() + " does not serve it"
	}
	return "if it is a custom resource, its CustomResourceDefinition (CRD) must come first"
}

func (c *Catalog) isBuiltinGroup(group string) bool {
	for gk := range c.release.catalog().builtin {
		if gk.Group == group {
			return true
		}
	}
	return false
}

func (c *Catalog) describe() string {
	if schema.IsDiscovered(c) {
		return "the cluster"
	}
	if c.fromDocuments {
		return "the cluster's OpenAPI"
	}
	return "Kubernetes " + c.release.name()
}

// otherRelease returns the nearest embedded release that fits, trying later ones first, or nil.
func (c *Catalog) otherRelease(fits func(*Catalog) bool) *release {
	for _, r := range c.release.byNearness() {
		if (r != c.release || c.fromDocuments || schema.IsDiscovered(c)) && fits(r.catalog()) {
			return r
		}
	}
	return nil
}

// byNearness returns r, the later releases and then the earlier ones.
func (r *release) byNearness() []*release {
	at := slices.Index(embedded[:], r)
	order := slices.Concat(embedded[at:], embedded[:at])
	slices.Reverse(order[len(embedded)-at:])
	return order
}
