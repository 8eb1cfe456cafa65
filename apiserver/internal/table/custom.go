package table

import (
	"cmp"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// customColumns reads a definition's additionalPrinterColumns. Like a server, it stops at one whose
// path does not parse.
func customColumns(declared []object.Map) []column {
	if len(declared) == 0 {
		return []column{name(), age().typed("date")}
	}
	columns := []column{name()}
	for _, d := range declared {
		path := jsonpath.New(d.String("name")).AllowMissingKeys(true)
		if path.Parse("{"+d.String("jsonPath")+"}") != nil {
			break
		}
		columns = append(columns, column{
			metav1.TableColumnDefinition{
				Name: d.String("name"), Type: d.String("type"), Format: d.String("format"), Description: d.String("description"),
				Priority: int32(d.Int("priority")), //nolint:gosec // the field is an int32
			},
			func(r row) any { return r.customCell(path, d.String("type")) },
		})
	}
	return columns
}

// customCell shows the first value that a path finds. It is nil if that is not of the column's type.
func (r row) customCell(path *jsonpath.JSONPath, columnType string) any {
	found, err := path.FindResults(map[string]any(r.Map))
	if err != nil || len(found) == 0 || len(found[0]) == 0 {
		return nil
	}
	value := found[0][0].Interface()
	if columnType != "string" {
		return r.asType(value, columnType)
	}
	var printed strings.Builder
	if path.PrintResults(&printed, []reflect.Value{reflect.ValueOf(value)}) != nil {
		return nil
	}
	return printed.String()
}

func (r row) asType(value any, columnType string) any {
	switch value := value.(type) {
	case int64:
		if columnType == "integer" || columnType == "number" {
			return value
		}
	case float64:
		switch columnType {
		case "integer":
			return int64(value)
		case "number":
			return value
		}
	case bool:
		if columnType == "boolean" {
			return value
		}
	case string:
		if columnType == "date" && value == "" {
			return unknown
		} else if columnType == "date" {
			return cmp.Or(r.since(value), "<invalid>")
		}
	}
	return nil
}

func scaleColumns(parent *schema.Kind) []column {
	desired, available := integer("Desired", "spec.replicas"), integer("Available", "status.replicas")
	if parent.Custom != nil {
		return []column{name(), desired, available, age().typed("date")}
	}
	return []column{text("Name", "metadata.name"), desired, available, age()}
}
