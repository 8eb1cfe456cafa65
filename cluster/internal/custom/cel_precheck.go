package custom

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
)

// Most writes break no rule, and most of their values have passed the same rules before: in the
// stored object, or in a similar one. A precheck finds that out without running those rules again.
// It can only say that all is well. Any other answer comes from a run of the whole validator.

// mostRemembered bounds the memory of one level of a schema.
const mostRemembered = 1024

// precheck covers one level of a schema and those below it. It is nil where there is no rule.
type precheck struct {
	schema node
	// own runs this level's rules alone, and is nil if it has none.
	own *cel.Validator
	// repeatable says that their answer depends on nothing but the value.
	repeatable bool

	properties    map[string]*precheck
	values, items *precheck

	lock sync.Mutex
	// passed has what the rules cost for each value that they have passed.
	passed map[[sha256.Size]byte]int64
}

func newPrecheck(s node, whole *cel.Validator) *precheck {
	if whole == nil {
		return nil
	}
	p := &precheck{
		schema: s, properties: map[string]*precheck{}, passed: map[[sha256.Size]byte]int64{},
		values: newPrecheck(node(s.get().Map("additionalProperties")), whole.AdditionalProperties), items: newPrecheck(s.items(), whole.Items),
	}
	for name, property := range whole.Properties {
		p.properties[name] = newPrecheck(s.child(name), &property)
	}
	if rules := whole.Schema.XValidations; len(rules) > 0 {
		own := *whole
		own.Properties, own.AdditionalProperties, own.Items = nil, nil, nil
		p.own = &own
		p.repeatable = !slices.ContainsFunc(rules, func(rule apiextensionsv1.ValidationRule) bool {
			return strings.Contains(rule.Rule, cel.OldScopedVarName)
		})
	}
	return p
}

// passes reports whether value passes every rule within the budget, from which it takes their cost.
func (p *precheck) passes(ctx context.Context, value any, old storedValue, budget *int64) bool {
	if p == nil || value == nil {
		return true
	}
	if p.own != nil && !p.passesOwnRules(ctx, value, old, budget) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			before := old.field(p.schema, key)
			if !p.properties[key].passes(ctx, child, before, budget) || !p.values.passes(ctx, child, before, budget) {
				return false
			}
		}
	case []any:
		if p.items != nil {
			itemBefore := old.items(p.schema)
			return !slices.ContainsFunc(value, func(item any) bool { return !p.items.passes(ctx, item, itemBefore(item), budget) })
		}
	}
	return true
}

func (p *precheck) passesOwnRules(ctx context.Context, value any, old storedValue, budget *int64) bool {
	var digest [sha256.Size]byte
	if p.repeatable {
		digest = sha256.Sum256(appendExactly(nil, value))
		if cost, found := p.recall(digest); found {
			*budget -= cost
			return *budget > 0
		}
	}
	faults, left := p.own.Validate(ctx, nil, nil, value, old.value, *budget)
	if len(faults) > 0 {
		return false
	}
	if p.repeatable {
		p.remember(digest, *budget-left)
	}
	*budget = left
	return true
}

func (p *precheck) recall(digest [sha256.Size]byte) (cost int64, found bool) {
	p.lock.Lock()
	defer p.lock.Unlock()
	cost, found = p.passed[digest]
	return cost, found
}

func (p *precheck) remember(digest [sha256.Size]byte, cost int64) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if len(p.passed) >= mostRemembered {
		clear(p.passed)
	}
	p.passed[digest] = cost
}

// appendExactly spells a value so that no other has the same spelling. JSON would not do, since a
// rule tells the integer 1 from the number 1.0.
func appendExactly(text []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		text = append(text, '{')
		for _, key := range slices.Sorted(maps.Keys(value)) {
			text = appendExactly(strconv.AppendQuote(text, key), value[key])
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for _, item := range value {
			text = appendExactly(text, item)
		}
		return append(text, ']')
	case string:
		return strconv.AppendQuote(text, value)
	case int64:
		return strconv.AppendInt(append(text, '#'), value, 10)
	case float64:
		return strconv.AppendFloat(append(text, '~'), value, 'g', -1, 64)
	case bool:
		return strconv.AppendBool(text, value)
	default:
		return append(text, "null"...)
	}
}
