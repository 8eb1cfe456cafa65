package manifest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// A candidate is a document or a list's item that should be an object.
type candidate struct {
	value  any
	fields fields
}

// addDocument adds a document's objects. It returns the error that ends the file, and records
// those that kubectl goes on past.
func (c *collector) addDocument(document *parsed) *Error {
	if document.value == nil {
		return nil
	}
	whole := candidate{document.value, document.fields}
	if c.isHelmHook(whole.value) || c.isStoredObject(whole.value) && whole.checkType() == nil {
		c.add(whole, nil)
		return nil
	}
	items := whole.items(document.itemFields)
	if c.read += len(items); c.read > maxDocuments {
		return tooManyDocuments()
	}
	if !c.options.SkipValidation {
		if err := validate(whole, items); err != nil {
			err.Stopped = true
			return err
		}
	}
	if err := whole.decodable(c.options); err != nil {
		c.fail(err)
		return nil
	}
	if _, isList := whole.content()["items"]; isList {
		c.addList(whole, items)
	} else {
		c.add(whole, nil)
	}
	return nil
}

func (c *collector) add(from candidate, list *List) {
	obj := Object{
		Unstructured: &unstructured.Unstructured{Object: from.content()},
		Position:     Position{c.file, from.fields.line()},
		List:         list,
	}
	if len(from.fields) > 0 {
		obj.outline = &outline{fields: from.fields}
	}
	c.set.Objects = append(c.set.Objects, obj)
}

// addList adds a list's items. Those of a typed list need not repeat its type.
func (c *collector) addList(whole candidate, items []candidate) {
	list := &List{Kind: whole.content().String("kind"), Position: Position{c.file, whole.fields.line()}}
	if !strings.HasSuffix(list.Kind, "List") {
		c.warn(whole.fields.child("items").line(), `%s has a top-level "items", so it is read as a list and is itself not applied; move or rename that field`,
			printable(object.Name(whole.content())))
	}
	if value := whole.content()["items"]; value != nil && whole.content().List("items") == nil {
		c.fail(whole.refuse(`this is `+object.TypeName(value)+`, not a list; start each item with "-"`, "items"))
		return
	}
	for _, item := range items {
		if item.value != nil && item.content() == nil {
			c.fail(item.checkIsMap())
			return
		}
		if item.content().List("items") != nil && !c.isStoredObject(item.value) {
			c.fail(item.refuse("a list cannot be an item of a list, and none of the outer one is applied; move the inner items out", "items"))
			return
		}
	}
	for _, item := range items {
		if content := item.content(); content != nil && content.String("kind") == "" && content.String("apiVersion") == "" {
			content["kind"], content["apiVersion"] = strings.TrimSuffix(list.Kind, "List"), whole.content().String("apiVersion")
		}
		if err := item.checkType(); err != nil {
			c.fail(err)
		} else {
			c.add(item, list)
		}
	}
}

// validate is the part of kubectl's validation that needs no schema.
func validate(whole candidate, items []candidate) *Error {
	if err := whole.checkType(); err != nil {
		return err
	}
	kind := whole.content().String("kind")
	if !strings.HasSuffix(kind, "List") {
		return nil
	}
	if _, found := whole.content()["items"]; (found || kind == "List") && whole.content().List("items") == nil {
		return whole.refuse(`this must be a list; start each item with "-", or write "items: []" for none`, "items")
	}
	check := candidate.checkIsMap
	if kind == "List" {
		check = candidate.checkType
	}
	for _, item := range items {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

func (c candidate) content() object.Map { return object.AsMap(c.value) }

// items returns what is under "items". trees are their fields, where those are kept apart.
func (c candidate) items(trees []fields) []candidate {
	values := c.content().List("items")
	if trees == nil {
		trees = c.fields.child("items").items(len(values))
	}
	items := make([]candidate, len(values))
	for i, value := range values {
		items[i] = candidate{value, trees[i]}
	}
	return items
}

// refuse returns an error for the field at a path of keys.
func (c candidate) refuse(problem string, path ...string) *Error {
	err := &Error{Position: Position{Line: c.fields.line()}, Object: object.Name(c.content()), Problem: problem}
	tree := c.fields
	for _, key := range path {
		err.Path += "." + key
		if tree = tree.child(key); len(tree) > 0 {
			err.Position.Line = tree.line()
		}
	}
	var secrets display.Secrets
	secrets.Note(c.content())
	secret := secrets.Of(c.content().String("kind"), c.content().String("metadata", "name"))
	err.Path, err.Problem = secret.Path(err.Path), secret.Path(err.Problem)
	return err
}

func (c candidate) checkIsMap() *Error {
	switch c.value.(type) {
	case map[string]any:
		return nil
	case []any:
		return c.refuse(`this is an array, not an object; write its items as documents of their own, or under "items" in a v1 List`)
	default:
		return c.refuse("this is " + object.TypeName(c.value) + ", not an object; remove it, or make it a comment")
	}
}

// checkType asks for an object with an apiVersion and a kind.
func (c candidate) checkType() *Error {
	if err := c.checkIsMap(); err != nil {
		return err
	}
	for _, key := range []string{"apiVersion", "kind"} {
		if c.content().String(key) == "" {
			return c.refuse(c.whyUnset(key), key)
		}
	}
	return c.checkAPIVersion()
}

func (c candidate) checkAPIVersion() *Error {
	if _, err := schema.ParseGroupVersion(c.content().String("apiVersion")); err != nil {
		return c.refuse(`this has more than one "/"; write GROUP/VERSION, such as apps/v1`, "apiVersion")
	}
	return nil
}

func (c candidate) whyUnset(key string) string {
	if value := c.content()[key]; value != nil && value != "" {
		return "this is " + object.TypeName(value) + ", not a string"
	}
	var near []string
	for other := range c.content() {
		if other != key && strings.EqualFold(strings.Trim(other, byteOrderMark+"\u00a0\u200b"), key) {
			near = append(near, other)
		}
	}
	if len(near) > 0 {
		return fmt.Sprintf("this is not set; %s is spelled %q", quoted(slices.Min(near)), key)
	}
	return `this is not set; add it, or remove the "---" before this if it belongs to the object above`
}

// decodable is what kubectl asks of a document even without validation.
func (c candidate) decodable(options Options) *Error {
	if err := c.checkIsMap(); err != nil {
		return err
	}
	if c.content().String("kind") == "" {
		return c.refuse(c.whyUnset("kind"), "kind")
	}
	if err := c.checkAPIVersion(); err != nil {
		return err
	}
	if path, problem := headMisfit(c.content()); problem != "" && (!options.Flux || !isLabelOrAnnotation(path)) {
		return c.refuse(problem, path...)
	}
	return nil
}
