package table

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubeapply/kubeapply/internal/object"
)

// What a cell says in place of a value.
const (
	none    = "<none>"
	unset   = "<unset>"
	unknown = "<unknown>"
)

// row is the object of a row, or a part of it.
type row struct {
	object.Map
	now time.Time
}

type column struct {
	metav1.TableColumnDefinition
	cell func(row) any
}

// derived is a column whose declared type is string. A server declares that for many a number too.
func derived[T any](title string, cell func(row) T) column {
	return column{metav1.TableColumnDefinition{Name: title, Type: "string"}, func(r row) any { return cell(r) }}
}

func (c column) typed(name string) column {
	c.Type = name
	return c
}

// wide is for kubectl get -o wide.
func (c column) wide() column {
	c.Priority = 1
	return c
}

// or fills an empty cell.
func (c column) or(instead string) column {
	cell := c.cell
	c.cell = func(r row) any {
		if value := cell(r); value != "" {
			return value
		}
		return instead
	}
	return c
}

// naming marks the column before whose cells kubectl may put the kind.
func (c column) naming() column {
	c.Format = "name"
	return c
}

// keys reads a path such as "spec.replicas".
func keys(path string) []string { return strings.Split(path, ".") }

func name() column { return text("Name", "metadata.name").naming() }

func age() column { return elapsed("Age", "metadata.creationTimestamp").or(unknown) }

func text(title, path string) column {
	return derived(title, func(r row) string { return r.text(path) })
}

func number(title, path string) column {
	return derived(title, func(r row) int64 { return r.Int(keys(path)...) })
}

func integer(title, path string) column { return number(title, path).typed("integer") }

func boolean(title, path string) column {
	return derived(title, func(r row) bool { return r.Bool(keys(path)...) })
}

// count is the size of some lists and maps together.
func count(title string, paths ...string) column {
	return derived(title, func(r row) (size int) {
		for _, path := range paths {
			size += len(r.List(keys(path)...)) + len(r.Map.Map(keys(path)...))
		}
		return size
	})
}

func elapsed(title, path string) column {
	return derived(title, func(r row) string { return r.since(r.text(path)) })
}

// slashed joins two values, as in "1/3" and "Deployment/web". A number that is left out is 0.
func slashed(title, first, second string) column {
	return derived(title, func(r row) string { return cmp.Or(r.text(first), "0") + "/" + cmp.Or(r.text(second), "0") })
}

func labelsAt(title, path string) column {
	return derived(title, func(r row) string { return labels.FormatLabels(r.StringMap(keys(path)...)) })
}

func selector(title, path string) column {
	return derived(title, func(r row) string {
		var parsed metav1.LabelSelector
		if runtime.DefaultUnstructuredConverter.FromUnstructured(r.Map.Map(keys(path)...), &parsed) != nil {
			return "<error>"
		}
		return metav1.FormatLabelSelector(&parsed)
	})
}

// text spells a scalar, and is empty where there is none.
func (r row) text(path string) string {
	if value := r.Get(keys(path)...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func (r row) items(path string) (items []row) {
	for _, item := range r.Maps(keys(path)...) {
		items = append(items, row{item, r.now})
	}
	return items
}

// each returns a field of every item in a list that has it.
func (r row) each(list, field string) (values []string) {
	for _, item := range r.items(list) {
		if value := item.text(field); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// find returns the first item of a list whose field has a value, or an empty row.
func (r row) find(list, field, value string) row {
	for _, item := range r.items(list) {
		if item.text(field) == value {
			return item
		}
	}
	return row{now: r.now}
}

func (r row) condition(name string) row { return r.find("status.conditions", "type", name) }

func (r row) is(condition string) bool { return r.condition(condition).text("status") == "True" }

func (r row) deleted() bool { return r.Has("metadata", "deletionTimestamp") }

// since is empty for what is no timestamp.
func (r row) since(timestamp string) string {
	then, err := time.Parse(time.RFC3339, timestamp)
	if err != nil {
		return ""
	}
	return duration.HumanDuration(r.now.Sub(then))
}

// few joins the first values, and counts the rest of total.
func few(values []string, separator string, shown, total int) string {
	if total <= shown {
		return strings.Join(values, separator)
	}
	return fmt.Sprintf("%s + %d more...", strings.Join(values[:min(shown, len(values))], separator), total-shown)
}
