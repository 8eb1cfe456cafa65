package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/managedfields"
)

// widestValue is how many characters of a value fit a row. JSON has it whole.
const widestValue = 48

// managerShare is a row of the summary: what one manager owns in one way.
type managerShare struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	Subresource string                            `json:"subresource,omitempty"`
	Objects     int                               `json:"objects"`
	Fields      int                               `json:"fields"`
	// Shared counts the fields that have another owner too.
	Shared int `json:"shared"`
	// Time is that of its newest entry.
	Time time.Time `json:"time,omitzero"`
}

// summarize puts the managers of the most objects first.
func summarize(objects []ownedObject) []managerShare {
	shares := map[string]managerShare{}
	for _, obj := range objects {
		counted := map[string]bool{}
		for _, field := range obj.Fields {
			for _, owner := range field.Owners {
				name := ownerName(owner)
				share := shares[name]
				share.Manager, share.Operation, share.Subresource = owner.Manager, owner.Operation, owner.Subresource
				if share.Fields++; !counted[name] {
					share.Objects++
				}
				if len(field.Owners) > 1 {
					share.Shared++
				}
				if owner.Time.After(share.Time) {
					share.Time = owner.Time
				}
				shares[name], counted[name] = share, true
			}
		}
	}
	return slices.SortedFunc(maps.Values(shares), func(a, b managerShare) int {
		return cmp.Or(b.Objects-a.Objects, cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Subresource, b.Subresource))
	})
}

func printSummary(w io.Writer, objects []ownedObject) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MANAGER\tOBJECTS\tFIELDS\tSHARED\tLAST CHANGE")
	for _, share := range summarize(objects) {
		name := ownerName(managedfields.Owner{Manager: share.Manager, Operation: share.Operation, Subresource: share.Subresource})
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\n", display.Text(name), share.Objects, share.Fields, share.Shared, timeOrDash(share.Time))
	}
	return table.Flush()
}

func printOwners(w io.Writer, objects []ownedObject) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, obj := range objects {
		fmt.Fprintln(table, display.Text(obj.Object.String()))
		for _, field := range obj.Fields {
			var names, times []string
			for _, owner := range field.Owners {
				names, times = append(names, ownerName(owner)), append(times, timeOrDash(owner.Time))
			}
			value := []rune(display.Text(string(field.Value)))
			if len(value) > widestValue {
				value = append(value[:widestValue-3], []rune("...")...)
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", display.Text(cmp.Or(strings.Join(names, ", "), "(nobody)")), display.Text(field.Path),
				cmp.Or(string(value), "-"), cmp.Or(strings.Join(times, ", "), "-"))
		}
	}
	return table.Flush()
}

func ownerName(owner managedfields.Owner) string {
	how := strings.ToLower(string(owner.Operation))
	if owner.Subresource != "" {
		how += " of " + owner.Subresource
	}
	return fmt.Sprintf("%s (%s)", owner.Manager, how)
}

func timeOrDash(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}
