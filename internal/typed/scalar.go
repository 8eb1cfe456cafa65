package typed

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const (
	microTimeLayout = "2006-01-02T15:04:05.000000Z07:00"

	// Parsing a quantity takes time and memory that grow with its digits and with its exponent's value.
	maxQuantityLength   = 1000
	maxQuantityExponent = 1000
)

// decodeScalar hands back value itself where its spelling stays, which saves an allocation.
func decodeScalar(t *schema.Type, value any) (any, *object.FieldError) {
	switch v := value.(type) {
	case string:
		return decodeString(t, v, value)
	case bool:
		if t.Shape == schema.Boolean {
			return value, nil
		}
	case int64, float64:
		return decodeNumber(t, value)
	case []any:
		if t.Shape == schema.Bytes {
			return decodeByteList(t, v)
		}
	}
	return nil, mismatch(t, value)
}

func decodeString(t *schema.Type, text string, value any) (any, *object.FieldError) {
	switch t.Shape {
	case schema.String, schema.IntOrString:
		return value, nil
	case schema.Quantity:
		return decodeQuantity(text, value)
	case schema.Time:
		return decodeTime(time.RFC3339, text, value)
	case schema.MicroTime:
		return decodeTime(microTimeLayout, text, value)
	case schema.Bytes:
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, problem("is not base64 (%v); encode it, or in a Secret put plain text under stringData", err)
		}
		return base64.StdEncoding.EncodeToString(data), nil
	default:
		return nil, mismatch(t, value)
	}
}

func decodeNumber(t *schema.Type, value any) (any, *object.FieldError) {
	if f, ok := value.(float64); ok && f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		value = int64(f)
	}
	switch t.Shape {
	case schema.Number:
		return value, nil
	case schema.Quantity:
		text, _ := json.Marshal(value) // normal content has no NaN
		return decodeQuantity(string(text), nil)
	case schema.Integer, schema.IntOrString:
		bits := 64
		if t.Format == "int32" || t.Shape == schema.IntOrString {
			bits = 32
		}
		if n, whole := value.(int64); !whole || bits == 32 && n != int64(int32(n)) {
			return nil, problem("must be a whole number that fits in %d bits, and %v is not", bits, value)
		}
		return value, nil
	default:
		return nil, mismatch(t, value)
	}
}

// decodeQuantity returns same, unless that is nil, where text is canonical.
func decodeQuantity(text string, same any) (any, *object.FieldError) {
	// The server reads the JSON text without unescaping it, so a tab or a newline is no space.
	trimmed := strings.Trim(text, " ")
	if isHuge(trimmed) {
		return nil, problem("is a quantity of more than %d characters, or with an exponent beyond %d", maxQuantityLength, maxQuantityExponent)
	}
	quantity, err := resource.ParseQuantity(trimmed)
	if err != nil {
		return nil, problem("%.40q is no quantity; %s", text, quantityFix(trimmed))
	}
	if canonical := quantity.String(); canonical != text || same == nil {
		return canonical, nil
	}
	return same, nil
}

func isHuge(quantity string) bool {
	if at := strings.LastIndexAny(quantity, "eE"); at >= 0 && at < len(quantity)-4 {
		exponent, _ := strconv.ParseInt(quantity[at+1:], 10, 64) // 0 if malformed, the bound if out of range
		if exponent > maxQuantityExponent || exponent < -maxQuantityExponent {
			return true
		}
	}
	return len(quantity) > maxQuantityLength
}

func decodeTime(layout, text string, same any) (any, *object.FieldError) {
	parsed, err := time.Parse(layout, text)
	if err != nil {
		return nil, problem("%.40q is no time; write it as %s", text, time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC).Format(layout))
	}
	if parsed.IsZero() {
		return nil, nil
	}
	var buffer [len(microTimeLayout)]byte
	if canonical := parsed.UTC().AppendFormat(buffer[:0], layout); string(canonical) != text {
		return string(canonical), nil
	}
	return same, nil
}

// decodeByteList follows Go's decoder, which takes bytes as a list of numbers too.
func decodeByteList(t *schema.Type, list []any) (any, *object.FieldError) {
	data := make([]byte, len(list))
	for i, item := range list {
		n, ok := item.(int64)
		if !ok && item != nil || n < 0 || n > math.MaxUint8 {
			return nil, mismatch(t, list)
		}
		data[i] = byte(n)
	}
	return base64.StdEncoding.EncodeToString(data), nil
}

func problem(format string, args ...any) *object.FieldError {
	return &object.FieldError{Problem: fmt.Sprintf(format, args...)}
}
