package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

// resolve returns what kubectl's YAML parser makes of a scalar: nil, a bool, an int64, a uint64,
// a float64 or a string.
func resolve(node *yaml.Node) (any, error) {
	switch {
	case node.Tag == jsonNumberTag:
		return resolveJSONNumber(node.Value)
	case node.Style&yaml.TaggedStyle != 0:
		return resolveTagged(node.Tag, node.Value)
	case node.Style&quotedStyles != 0:
		return node.Value, nil
	default:
		return resolvePlain(node.Value), nil
	}
}

func resolveJSONNumber(text string) (any, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, errors.New("this number is too large; quote it")
	}
	return f, nil
}

func resolvePlain(text string) any {
	if value, ok := resolveWord(text); ok {
		return value
	}
	switch c := text[0]; {
	case c == '.' && len(text) > 1:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	case c == '+' || c == '-' || c >= '0' && c <= '9':
		if number, ok := resolveNumber(strings.ReplaceAll(text, "_", "")); ok {
			return number
		}
	}
	return text
}

// resolveWord knows the words that YAML 1.1 reserves.
func resolveWord(text string) (value any, ok bool) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, true
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	case ".nan", ".NaN", ".NAN":
		return math.NaN(), true
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1), true
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1), true
	}
	return nil, false
}

func resolveNumber(text string) (any, bool) {
	if strings.Trim(text, "+-.0123456789abcdefABCDEFoOxX") != "" {
		return nil, false
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return n, true
	}
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return n, true
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f, true
	}
	// The parser lets a sign follow the prefix of a binary number.
	if digits, ok := strings.CutPrefix(text, "0b"); ok {
		n, err := strconv.ParseInt(digits, 2, 64)
		return n, err == nil
	}
	return nil, false
}

// resolveTagged checks text against one of YAML's own tags. Under any other tag it is a string.
func resolveTagged(tag, text string) (any, error) {
	value, fits := resolvePlain(text), false
	switch tag {
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(text)
		value, fits = string(data), err == nil
		if !utf8.Valid(data) {
			value = string([]rune(string(data))) // each stray byte becomes U+FFFD, as in JSON
		}
	case "!!null":
		fits = value == nil
	case "!!bool":
		_, fits = value.(bool)
	case "!!int":
		switch value.(type) {
		case int64, uint64:
			fits = true
		}
	case "!!float":
		if n, ok := value.(int64); ok {
			value = float64(n)
		}
		_, fits = value.(float64)
	case "!!timestamp":
		value, fits = text, isTimestamp(text)
	default:
		return text, nil
	}
	if !fits {
		return nil, fmt.Errorf("this value is not what its tag %s says; remove the tag", tag)
	}
	return value, nil
}

func isTimestamp(text string) bool {
	for _, clock := range []string{"", "T15:4:5.999999999Z07:00", "t15:4:5.999999999Z07:00", " 15:4:5.999999999"} {
		if _, err := time.Parse("2006-1-2"+clock, text); err == nil {
			return true
		}
	}
	return false
}

func isStandardTag(tag string) bool {
	switch tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!map", "!!seq", "!!merge", "!!set", "!!omap", "!!pairs":
		return true
	}
	return false
}

// asJSON returns a resolved scalar as it is after kubectl has written it as JSON and read it back.
func asJSON(value any) (any, error) {
	switch number := value.(type) {
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, errors.New("JSON has no infinity and no NaN; quote this value")
		}
		if n, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return n, nil
		}
	}
	return value, nil
}

// asKey returns the string that a resolved scalar becomes as a key.
func asKey(value any) (string, error) {
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan").Replace(strconv.FormatFloat(value, 'g', -1, 32)), nil
	case nil:
		return "", errors.New("this key is read as null, which no key may be; quote it")
	default:
		return "", errors.New("this key is read as a number that is too large for a key; quote it")
	}
}
