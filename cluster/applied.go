package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/yamlalias"
)

// The server reads the body of an apply as YAML even when it is JSON, and its parser refuses or
// changes some JSON. That parser is slow, so it gets only a body in which it might see a difference.

const (
	// nextLine is a line break to YAML, and JSON does not escape it.
	nextLine = '\u0085'
	// maxYAMLKey is the most characters in a key, with its quotes and escapes.
	maxYAMLKey = 1024
)

// appliedBody is the body of a server-side apply, as the server reads it.
type appliedBody struct {
	content object.Map
	// refusal is why there is no content. The server finds it only once it has found the object.
	refusal error
	// repeatedKey is set if a map has a key twice. The last one counts.
	repeatedKey error
	// folded is set if the reading changes text.
	folded *object.FieldError
}

// appliedObject reads an object that a client sends as JSON.
func appliedObject(content map[string]any) appliedBody {
	if findText(content, differsAsYAML) == nil {
		return appliedBody{content: content}
	}
	data, _ := json.Marshal(content) // normal content always encodes
	return readAsYAML(data, content)
}

func appliedBytes(data []byte) appliedBody {
	var asJSON any
	repeated, err := kjson.UnmarshalStrict(data, &asJSON, kjson.DisallowDuplicateFields)
	if err == nil && len(repeated) == 0 && spelledPlainly(data) && findText(asJSON, differsAsYAML) == nil {
		return appliedValue(asJSON)
	}
	return readAsYAML(data, asJSON)
}

// spelledPlainly reports whether JSON is free of the escapes that YAML lacks, and of the white space
// that it minds. Go's encoder writes none of them.
func spelledPlainly(data []byte) bool {
	data = bytes.TrimSuffix(data, []byte("\n"))
	doubtful := []string{`\/`, `\ud`, `\uD`, `" :`, "\n", "\r", "\t", "\u2028", "\u2029"}
	return utf8.Valid(data) && !slices.ContainsFunc(doubtful, func(text string) bool { return bytes.Contains(data, []byte(text)) })
}

// readAsYAML uses asJSON, which may be nil, to name the field that YAML reads differently.
func readAsYAML(data []byte, asJSON any) appliedBody {
	converted, repeatedKey, err := yamlalias.ToJSON(data, maxRequestBytes)
	var value any
	if err == nil {
		value, err = object.ParseJSON(converted)
	}
	if err != nil {
		if fault := findText(asJSON, refusedAsYAML); fault != nil {
			return appliedBody{refusal: fault}
		} else if fault = findText(asJSON, foldedAsYAML); fault != nil {
			err = fmt.Errorf("%w; %w", err, fault)
		}
		return appliedBody{refusal: fmt.Errorf("the server reads an apply as YAML, even one in JSON, and cannot read this one: %w", err)}
	}
	body := appliedValue(value)
	body.repeatedKey = repeatedKey
	if asJSON != nil && !object.Equal(asJSON, value) {
		body.folded = findText(asJSON, foldedAsYAML)
	}
	return body
}

func appliedValue(value any) appliedBody {
	value, err := object.Normalize(value)
	if err == nil && object.AsMap(value) == nil {
		err = fmt.Errorf("the apply patch must be an object, but is %s", object.TypeName(value))
	} else if err == nil {
		err = object.CheckExtent(object.AsMap(value))
	}
	return appliedBody{content: object.AsMap(value), refusal: err}
}

// checkReading reports what the reading of a body lost, as the request's field validation says.
func (r *request) checkReading(body appliedBody) error {
	if body.folded != nil {
		r.warn(fmt.Sprintf("%s: %v", r.key, body.folded))
	}
	switch {
	case body.repeatedKey == nil || r.validation == metav1.FieldValidationIgnore:
	case r.validation == metav1.FieldValidationStrict:
		return badRequest("%s: %w", r.key, body.repeatedKey)
	default:
		r.warn(fmt.Sprintf("%s: %v", r.key, body.repeatedKey))
	}
	return nil
}

func differsAsYAML(text string, isKey bool) string {
	return cmp.Or(refusedAsYAML(text, isKey), foldedAsYAML(text, isKey))
}

func refusedAsYAML(text string, isKey bool) (problem string) {
	const because = ", which the server refuses in a server-side apply because it reads the request as YAML"
	for _, c := range text {
		if c >= 0x7f && c <= 0x9f && (c != nextLine || isKey) || c == 0xfffe || c == 0xffff {
			return fmt.Sprintf("has the control character %U%s; remove it (it often comes of text read in the wrong encoding), or apply client-side", c, because)
		}
	}
	if isKey && len(text)*len(`\u003c`)+len(`""`) > maxYAMLKey {
		if quoted, _ := json.Marshal(text); utf8.RuneCount(quoted) > maxYAMLKey {
			return fmt.Sprintf("is a key of more than %d characters%s; shorten it, or apply client-side", maxYAMLKey-len(`""`), because)
		}
	}
	return ""
}

func foldedAsYAML(text string, _ bool) (problem string) {
	if !strings.ContainsRune(text, nextLine) {
		return ""
	}
	return "has the character U+0085, which a server-side apply does not keep: the server reads the request as YAML, and folds it as a line break"
}

// findText returns the field whose key or text has a problem, or nil. Of several it returns the least.
func findText(value any, problemOf func(text string, isKey bool) string) (found *object.FieldError) {
	keep := func(fault *object.FieldError, step string) {
		if fault.Path = step + fault.Path; found == nil || fault.Path < found.Path {
			found = fault
		}
	}
	switch value := value.(type) {
	case string:
		if problem := problemOf(value, false); problem != "" {
			return &object.FieldError{Problem: problem}
		}
	case map[string]any:
		for key, child := range value {
			if problem := problemOf(key, true); problem != "" {
				keep(&object.FieldError{Problem: problem}, fmt.Sprintf("[%.40q]", key))
			} else if fault := findText(child, problemOf); fault != nil {
				keep(fault, "."+key)
			}
		}
	case []any:
		for i, item := range value {
			if fault := findText(item, problemOf); fault != nil {
				keep(fault, "["+strconv.Itoa(i)+"]")
			}
		}
	}
	return found
}
