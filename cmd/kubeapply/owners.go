package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
)

type ownersFlags struct {
	files   []string
	catalog catalogFlags
	output  choice

	showSecrets bool
}

// ownedObject is an item of the JSON output.
type ownedObject struct {
	Object explain.Ref           `json:"object"`
	Fields []managedfields.Field `json:"fields"`
}

func ownersCommand() *cobra.Command {
	f := ownersFlags{output: oneOf(textFormat, jsonFormat)}
	command := &cobra.Command{
		Use:   "owners -f DUMP [PATH]",
		Short: "List each field with its managers",
		Long: `Owners lists each field of the objects in a dump, or those at and below PATH, with the managers
that own it. A field that nobody owns, such as a default, can be changed without a conflict.`,
		Example: `  kubectl get deployment web -o yaml --show-managed-fields | kubeapply owners -f - .spec.replicas
  kubeapply owners -f live.yaml '.spec.template.spec.containers[name="web"]'`,
		Args: arguments(0, 1, "one path at most, and the dump follows -f"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, strings.Join(args, "")) },
	}
	command.Flags().StringSliceVarP(&f.files, "filename", "f", nil, "a `dump` from kubectl get -o yaml --show-managed-fields, or - for standard input")
	command.Flags().VarP(&f.output, "output", "o", "the format of the list")
	command.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "do not mask the keys of Secrets that may be a piece of a value")
	f.catalog.register(command)
	return command
}

func (f *ownersFlags) run(command *cobra.Command, path string) error {
	if len(f.files) == 0 {
		return errors.New("name the dump with -f: a file, a folder, or - for standard input")
	}
	in := &input{command: command}
	dump, err := in.whole("-f", f.files, manifest.Options{Dump: true})
	if err != nil {
		return err
	}
	catalog, err := f.catalog.load(in)
	if err != nil {
		return err
	}
	for _, definition := range definitionsIn(dump) {
		if wider, err := catalog.WithCRDs(definition); err != nil {
			warn(command, "a definition in the dump cannot be used, so only managedFields tell how its lists are keyed: "+err.Error())
		} else {
			catalog = wider
		}
	}
	objects, err := f.listOwners(command, catalog, dump, path)
	if err != nil {
		return err
	}
	if f.output.value == jsonFormat {
		return display.WriteJSON(command.OutOrStdout(), map[string][]ownedObject{"objects": objects})
	}
	return printOwners(command.OutOrStdout(), objects)
}

// listOwners passes over the objects that lack the path, unless all do.
func (f *ownersFlags) listOwners(command *cobra.Command, catalog *openapi.Catalog, dump *manifest.Set, path string) ([]ownedObject, error) {
	var objects []ownedObject
	var missing error
	var unreadable []error
	var untracked []explain.Ref
	var secrets display.Secrets
	for _, obj := range dump.Unstructured() {
		if !f.showSecrets {
			secrets.Note(obj.Object)
		}
		secret := secrets.Of(obj.GetKind(), obj.GetName())
		entries, err := managedfields.Decode(obj)
		if err != nil {
			unreadable = append(unreadable, secrets.Error(err))
			continue
		}
		kind, _ := catalog.Kind(obj.GroupVersionKind()) // without a schema, the entries themselves tell lists apart
		fields, err := managedfields.Fields(kind, obj, path)
		if err != nil {
			missing = cmp.Or(missing, secrets.Error(err))
			continue
		}
		for i := range fields {
			fields[i].Path = secret.Path(fields[i].Path)
		}
		ref := explain.Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
		if objects = append(objects, ownedObject{ref, fields}); len(entries) == 0 {
			untracked = append(untracked, ref)
		}
	}
	if len(untracked) > 0 {
		warn(command, fmt.Sprintf("%s has no managedFields (%d in all); make the dump with --show-managed-fields", untracked[0], len(untracked)))
	}
	if len(unreadable) > 0 {
		if len(objects) == 0 {
			return nil, unreadable[0]
		}
		warn(command, fmt.Sprintf("an object is left out (%d in all): %v", len(unreadable), unreadable[0]))
	}
	if len(objects) == 0 {
		return nil, cmp.Or(missing, errors.New("the dump has no objects"))
	}
	return objects, nil
}

func printOwners(w io.Writer, objects []ownedObject) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, obj := range objects {
		fmt.Fprintln(table, display.Text(obj.Object.String()))
		for _, field := range obj.Fields {
			fmt.Fprintf(table, "  %s\t%s\n", display.Text(ownerNames(field.Owners)), display.Text(field.Path))
		}
	}
	return table.Flush()
}

func ownerNames(owners []managedfields.Owner) string {
	if len(owners) == 0 {
		return "(nobody)"
	}
	names := make([]string, len(owners))
	for i, owner := range owners {
		how := "update"
		if owner.Operation == metav1.ManagedFieldsOperationApply {
			how = "apply"
		}
		if owner.Subresource != "" {
			how += " of " + owner.Subresource
		}
		names[i] = fmt.Sprintf("%s (%s)", owner.Manager, how)
	}
	return strings.Join(names, ", ")
}
