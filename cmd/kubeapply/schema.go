package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/openapi"
)

type schemaFlags struct {
	apiVersion string
	catalog    catalogFlags
	output     choice
}

// describedField is the JSON output.
type describedField struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	openapi.Field
}

func schemaCommand() *cobra.Command {
	f := schemaFlags{output: oneOf(textFormat, jsonFormat)}
	command := &cobra.Command{
		Use:   "schema KIND.PATH",
		Short: "Say how a field merges under each engine",
		Long: `Schema says how client-side and server-side apply merge a field. The two read different
metadata, and so may disagree. KIND is spelled as kubectl takes it.`,
		Example: `  kubeapply schema deployment.spec.template.spec.containers
  kubeapply schema svc.spec.ports
  kubeapply schema widgets.example.com.spec.parts --crd widgets.yaml`,
		Args: arguments(1, 1, "a kind and a path as one word, such as deployment.spec.replicas"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, args[0]) },
	}
	command.Flags().StringVar(&f.apiVersion, "api-version", "", "the kind's `GROUP/VERSION` (default: the preferred one)")
	command.Flags().VarP(&f.output, "output", "o", "the format of the answer")
	f.catalog.register(command)
	return command
}

func (f *schemaFlags) run(command *cobra.Command, address string) error {
	catalog, err := f.catalog.load(&input{command: command})
	if err != nil {
		return err
	}
	kind, path, err := splitAddress(catalog, address)
	if err == nil && f.apiVersion != "" {
		kind, err = catalog.Kind(runtimeschema.FromAPIVersionAndKind(f.apiVersion, kind.GroupVersionKind().Kind))
	}
	if err != nil {
		return err
	}
	field, err := kind.Field(path)
	if err != nil {
		return err
	}
	described := describedField{Field: field}
	described.APIVersion, described.Kind = kind.GroupVersionKind().ToAPIVersionAndKind()
	if f.output.value == jsonFormat {
		return display.WriteJSON(command.OutOrStdout(), described)
	}
	return described.print(command.OutOrStdout())
}

// splitAddress takes the longest start that names a kind, because a group has dots too.
func splitAddress(catalog *openapi.Catalog, address string) (*openapi.Kind, string, error) {
	for end := len(address); ; {
		kind, err := catalog.Find(address[:end])
		dot := strings.LastIndex(address[:end], ".")
		if err == nil || dot < 0 {
			return kind, address[end:], err
		}
		end = dot
	}
}

func (d describedField) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(label, text string) { fmt.Fprintf(table, "  %s\t%s\n", label, display.Text(text)) }
	fmt.Fprintln(table, display.Text(fmt.Sprintf("%s (%s) %s", d.Kind, d.APIVersion, d.Path)))
	row("type", d.Type)
	row("client-side", clientSideRule(d.Field))
	row("server-side", serverSideRule(d.Field))
	if fallback, err := json.Marshal(d.Default); d.Default != nil && err == nil {
		row("schema default", string(fallback))
	}
	if len(d.Fields) > 0 {
		row("fields", strings.Join(d.Fields, ", "))
	}
	return table.Flush()
}

func clientSideRule(field openapi.Field) string {
	var retain string
	if strings.Contains(field.PatchStrategy, "retainKeys") {
		retain = "; fields that the manifest lacks are cleared (retainKeys)"
	}
	switch merges := strings.Contains(field.PatchStrategy, "merge"); {
	case field.ReplacedWith != "":
		return "replaced together with " + field.ReplacedWith
	case merges && field.PatchMergeKey != "":
		return "items merge by " + field.PatchMergeKey + retain
	case merges && field.Type == "list":
		return "items merge by value"
	case field.Type == "list" || field.PatchStrategy == "replace":
		return "replaced whole"
	case field.MapType != "" || field.Type == "any":
		return "merges key by key" + retain
	default:
		return "set whenever the manifest differs from the live value"
	}
}

func serverSideRule(field openapi.Field) string {
	switch {
	case field.OwnedWith != "":
		return "replaced and owned together with " + field.OwnedWith + ", which is atomic"
	case field.ListType == "map":
		return "a map by " + strings.Join(field.ListKeys, " and ") + ": each item has its own owners"
	case field.ListType == "set":
		return "a set: each value has its own owners"
	case field.ListType == "atomic" || field.MapType == "atomic":
		return "atomic: replaced and owned whole"
	case field.MapType != "" || field.Type == "any":
		return "granular: each key has its own owners"
	default:
		return "owned as one value; changing another manager's is a conflict"
	}
}
