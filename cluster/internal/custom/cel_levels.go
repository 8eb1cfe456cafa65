package custom

import (
	"errors"
	"maps"
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/kubeapply/kubeapply/cluster/internal/celenv"
)

// level is one level of a schema, with what its CEL rules depend on.
type level struct {
	schema *structuralschema.Structural
	minor  int
	// path leads to the level in its definition, and steps to its values in an object.
	path  *field.Path
	steps []step
	// selfType is the type of self. It is nil where CEL has none, and above the first rule.
	selfType *apiservercel.DeclType
	// count is how many values an object can have at this level, unless that is unbounded.
	count     uint64
	unbounded bool
	// unpairedList is the outermost list above whose items cannot be paired with their old selves.
	unpairedList *field.Path
}

// step leads into a value: to one field, or to every item or entry.
type step struct {
	field string
	every bool
}

// levelsWithRules lists the levels that have rules, parents first.
func levelsWithRules(root *structuralschema.Structural, path *field.Path, minor int) []level {
	return level{schema: root, minor: minor, path: path, count: 1}.appendWithRules(nil)
}

func (l level) appendWithRules(levels []level) []level {
	s := l.schema
	if len(s.XValidations) > 0 {
		if l.selfType == nil {
			isResource := len(l.steps) == 0 || s.XEmbeddedResource
			l.selfType = model.SchemaDeclType(s, isResource)
			sizeForRelease(l.selfType, s, isResource, l.minor)
		}
		levels = append(levels, l)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		levels = l.below(&property, l.path.Child("properties").Key(name), step{field: name}).appendWithRules(levels)
	}
	if values := valuesOf(s); values != nil {
		levels = l.below(values, l.path.Child("additionalProperties"), step{every: true}).appendWithRules(levels)
	}
	if s.Items != nil {
		items := l.below(s.Items, l.path.Child("items"), step{every: true})
		if items.unpairedList == nil && (s.XListType == nil || *s.XListType != "map") {
			items.unpairedList = l.path
		}
		levels = items.appendWithRules(levels)
	}
	return levels
}

func (l level) below(s *structuralschema.Structural, path *field.Path, next step) level {
	child := l
	child.schema, child.path, child.selfType = s, path, typeBelow(l.selfType, next)
	child.steps = append(slices.Clip(l.steps), next)
	if l.schema.Type == "array" || l.schema.AdditionalProperties != nil {
		most := l.schema.ValueValidation.MaxProperties
		if l.schema.Type == "array" {
			most = l.schema.ValueValidation.MaxItems
		}
		if most == nil {
			child.unbounded = true
		} else {
			child.count = product(l.count, uint64(max(*most, 0)))
		}
	}
	return child
}

func valuesOf(s *structuralschema.Structural) *structuralschema.Structural {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Structural
}

func typeBelow(t *apiservercel.DeclType, next step) *apiservercel.DeclType {
	if t == nil {
		return nil
	}
	if next.every {
		return t.ElemType
	}
	if name, ok := apiservercel.Escape(next.field); ok && t.Fields[name] != nil {
		return t.Fields[name].Type
	}
	return nil
}

// product stops at the largest number in place of overflowing.
func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}

// compile returns a result for each of the level's rules.
func (l level) compile(env cel.EnvLoader) ([]cel.CompilationResult, error) {
	if l.selfType == nil {
		return nil, errors.New("CEL has no type for this value; give it, and its items or values, a type")
	}
	return cel.Compile(l.schema, l.selfType, celconfig.PerCallLimit, celenv.Base(l.minor), env)
}

// The first minor releases whose estimate of a rule's cost knows these bounds.
const (
	intOrStringLengthSince = 34
	nameLengthSince        = 37
)

// sizeForRelease sets the sizes that a rule's estimated cost follows from, where releases differ.
// Left alone, they would be those of the k8s.io version that the importer's go.mod chooses.
func sizeForRelease(t *apiservercel.DeclType, s *structuralschema.Structural, isResource bool, minor int) {
	if t == nil {
		return
	}
	if s.XIntOrString {
		t.MaxElements = longestText(s, math.MaxInt64, minor >= intOrStringLengthSince)
		return
	}
	// Unless a resource declares all of its standard fields, the server puts its own in their place.
	replaced := isResource && model.WithTypeAndObjectMeta(s) != s
	for name, property := range s.Properties {
		if !replaced || !isStandardField(name) {
			sizeForRelease(typeBelow(t, step{field: name}), &property, property.XEmbeddedResource, minor)
		}
	}
	for _, inner := range []*structuralschema.Structural{s.Items, valuesOf(s)} {
		if inner != nil {
			sizeForRelease(t.ElemType, inner, inner.XEmbeddedResource, minor)
		}
	}
	if metadata := typeBelow(t, step{field: "metadata"}); replaced && metadata != nil {
		for name, most := range map[string]int{"name": validation.DNS1123SubdomainMaxLength, "generateName": validation.DNS1123SubdomainMaxLength - 1} {
			declared := s.Properties["metadata"].Properties[name]
			metadata.Fields[name].Type.MaxElements = longestText(&declared, int64(most), minor >= nameLengthSince)
		}
	}
}

// longestText is the size in bytes that the server assumes of a text of at most so many characters.
func longestText(s *structuralschema.Structural, characters int64, knowsBounds bool) int64 {
	if s.ValueValidation != nil && s.ValueValidation.MaxLength != nil {
		characters = min(characters, max(*s.ValueValidation.MaxLength, 0))
	}
	if !knowsBounds || characters > math.MaxInt64/utf8.UTFMax {
		return apiservercel.DefaultMaxRequestSizeBytes - 2 // all of a request but the quotes
	}
	return characters * utf8.UTFMax
}
