package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Set is what kubectl reads from its -f arguments.
type Set struct {
	// Objects are in the order in which kubectl visits them. A list is replaced by its items.
	Objects []Object
	// CRDs are what helm template --include-crds prints from a chart's crds folder, which is no part
	// of the release. Only [Options].Helm sets them apart from Objects.
	CRDs []Object
	// Warnings are the places where kubectl silently reads something other than what was meant.
	Warnings []Warning
	// Errors are the documents that kubectl refuses. It applies Objects all the same, and then fails.
	Errors []*Error
}

// Object is one object of a [Set], and where it was written.
type Object struct {
	*unstructured.Unstructured
	// Position is the object's first line.
	Position Position
	// List is the list that the object was an item of, or nil if it was a document of its own.
	// The items of one document share one pointer.
	List *List

	outline *outline
}

// List is a document that holds objects under "items".
type List struct {
	// Kind is "List", or that of a typed list such as "PodList".
	Kind     string
	Position Position
}

// Position is a line of a file. The zero value stands for an object that came from no file.
type Position struct {
	File string `json:"file,omitempty"`
	// Line counts from 1 at the top of the file. It is 0 for the file as a whole.
	Line int `json:"line,omitempty"`
}

// String returns "file:line", or as much of that as is known.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return printable(p.File)
	case p.File == "":
		return "line " + strconv.Itoa(p.Line)
	default:
		return printable(p.File) + ":" + strconv.Itoa(p.Line)
	}
}

// Warning is a place where kubectl reads something other than what the author probably meant.
type Warning struct {
	Position Position `json:"position"`
	// Message says what is read, and the fix.
	Message string `json:"message"`
}

// String returns "file:line: message".
func (w Warning) String() string { return joinParts(w.Position.String(), w.Message) }

// ErrLimit is matched, under [errors.Is], by an [Error] for input past one of this package's limits.
var ErrLimit = errors.New("the input is past a limit of the manifest reader")

// Error is a document, or an item of a list, that cannot be read.
type Error struct {
	Position Position
	// Object names the object, as in "Deployment default/web", as far as that is known.
	Object string
	// Path is the field at fault, if one is.
	Path string
	// Problem says what is wrong, and the fix.
	Problem string
	// Stopped is set when the rest of the file was not read.
	Stopped bool

	limit bool
}

func (e *Error) Error() string {
	if e == nil {
		return "the set has a nil error"
	}
	text := joinParts(e.Position.String(), printable(e.Object), printable(e.Path), e.Problem)
	if e.Stopped && e.Position.Line > 0 {
		text += " (the file is read no further)"
	}
	return text
}

// Is reports whether target is [ErrLimit] and the input was past a limit.
func (e *Error) Is(target error) bool { return e != nil && e.limit && target == ErrLimit }

// FromObjects returns a set of copies of objects, for callers that have no files. A list is
// replaced by its items, and an object that kubectl could not decode becomes an entry of Errors.
func FromObjects(objects ...*unstructured.Unstructured) *Set {
	c := newCollector(Options{})
	for i, obj := range objects {
		content, err := object.Content(fmt.Sprintf("object %d", i+1), obj)
		if err != nil {
			c.fail(&Error{Problem: printable(err.Error())})
			continue
		}
		c.read = 0
		if err := c.addDocument(&parsed{value: content}); err != nil {
			err.Stopped = false
			c.fail(err)
		}
	}
	return c.finish()
}

// Unstructured returns the objects without their positions. They are the set's own, not copies.
func (s *Set) Unstructured() []*unstructured.Unstructured {
	if s == nil {
		return nil
	}
	objects := make([]*unstructured.Unstructured, len(s.Objects))
	for i, obj := range s.Objects {
		objects[i] = obj.Unstructured
	}
	return objects
}

// Err joins Errors. It is nil if there are none.
func (s *Set) Err() error {
	if s == nil {
		return nil
	}
	errs := make([]error, len(s.Errors))
	for i, err := range s.Errors {
		errs[i] = err
	}
	return errors.Join(errs...)
}

func joinParts(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// printable keeps a user's text short, and free of anything that a terminal would act on.
func printable(text string) string {
	const longest = 300
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return display.Text(text)
}
