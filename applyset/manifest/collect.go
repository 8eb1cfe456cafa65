package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// A collector gathers the objects of one file after another into a set.
type collector struct {
	options Options
	set     Set
	arena   arena
	builder builder
	// longList is longListBytes, unless a test wants short lists read in parts.
	longList int

	file string
	// read counts the file's documents and list items.
	read int
}

func newCollector(options Options) *collector {
	return &collector{options: options, longList: longListBytes}
}

func (c *collector) readFile(name string, r io.Reader) error {
	c.file, c.read = name, 0
	earlier := len(c.set.Warnings)
	text, err := readAll(r)
	if err == nil {
		text, err = c.toUTF8(text)
	}
	var refusal *Error
	switch {
	case errors.As(err, &refusal):
		c.fail(refusal)
	case err != nil:
		return fmt.Errorf("reading %s: %w", printable(name), err)
	default:
		c.fail(c.readText(text))
	}
	slices.SortStableFunc(c.set.Warnings[earlier:], func(a, b Warning) int { return cmp.Compare(a.Position.Line, b.Position.Line) })
	return nil
}

// readText returns the error that ends the file, if any.
func (c *collector) readText(text []byte) *Error {
	if err := checkSize("file", text, 0, maxFileBytes, maxFileMarks); err != nil {
		return err
	}
	documents, last := c.split(text)
	if c.read = len(documents); c.read > maxDocuments {
		return tooManyDocuments()
	}
	for _, s := range documents {
		document, err := c.parseDocument(s)
		if err != nil {
			return err
		}
		for _, warning := range document.warnings {
			c.warn(warning.Position.Line, "%s", warning.Message)
		}
		if err := c.addDocument(document); err != nil {
			return err
		}
	}
	return last
}

func (c *collector) parseDocument(s source) (*parsed, *Error) {
	if len(s.text) >= c.longList {
		if list, err := c.parseLongList(s); list != nil || err != nil {
			return list, err
		}
	}
	return c.parse(s)
}

func (c *collector) warn(line int, format string, args ...any) {
	switch position := (Position{c.file, line}); {
	case len(c.set.Warnings) < maxWarnings:
		c.set.Warnings = append(c.set.Warnings, Warning{position, fmt.Sprintf(format, args...)})
	case len(c.set.Warnings) == maxWarnings:
		c.set.Warnings = append(c.set.Warnings, Warning{position, fmt.Sprintf("there are more than %d warnings, and the rest are left out", maxWarnings)})
	}
}

// fail records err, unless it is nil.
func (c *collector) fail(err *Error) {
	if err != nil {
		err.Position.File = c.file
		c.set.Errors = append(c.set.Errors, err)
	}
}

// finish warns of each object that is there twice, and returns the set.
func (c *collector) finish() *Set {
	seen := make(map[object.ID]Position, len(c.set.Objects))
	for _, obj := range c.set.Objects {
		id := object.Map(obj.Object).ID()
		if id.Namespace == "default" && !c.options.Helm { // a chart may write to it from a release elsewhere
			id.Namespace = ""
		}
		if first, found := seen[id]; found && id.Name != "" {
			where := "earlier"
			if first != (Position{}) {
				where = "at " + first.String()
			}
			c.file = obj.Position.File
			c.warn(obj.Position.Line, "%s is there twice, also %s, so this copy is applied over that one; remove or rename one",
				printable(object.Name(obj.Object)), where)
		}
		seen[id] = obj.Position
	}
	set := c.set
	return &set
}
