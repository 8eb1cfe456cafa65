package manifest

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/kubeapply/kubeapply/internal/object"
)

// A collector gathers the objects of one file after another into a set.
type collector struct {
	options Options
	set     Set
	builder builder
	// parsing counts the goroutines that parse ahead.
	parsing sync.WaitGroup
	// longList is longListBytes, unless a test wants short lists read in parts.
	longList int

	// previous is the last object that was compacted.
	previous object.Map

	file string
	// read counts the file's documents and list items.
	read int
}

func newCollector(options Options) *collector {
	return &collector{options: options, longList: longListBytes}
}

// readFiles reads the named files, one after another.
func (c *collector) readFiles(names []string, open func(name string) (io.ReadCloser, error)) (*Set, error) {
	defer c.parsing.Wait()
	files, failures := make([]*file, len(names)), make([]error, len(names))
	start := func(i int) int {
		if files[i], failures[i] = c.startFile(names[i], open); failures[i] != nil {
			return aheadBytes // nothing after it is needed
		}
		return files[i].size
	}
	for i := range lookAhead(len(names), start) {
		if failures[i] != nil {
			return nil, failures[i]
		}
		earlier := len(c.set.Warnings)
		c.file, c.read = names[i], len(files[i].documents)
		c.fail(c.addFile(files[i]))
		slices.SortStableFunc(c.set.Warnings[earlier:], func(a, b Warning) int { return cmp.Compare(a.Position.Line, b.Position.Line) })
		files[i] = nil
	}
	return c.finish(), nil
}

// startFile reads a file and starts on its first document, which in a folder is often the only one.
func (c *collector) startFile(name string, open func(name string) (io.ReadCloser, error)) (*file, error) {
	r, err := open(name)
	if err != nil {
		return nil, fmt.Errorf("reading manifests: %w", err)
	}
	defer r.Close()
	f, err := readFile(r, c.options)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", printable(name), err)
	}
	if len(f.documents) > 0 {
		c.startParsing(&f.documents[0])
	}
	return f, nil
}

// addFile returns the error that ends the file, if any.
func (c *collector) addFile(f *file) *Error {
	c.addWarnings(f.warnings)
	for _, s := range c.parsingAhead(f.documents) {
		document, err := c.parseDocument(s)
		if err != nil {
			return err
		}
		c.addWarnings(document.warnings)
		document.value = c.compacted(document.value)
		earlier := len(c.set.Objects)
		if err := c.addDocument(document); err != nil {
			return err
		}
		if s.inCRDs {
			c.set.CRDs, c.set.Objects = append(c.set.CRDs, c.set.Objects[earlier:]...), c.set.Objects[:earlier]
		}
	}
	return f.last
}

func (c *collector) parseDocument(s source) (*parsed, *Error) {
	if len(s.text) >= c.longList {
		if list, err := c.parseLongList(s); list != nil || err != nil {
			return list, err
		}
	}
	document, err := c.parse(s)
	if err == nil && s.padded && c.isHelmHook(document.value) {
		s.text, s.ahead = s.text[:len(s.text)-1], nil
		return c.parse(s)
	}
	return document, err
}

// compacted carries out [Options.Compact]. Neighbours are mostly of one kind, and have much in common.
func (c *collector) compacted(value any) any {
	content := object.AsMap(value)
	if !c.options.Compact || content == nil || content.Has("items") {
		return value
	}
	c.previous = object.Shared(content, c.previous)
	return map[string]any(c.previous)
}

func (c *collector) addWarnings(warnings []Warning) {
	for _, warning := range warnings {
		c.warn(warning.Position.Line, "%s", warning.Message)
	}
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
		if c.isHelmHook(obj.Object) {
			continue // it is written at another time, so it may share a name
		}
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
			outcome := "is applied over that one; remove or rename one"
			if c.options.Dump {
				outcome = "is taken for the live one; if it is the older, make the dump again"
			}
			c.warn(obj.Position.Line, "%s is there twice, also %s, so this copy %s", printable(object.Name(obj.Object)), where, outcome)
		}
		seen[id] = obj.Position
	}
	set := c.set
	return &set
}
