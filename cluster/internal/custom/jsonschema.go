package custom

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// compiled returns a kind's schema in the form that the server's own validator takes.
func compiled(kind *schema.Kind) *spec.Schema {
	return schema.Derived(kind, func(kind *schema.Kind) *spec.Schema { return compile(kind.Custom.Schema, kind.Minor) })
}

// compile takes over only the keywords that the server enforces. The validator panics on others, such as $ref.
func compile(s node, minor int) *spec.Schema {
	if s == nil {
		return nil
	}
	raw, out := s.get(), &spec.Schema{}
	switch name := raw.String("type"); name {
	case "":
	case "integer", "number":
		// Newer validators check the range of a number with one type, whatever the release.
		out.Type = spec.StringOrArray{name, name}
		out.AddExtension(checksRange, minor >= numberRangesSince)
	default:
		out.Type = spec.StringOrArray{name}
	}
	if raw.Bool("x-kubernetes-int-or-string") {
		out.Type = spec.StringOrArray{"integer", "string"}
	}
	if format := raw.String("format"); isCheckedFormat(raw.String("type"), format, minor) {
		out.Format = format
	}
	out.Nullable, out.Pattern, out.Enum, out.Required = s.nullable(), raw.String("pattern"), raw.List("enum"), raw.Strings("required")
	out.Minimum, out.Maximum, out.MultipleOf = number[float64](s["minimum"]), number[float64](s["maximum"]), number[float64](s["multipleOf"])
	out.ExclusiveMinimum, out.ExclusiveMaximum = raw.Bool("exclusiveMinimum"), raw.Bool("exclusiveMaximum")
	out.MinLength, out.MaxLength = number[int64](s["minLength"]), number[int64](s["maxLength"])
	out.MinItems, out.MaxItems = number[int64](s["minItems"]), number[int64](s["maxItems"])
	out.MinProperties, out.MaxProperties = number[int64](s["minProperties"]), number[int64](s["maxProperties"])

	out.AllOf, out.AnyOf, out.OneOf = compileAll(raw.Maps("allOf"), minor), compileAll(raw.Maps("anyOf"), minor), compileAll(raw.Maps("oneOf"), minor)
	out.Not = compile(node(raw.Map("not")), minor)
	if items := compile(s.items(), minor); items != nil {
		out.Items = &spec.SchemaOrArray{Schema: items}
	}
	if additional := s["additionalProperties"]; additional != nil {
		out.AdditionalProperties = &spec.SchemaOrBool{Allows: additional != false, Schema: compile(node(object.AsMap(additional)), minor)}
	}
	out.Properties = map[string]spec.Schema{}
	for name, property := range raw.Map("properties") {
		if child := compile(node(object.AsMap(property)), minor); child != nil {
			out.Properties[name] = *child
		}
	}
	return out
}

const checksRange = "x-checks-range"

func compileAll(schemas []object.Map, minor int) []spec.Schema {
	var all []spec.Schema
	for _, s := range schemas {
		if s != nil {
			all = append(all, *compile(node(s), minor))
		}
	}
	return all
}

func number[T int64 | float64](value any) *T {
	var converted T
	switch value := value.(type) {
	case int64:
		converted = T(value)
	case float64:
		converted = T(value)
	default:
		return nil
	}
	return &converted
}

// checkSchema validates a value against s, of which checks is the compiled form.
func checkSchema(s node, checks *spec.Schema, path string, value any, old storedValue) field.ErrorList {
	var errs field.ErrorList
	for _, err := range (&ratchet{s, checks, path, old}).Validate(value).Errors {
		errs = append(errs, fieldError(err, path))
	}
	return errs
}

// ratchet is a validator that passes a value which did not change.
type ratchet struct {
	schema node
	checks *spec.Schema
	path   string
	old    storedValue
}

func (r *ratchet) SetPath(path string)            { r.path = path }
func (r *ratchet) Applies(any, reflect.Kind) bool { return true }

func (r *ratchet) Validate(value any) *validate.Result {
	if r.old.sameAs(r.schema, value) {
		return &validate.Result{}
	}
	items, _ := value.([]any)
	itemBefore := r.old.items(r.schema)
	result := validate.NewSchemaValidator(r.checks, nil, r.path, formats{strfmt.Default}, func(options *validate.SchemaValidatorOptions) {
		options.NewValidatorForField = func(name string, checks *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			if r.path == "" && (name == "apiVersion" || name == "kind") { // the old object was converted, which hides a change
				return &ratchet{r.schema.child(name), checks, path, storedValue{}}
			}
			return &ratchet{r.schema.child(name), checks, path, r.old.field(r.schema, name)}
		}
		options.NewValidatorForIndex = func(index int, checks *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return &ratchet{r.schema.items(), checks, path, itemBefore(items[index])}
		}
	}).Validate(value)
	if r.checks.Extensions[checksRange] == true && number[float64](value) != nil {
		result.AddErrors(validate.IsValueValidAgainstRange(value, r.checks.Type[0], r.checks.Format, "the", r.path))
	}
	return result
}

// fieldError gives one of the validator's errors the reason and field that the server does.
func fieldError(err error, root string) *field.Error {
	pathOf := func(name string) *field.Path {
		if name = strings.TrimPrefix(name, "."); name == "" {
			return nil
		}
		return field.NewPath(name)
	}
	var fault *openapierrors.Validation
	if !errors.As(err, &fault) {
		return field.Invalid(pathOf(root), field.OmitValueType{}, err.Error())
	}
	path, value := pathOf(fault.Name), fault.Value
	if value == nil || !object.IsScalar(value) {
		value = field.OmitValueType{}
	}
	limit, _ := fault.Valid.(int64)
	detail := strings.TrimPrefix(fault.Error(), fault.Name+inBody)
	detail = strings.NewReplacer("type integer,integer", "type integer", "type number,number", "type number").Replace(detail)
	switch fault.Code() {
	case openapierrors.RequiredFailCode:
		return field.Required(path, "")
	case openapierrors.EnumFailCode:
		return field.NotSupported(path, value, allowedValues(fault.Values))
	case openapierrors.TooLongFailCode:
		return field.TooLong(path, "", int(limit))
	case openapierrors.MaxItemsFailCode, openapierrors.TooManyPropertiesCode:
		count, _ := value.(int64)
		return field.TooMany(path, int(count), int(limit))
	case openapierrors.InvalidTypeCode:
		return field.TypeInvalid(path, field.OmitValueType{}, detail).WithOrigin(byValidator)
	default:
		return field.Invalid(path, value, detail).WithOrigin(byValidator)
	}
}

// The validator starts a message with the field and inBody, which only repeats what its error names.
const (
	inBody      = " in body "
	byValidator = "openapi"
)

// RepeatFields puts that start back, for the clients that match on the server's whole message.
func RepeatFields(errs field.ErrorList) {
	for _, err := range errs {
		if err.Origin == byValidator {
			err.Detail = err.Field + inBody + err.Detail
		}
	}
}

func allowedValues(values []any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i] = fmt.Sprint(value); !object.IsScalar(value) {
			texts[i] = identity(value)
		}
	}
	return texts
}
