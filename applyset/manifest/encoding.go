package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// readAll is [io.ReadAll] up to the limit on a file, without the garbage of a growing buffer.
// Past the limit, the error is an [*Error].
func readAll(r io.Reader) ([]byte, error) {
	size := int64(4096)
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > maxFileBytes {
				return nil, tooLarge("file", 0, maxFileBytes)
			}
			size = max(size, info.Size()+1)
		}
	}
	var blocks [][]byte
	for total := 0; ; size = min(2*size, 4<<20) {
		block, err := readBlock(r, size)
		if total += len(block); total > maxFileBytes {
			return nil, tooLarge("file", 0, maxFileBytes)
		}
		blocks = append(blocks, block)
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return nil, err
		case len(blocks) == 1:
			return block, nil
		default:
			return bytes.Join(blocks, nil), nil
		}
	}
}

// readBlock differs from [io.ReadFull] in that a truncated stream stays apart from one that ended.
func readBlock(r io.Reader, size int64) (block []byte, err error) {
	block = make([]byte, 0, size)
	for len(block) < cap(block) && err == nil {
		var n int
		n, err = r.Read(block[len(block):cap(block)])
		block = block[:len(block)+n]
	}
	return block, err
}

// toUTF8 decodes a file's bytes.
func (c *collector) toUTF8(raw []byte) ([]byte, error) {
	text, marked := bytes.CutPrefix(raw, []byte(byteOrderMark))
	if utf8.Valid(text) {
		return text, nil
	}
	if c.options.Helm {
		return nil, errorAt(1+countLines(text[:indexInvalidUTF8(text)]), "this line has bytes that are not UTF-8, which is all that Helm reads; save the file as UTF-8")
	}
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		return readAll(transform.NewReader(bytes.NewReader(raw), unicode.BOMOverride(transform.Nop)))
	}
	c.warn(1+countLines(text[:indexInvalidUTF8(text)]),
		"this line, and maybe later ones, has bytes that are not UTF-8, and the characters that they stand for are lost; save the file as UTF-8")
	if marked {
		// After a mark kubectl trusts the bytes: its YAML parser refuses them, its JSON parser replaces them.
		return text, nil
	}
	return readAll(transform.NewReader(bytes.NewReader(text), unicode.UTF8.NewDecoder()))
}

func indexInvalidUTF8(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return len(text)
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// firstLine returns the first line of text, with its line break.
func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// hasContent reports whether a line holds more than blanks and a comment.
func hasContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] != '#'
}

// indentOf counts the spaces that a line starts with.
func indentOf(line []byte) int {
	n := 0
	for n < len(line) && line[n] == ' ' {
		n++
	}
	return n
}
