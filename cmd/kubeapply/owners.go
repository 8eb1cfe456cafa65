package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
)

type ownersFlags struct {
	files   []string
	catalog catalogFlags
	query   ownersQuery
	output  choice
	summary bool
}

// ownersOutput is the JSON output.
type ownersOutput struct {
	Objects  []ownedObject  `json:"objects,omitzero"`
	Managers []managerShare `json:"managers,omitempty"`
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
	command.Flags().StringArrayVar(&f.query.managers, "manager", nil, "list only the fields that the manager of this `name` owns; repeatable")
	command.Flags().BoolVar(&f.summary, "summary", false, "count the objects and fields of each manager, and list none")
	command.Flags().BoolVar(&f.query.showSecrets, "show-secrets", false, "do not mask the values of Secrets")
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
	f.query.path = path
	objects, err := f.query.list(command, catalog, dump.Unstructured())
	// A path comes first, since a field may have a kind's name, as a ServiceAccount's secrets do.
	if kind, below, noKind := splitAddress(catalog, path); err != nil && noKind == nil {
		f.query.path = below
		objects, err = f.query.list(command, catalog, slices.DeleteFunc(dump.Unstructured(), func(obj *unstructured.Unstructured) bool {
			return obj.GroupVersionKind().GroupKind() != kind.GroupVersionKind().GroupKind()
		}))
	}
	if err != nil {
		return err
	}
	return f.print(command.OutOrStdout(), objects)
}

func (f *ownersFlags) print(w io.Writer, objects []ownedObject) error {
	switch asJSON := f.output.value == jsonFormat; {
	case asJSON && f.summary:
		return display.WriteJSON(w, ownersOutput{Managers: summarize(objects)})
	case asJSON:
		return display.WriteJSON(w, ownersOutput{objects, summarize(objects)})
	case f.summary:
		return printSummary(w, objects)
	}
	if err := printOwners(w, objects); err != nil || len(objects) < 2 {
		return err
	}
	fmt.Fprintln(w)
	return printSummary(w, objects)
}
