package typed

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// mismatch never repeats the value, which may be a Secret's.
func mismatch(t *schema.Type, value any) *object.FieldError {
	return problem("must be %s, not %s%s", expected(t), object.TypeName(value), mismatchFix(t, value))
}

func expected(t *schema.Type) string {
	switch t.Shape {
	case schema.Struct, schema.Map:
		return "a map"
	case schema.Integer:
		return "an integer"
	case schema.IntOrString:
		return "an integer or a string"
	case schema.Time, schema.MicroTime:
		return "a time in a string"
	case schema.Bytes:
		return "a string of base64"
	default:
		return "a " + t.Shape.String()
	}
}

func mismatchFix(t *schema.Type, value any) string {
	switch value := value.(type) {
	case bool:
		if t.Shape == schema.String || t.Shape == schema.IntOrString {
			return "; quote this value (YAML reads yes, no, on, off, y and n as booleans too)"
		}
	case int64, float64:
		if t.Shape == schema.String || t.Shape == schema.Bytes {
			return "; quote this value"
		}
	case string:
		_, err := strconv.ParseFloat(value, 64)
		if err == nil && (t.Shape == schema.Integer || t.Shape == schema.Number) ||
			t.Shape == schema.Boolean && (value == "true" || value == "false") {
			return "; remove the quotes"
		}
	case map[string]any, []any:
		if t.Shape == schema.String {
			return `; to give text, quote it or write it after "|"`
		}
	}
	switch t.Shape {
	case schema.List:
		return `; start each item with "- "`
	case schema.Struct, schema.Map:
		return `; write it as "key: value" lines`
	default:
		return ""
	}
}

// quantityFix suggests the suffix that was probably meant.
func quantityFix(text string) string {
	unit := strings.TrimLeft(text, "0123456789.")
	number := text[:len(text)-len(unit)]
	unit = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(unit)), "B"), "I")
	if _, err := strconv.ParseFloat(number, 64); err != nil || len(unit) != 1 || !strings.ContainsAny(unit, "KMGTPE") {
		return "write a number with an optional suffix, such as 250m, 2 or 512Mi"
	}
	return fmt.Sprintf("write %s%si (powers of 1024) or %[1]s%[3]s (powers of 1000)", number, unit, strings.Replace(unit, "K", "k", 1))
}

// itemStep names a list's item as conflicts do: by its keys where it has them, else by its index.
func itemStep(list *schema.Type, index int, item any) string {
	var pairs []string
	for _, key := range slices.Sorted(slices.Values(list.Keys)) {
		value := object.AsMap(item)[key]
		if field := list.Elem.Fields[key]; value == nil && field != nil && !object.IsZero(field.Default) {
			value = field.Default
		}
		switch value.(type) {
		case string:
			pairs = append(pairs, fmt.Sprintf("%s=%q", key, value))
		case int64, float64, bool:
			pairs = append(pairs, fmt.Sprintf("%s=%v", key, value))
		}
	}
	if len(pairs) == 0 || object.AsMap(item) == nil {
		return "[" + strconv.Itoa(index) + "]"
	}
	return "[" + strings.Join(pairs, ",") + "]"
}
