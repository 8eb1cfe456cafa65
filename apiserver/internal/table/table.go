// Package table turns objects into the Table that kubectl get prints.
package table

import (
	"cmp"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Kind is the name by which an Accept header asks for a table.
const Kind = "Table"

// Printer makes the tables of one request. It is not safe for concurrent use.
type Printer struct {
	apiVersion string
	include    metav1.IncludeObjectPolicy
	columns    []column
	// headed says that the columns were sent. A watch sends them once.
	headed bool
}

// New returns a printer of Tables at apiVersion. includeObject is the request's parameter.
func New(kind *schema.Kind, subresource, apiVersion, includeObject string) (*Printer, error) {
	options := metav1.TableOptions{IncludeObject: metav1.IncludeObjectPolicy(includeObject)}
	if errs := metav1validation.ValidateTableOptions(&options); len(errs) > 0 {
		return nil, apierrors.NewBadRequest("no Table can be made: " + errs.ToAggregate().Error())
	}
	p := &Printer{apiVersion: apiVersion, include: cmp.Or(options.IncludeObject, metav1.IncludeMetadata)}
	switch {
	case subresource == "scale":
		p.columns = scaleColumns(kind)
	case kind.Custom != nil:
		p.columns = customColumns(kind.Custom.Declared.Maps("additionalPrinterColumns"))
	default:
		p.columns = builtinColumns(kind)
	}
	return p, nil
}

// Object returns the table of one object. The result shares memory with it.
func (p *Printer) Object(obj object.Map) object.Map {
	return p.table(object.Map{"resourceVersion": obj.Get("metadata", "resourceVersion")}, obj)
}

// List returns the table of a list. The result shares memory with it.
func (p *Printer) List(list *unstructured.UnstructuredList) object.Map {
	objects := make([]object.Map, len(list.Items))
	for i, item := range list.Items {
		objects[i] = item.Object
	}
	return p.table(object.AsMap(list.Object["metadata"]), objects...)
}

func (p *Printer) table(metadata object.Map, objects ...object.Map) object.Map {
	var definitions []metav1.TableColumnDefinition
	if !p.headed {
		for _, c := range p.columns {
			definitions = append(definitions, c.TableColumnDefinition)
		}
	}
	p.headed = true
	rows, now := make([]object.Map, len(objects)), time.Now()
	for i, obj := range objects {
		cells := make([]any, len(p.columns))
		for j, c := range p.columns {
			cells[j] = c.cell(row{obj, now})
		}
		rows[i] = object.Map{"cells": cells, "object": p.included(obj)}
	}
	return object.Map{"apiVersion": p.apiVersion, "kind": Kind, "metadata": metadata, "columnDefinitions": definitions, "rows": rows}
}

func (p *Printer) included(obj object.Map) object.Map {
	switch p.include {
	case metav1.IncludeObject:
		return obj
	case metav1.IncludeMetadata:
		return object.Map{"apiVersion": p.apiVersion, "kind": "PartialObjectMetadata", "metadata": obj["metadata"]}
	default:
		return nil
	}
}

// builtinColumns gives a kind that has none of its own what a server gives such a kind.
func builtinColumns(kind *schema.Kind) []column {
	for _, of := range [...]func(*schema.Kind) []column{workloadColumns, networkColumns, storageColumns, accessColumns, clusterColumns} {
		if columns := of(kind); columns != nil {
			return columns
		}
	}
	return []column{name(), text("Created At", "metadata.creationTimestamp").typed("date")}
}
