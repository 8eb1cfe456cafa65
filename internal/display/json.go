package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON returns value as indented JSON, each line but the first after prefix. It also escapes the
// unprintable characters that JSON lets through and a terminal obeys.
func JSON(value any, prefix string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("writing JSON: %w", err)
	}
	safe := make([]byte, 0, text.Len())
	for _, r := range string(bytes.TrimSpace(text.Bytes())) {
		if r == '\n' || unicode.IsPrint(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe, nil
}

// WriteJSON writes [JSON] and a newline.
func WriteJSON(w io.Writer, value any) error {
	text, err := JSON(value, "")
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// Compact returns normal content as JSON on one line, with <, > and & left readable.
func Compact(content any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(content) // normal content always encodes
	return bytes.Clone(bytes.TrimSpace(text.Bytes()))
}
