package patch

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// The keys that are instructions in a strategic merge patch. The last two precede "/FIELD".
const (
	directiveKey  = "$patch"
	retainKeysKey = "$retainKeys"
	orderPrefix   = "$setElementOrder"
	removePrefix  = "$deleteFromPrimitiveList"
)

func isDirective(key string) bool {
	return key == directiveKey || key == retainKeysKey || isListDirective(key)
}

func isListDirective(key string) bool {
	return strings.HasPrefix(key, orderPrefix) || strings.HasPrefix(key, removePrefix)
}

// member is how a strategic merge patch treats one entry of a map.
type member struct {
	typ      *schema.Type // nil where the schema has no such entry
	strategy string
	mergeKey string
}

// memberOf finds a field whatever its case, as strategicpatch does in a Go type. Helm and the server
// go by Go types, and kubectl does once OpenAPI has failed it.
func memberOf(parent *schema.Type, key string) member {
	if parent == nil {
		return member{}
	}
	if field := parent.Fields[key]; field != nil {
		return member{field.Type, field.PatchStrategy, field.PatchMergeKey}
	}
	for name, field := range parent.Fields {
		if strings.EqualFold(name, key) {
			return member{field.Type, field.PatchStrategy, field.PatchMergeKey}
		}
	}
	return member{typ: parent.Child(key)}
}

func (m member) merges() bool   { return strings.Contains(m.strategy, "merge") }
func (m member) retains() bool  { return strings.Contains(m.strategy, "retainKeys") }
func (m member) replaces() bool { return strings.Contains(m.strategy, "replace") }

// keyOf returns what identifies an item of a merged list: its merge key's value, or else itself.
func (m member) keyOf(item any) any {
	if m.mergeKey == "" {
		return item
	}
	return object.AsMap(item)[m.mergeKey]
}

// step spells the item with that key as a step of a path.
func (m member) step(key any) string {
	if text, isString := key.(string); isString {
		return fmt.Sprintf("[%s=%q]", m.mergeKey, text)
	}
	return fmt.Sprintf("[%s=%v]", m.mergeKey, key)
}

// patchMeta shows a type to strategicpatch.
type patchMeta struct{ typ *schema.Type }

func (p patchMeta) Name() string { return "object" }

func (p patchMeta) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	field := memberOf(p.typ, key)
	meta, err := field.meta(key)
	return patchMeta{field.typ}, meta, err
}

func (p patchMeta) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	field := memberOf(p.typ, key)
	meta, err := field.meta(key)
	return patchMeta{field.typ.Item()}, meta, err
}

func (m member) meta(key string) (meta strategicpatch.PatchMeta, err error) {
	if m.typ == nil {
		return meta, fmt.Errorf("the schema has no field %q", key)
	}
	if m.strategy != "" {
		meta.SetPatchStrategies(strings.Split(m.strategy, ","))
	}
	meta.SetPatchMergeKey(m.mergeKey)
	return meta, nil
}
