package object

import "fmt"

// Merging, patching and reporting each cost a field the length of its path. These limits keep small
// hostile content from costing gigabytes, and lie far above any real object.
const (
	// deepLevel is where content counts as deep. What lies below it may take maxDeepBytes.
	deepLevel    = 100
	maxDeepBytes = 8 << 10
	// maxPathBytes is for the paths of all values together, spelled out.
	maxPathBytes = 64 << 20
	// entryAllowance multiplies both for an entry of managedFields, which spells paths at more length.
	entryAllowance = 4
)

// CheckExtent refuses normal content that is too costly for its depth or for its long keys. Each
// entry of an object's managedFields is measured by itself. The error is a [*FieldError].
func CheckExtent(content map[string]any) error {
	own, entries := content, Map(content).Maps("metadata", "managedFields")
	if len(entries) > 0 {
		own = WithoutMetadata(content, "managedFields")
	}
	if problem := extentProblem(own, 1); problem != "" {
		return &FieldError{Object: Name(content), Problem: problem}
	}
	for i, entry := range entries {
		if problem := extentProblem(entry["fieldsV1"], entryAllowance); problem != "" {
			return &FieldError{Object: Name(content), Path: fmt.Sprintf(".metadata.managedFields[%d]", i), Problem: problem}
		}
	}
	return nil
}

// CheckEntryExtent is [CheckExtent] for the fieldsV1 that a manager of content is about to get. Its
// paths hold the keys of lists' items, which only a schema can tell in the content itself.
func CheckEntryExtent(content, fields map[string]any) error {
	if problem := extentProblem(fields, entryAllowance); problem != "" {
		return &FieldError{Object: Name(content), Problem: problem}
	}
	return nil
}

func extentProblem(value any, allowance int) string {
	var e extent
	e.add(value, 0, 0, 0)
	const whose = ", a limit of ours that the server lacks"
	switch {
	case e.deepBytes > allowance*maxDeepBytes:
		return fmt.Sprintf("what is nested more than %d levels deep takes more than %d KiB%s", deepLevel, allowance*maxDeepBytes>>10, whose)
	case e.pathBytes > int64(allowance*maxPathBytes):
		return fmt.Sprintf("the paths of all fields, spelled out, take more than %d MiB%s: there are many fields under very long keys", allowance*maxPathBytes>>20, whose)
	}
	return ""
}

type extent struct {
	deepBytes int
	pathBytes int64
}

// add counts a value. step is the length of its key or index, and above is that of its parent's path.
func (e *extent) add(value any, depth, above, step int) {
	e.pathBytes += int64(above + step)
	if depth > deepLevel {
		text, _ := value.(string)
		e.deepBytes += step + len(text) + len(`"":0`)
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			e.add(child, depth+1, above+step, len(".")+len(key))
		}
	case []any:
		for _, item := range value {
			e.add(item, depth+1, above+step, len("[0]"))
		}
	}
}
