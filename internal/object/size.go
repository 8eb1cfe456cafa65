package object

import "encoding/json"

// maxEscapedByte is the most that JSON spends on one byte of a string, as in \u003c.
const maxEscapedByte = 6

// LargerThan reports whether the JSON of normal content is longer than limit bytes. It encodes
// only content that is near the limit.
func LargerThan(value any, limit int) bool {
	switch least := LeastSize(value); {
	case least > limit:
		return true
	case least*maxEscapedByte*maxEscapedByte <= limit: // also covers the digits of numbers
		return false
	}
	data, err := json.Marshal(value)
	return err != nil || len(data) > limit
}

// LeastSize is a quick lower bound on the length of the JSON of normal content.
func LeastSize(value any) int {
	size := 1
	switch value := value.(type) {
	case string:
		size += len(value)
	case map[string]any:
		for key, item := range value {
			size += len(key) + len(`"":`) + LeastSize(item)
		}
	case []any:
		for _, item := range value {
			size += LeastSize(item)
		}
	}
	return size
}
