package fieldmanager

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/merge"

	"github.com/kubeapply/kubeapply/internal/fieldset"
)

// Conflict is a field that an apply would change although another manager owns it.
type Conflict struct {
	// Path is the field, as in .spec.template.spec.containers[name="web"].image.
	Path string
	// Manager, Operation, APIVersion and Subresource name the owner's entry in managedFields.
	Manager     string
	Operation   metav1.ManagedFieldsOperationType
	APIVersion  string
	Subresource string
}

// ConflictError refuses an apply. Its text is the server's, and it wraps the server's
// [*apierrors.StatusError], so [apierrors.IsConflict] holds.
type ConflictError struct {
	// Fields is in the order of the message: by manager, then by path.
	Fields []Conflict

	// paths and spellings run beside Fields.
	paths     []fieldset.Path
	spellings []string
	// text is the message for textFields. It can be megabytes, and each errors.Is asks for it again.
	text       string
	textFields []Conflict
}

// PathsOf returns the path of each of the error's Fields.
func PathsOf(e *ConflictError) []fieldset.Path { return e.paths }

func (r *run) conflictError(conflicts merge.Conflicts) *ConflictError {
	owners, order := map[string]fieldset.Entry{}, map[string]string{}
	for i, entry := range r.entries {
		owners[r.name(i)], order[r.name(i)] = entry, sortKey(entry)
	}
	slices.SortStableFunc(conflicts, func(a, b merge.Conflict) int { return cmp.Compare(order[a.Manager], order[b.Manager]) })
	e := &ConflictError{}
	for _, conflict := range conflicts {
		owner, path := owners[conflict.Manager], fieldset.FromPath(conflict.Path)
		e.add(Conflict{path.String(), owner.Manager, owner.Operation, owner.APIVersion, owner.Subresource},
			path, fieldset.ServerSpelling(conflict.Path))
	}
	return e.withText()
}

func (e *ConflictError) withText() *ConflictError {
	e.text, e.textFields = e.Error(), slices.Clone(e.Fields)
	return e
}

func (e *ConflictError) add(field Conflict, path fieldset.Path, spelling string) {
	e.Fields, e.paths, e.spellings = append(e.Fields, field), append(e.paths, path), append(e.spellings, spelling)
}

// sortKey is the text by which the server orders managers where their times do not.
func sortKey(entry fieldset.Entry) string {
	id := entry.Identity()
	text, _ := json.Marshal(metav1.ManagedFieldsEntry{ // strings always encode
		Manager: id.Manager, Operation: id.Operation, APIVersion: id.APIVersion, Subresource: id.Subresource,
	})
	return string(text)
}

func (e *ConflictError) Error() string {
	if e.text != "" && slices.Equal(e.Fields, e.textFields) {
		return e.text
	}
	if len(e.Fields) == 1 {
		return "Apply failed with 1 conflict: conflict with " + e.Fields[0].owner() + ": " + e.spelling(0)
	}
	parts := []string{fmt.Sprintf("Apply failed with %d conflicts: ", len(e.Fields))}
	for i, field := range e.Fields {
		if i == 0 {
			parts = append(parts, "conflicts with ", field.owner(), ":")
		} else if field.owner() != e.Fields[i-1].owner() {
			parts = append(parts, "\nconflicts with ", field.owner(), ":")
		}
		parts = append(parts, "\n- ", e.spelling(i))
	}
	return strings.Join(parts, "")
}

// Status is what the server would answer.
func (e *ConflictError) Status() metav1.Status {
	causes := make([]metav1.StatusCause, len(e.Fields))
	for i, field := range e.Fields {
		causes[i] = metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Message: "conflict with " + field.owner(), Field: e.spelling(i)}
	}
	return apierrors.NewApplyConflict(causes, e.Error()).ErrStatus
}

func (e *ConflictError) Unwrap() error { return &apierrors.StatusError{ErrStatus: e.Status()} }

// spelling allows for an error that a caller made or cut down.
func (e *ConflictError) spelling(index int) string {
	if len(e.spellings) == len(e.Fields) {
		return e.spellings[index]
	}
	return e.Fields[index].Path
}

func (c Conflict) owner() string {
	text := strconv.Quote(c.Manager)
	if c.Subresource != "" {
		text += " with subresource " + strconv.Quote(c.Subresource)
	}
	if c.Operation == fieldset.Update {
		text += " using " + c.APIVersion
	}
	return text
}
