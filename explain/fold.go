package explain

import (
	"fmt"
	"slices"
	"strings"
)

// Every finding spells out its whole path, so a small object with one huge key above many fields
// could need gigabytes. The fields below a path longer than longPath are folded together if their
// paths would take more than maxPathBytes.
const (
	longPath     = 1 << 10
	maxPathBytes = 16 << 20
)

// pathLength is len(f.String()), without building that.
func (f *field) pathLength() int {
	if f.length == 0 && f.parent != nil {
		f.length = f.parent.pathLength() + len(f.step.String())
	}
	return f.length
}

// label names the field in a reason. A long path is cut.
func (f *field) label() string {
	if f.pathLength() <= longPath {
		return f.String()
	}
	for f.parent.pathLength() > longPath {
		f = f.parent
	}
	return strings.ToValidUTF8(f.String()[:longPath], "") + "..."
}

// fold replaces the verdicts from first on, which are those of f's contents, if their paths are too
// much. One verdict on f then stands for all that have the same cause and are as surprising.
func (w *walker) fold(f *field, s scope, first int) {
	inside := w.verdicts[first:]
	if len(inside) < 2 || f.pathLength()*len(inside) <= maxPathBytes || f.pathLength() <= longPath || f.parent.pathLength() > longPath {
		return
	}
	var folded []verdict
	for _, v := range inside {
		at := slices.IndexFunc(folded, func(other verdict) bool {
			return other.cause == v.cause && other.surprising == v.surprising && other.uncertain == v.uncertain
		})
		if at < 0 {
			at = len(folded)
			folded = append(folded, verdict{field: f, scope: w.enter(f, s), cause: v.cause, reason: v.reason, surprising: v.surprising, uncertain: v.uncertain})
		}
		folded[at].folds, folded[at].rivals = folded[at].folds+1, union(folded[at].rivals, v.rivals)
	}
	for i, v := range folded {
		folded[i].reason = fmt.Sprintf("this stands for %d of the fields in it, whose paths are too long to list; for the first, %s", v.folds, v.reason)
	}
	w.verdicts = append(w.verdicts[:first], folded...)
}
