package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// longListBytes is the size from which a list is parsed an item at a time. A dump of a cluster is
// one document, whose syntax tree would take many times the memory of its objects.
const longListBytes = aheadBytes

// A longList is a list document taken apart.
type longList struct {
	// envelope is the document with an empty list, and every other line in its place.
	envelope source
	items    []source
}

// cutYAMLList takes apart a block list under a top-level "items". It goes by indentation alone.
// Where that misleads, inside quotes or brackets, or where an alias reaches into another item,
// some part fails to parse.
func cutYAMLList(document source) (list longList, ok bool) {
	const key = "items:"
	text, at, number := document.text, 0, document.line
	for {
		line := firstLine(text[at:])
		if len(line) == 0 {
			return list, false
		}
		if string(bytes.TrimRight(line, " \r\n")) == key {
			break
		}
		at, number = at+len(line), number+1
	}
	head, body := text[:at], text[at+len(firstLine(text[at:])):]
	items, size := cutYAMLItems(source{text: body, line: number + 1})
	tail := body[size:]
	if len(items) == 0 || len(tail) > 0 && (tail[0] <= ' ' || tail[0] >= utf8.RuneSelf) || len(head)+len(tail) > longListBytes {
		return list, false
	}
	breaks := bytes.Repeat([]byte{'\n'}, 1+countLines(body[:size]))
	envelope := slices.Concat(head, []byte(key+" []"), breaks, tail)
	// An item could redefine an anchor that the envelope uses.
	return longList{source{text: envelope, line: document.line}, items}, !bytes.Contains(tail, []byte("*"))
}

// cutYAMLItems returns the items that body starts with, each a list of one, and their size.
func cutYAMLItems(body source) (items []source, size int) {
	indent, start := -1, 0
	for number := body.line; size < len(body.text) && len(items) <= maxDocuments; number++ {
		line := firstLine(body.text[size:])
		if own := indentOf(line); (indent < 0 || own <= indent) && hasContent(line) {
			if own < indent || !startsItem(line[own:]) {
				break
			}
			indent, start = own, size
			items = append(items, source{line: number})
		}
		if size += len(line); len(items) > 0 {
			items[len(items)-1].text = body.text[start:size]
		}
	}
	return items, size
}

// startsItem reports whether text starts with the dash of a block list.
func startsItem(text []byte) bool {
	return len(text) > 0 && text[0] == '-' && (len(text) == 1 || text[1] == ' ' || text[1] == '\n' || text[1] == '\r')
}

// cutJSONList takes apart the array under a top-level "items".
func cutJSONList(document source) (list longList, ok bool) {
	text := document.text
	if text[0] != '{' {
		return list, false
	}
	open := -1
	for at := skipJSONSeparators(text, 1); text[at] != '}'; {
		keyEnd := endOfJSON(text, at)
		value := skipJSONSeparators(text, keyEnd)
		if string(text[at:keyEnd]) == `"items"` {
			open = value
		}
		at = skipJSONSeparators(text, endOfJSON(text, value))
	}
	if open < 0 || text[open] != '[' {
		return list, false
	}
	at, counted, number := skipJSONSeparators(text, open+1), 0, document.line
	for text[at] != ']' && len(list.items) <= maxDocuments {
		end := endOfJSON(text, at)
		number, counted = number+countLines(text[counted:at]), at
		list.items = append(list.items, source{text: text[at:end], line: number, json: true})
		at = skipJSONSeparators(text, end)
	}
	if len(list.items) <= maxDocuments {
		breaks := bytes.Repeat([]byte{'\n'}, countLines(text[open:at]))
		list.envelope = source{text: slices.Concat(text[:open+1], breaks, text[at:]), line: document.line, json: true}
	}
	return list, true
}

// parseLongList parses a long list an item at a time, to the same result as parse. It returns
// nil and no error if the document must be parsed whole.
func (c *collector) parseLongList(document source) (*parsed, *Error) {
	cut := cutYAMLList
	if document.json {
		cut = cutJSONList
	}
	list, ok := cut(document)
	switch {
	case !ok:
		return nil, nil
	case len(list.items) > maxDocuments:
		return nil, tooManyDocuments()
	}
	spent := c.builder.spent
	whole, err := c.parseParts(list)
	if err != nil && !err.limit && checkSize("document", document.text, 0, maxDocumentBytes, maxDocumentMarks) == nil {
		c.builder.spent = spent
		return nil, nil
	}
	return whole, err
}

func (c *collector) parseParts(list longList) (*parsed, *Error) {
	whole, err := c.parse(list.envelope)
	if err != nil {
		return nil, err
	}
	content, _ := whole.value.(map[string]any)
	if items, ok := content["items"].([]any); !ok || len(items) > 0 || len(whole.warnings) > 0 {
		return nil, errorAt(list.envelope.line, "the keys beside this list's items cannot be read apart from them; remove those that are repeated")
	}
	values := make([]any, len(list.items))
	for i, item := range c.parsingAhead(list.items) {
		item.secret = whole.secret
		part, err := c.parse(item)
		if err != nil {
			return nil, err
		}
		if !item.json {
			one, _ := part.value.([]any)
			if len(one) != 1 {
				return nil, errorAt(item.line, "this item cannot be read apart from its list; end its lines with line feeds")
			}
			part.value, part.fields = one[0], part.fields.items(1)[0]
		}
		values[i] = c.compacted(part.value)
		whole.itemFields = append(whole.itemFields, part.fields)
		whole.warnings = append(whole.warnings, part.warnings[:min(len(part.warnings), max(0, maxWarnings+1-len(whole.warnings)))]...)
	}
	content["items"] = values
	return whole, nil
}
