package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/openapi"
)

type ownersFlags struct {
	files       []string
	catalog     catalogFlags
	fromCluster bool
	connection  connectionFlags
	scope       scope
	query       ownersQuery
	output      choice
	summary     bool
}

// ownersOutput is the JSON output.
type ownersOutput struct {
	Objects  []ownedObject  `json:"objects,omitzero"`
	Managers []managerShare `json:"managers,omitempty"`
}

func ownersCommand() *cobra.Command {
	f := ownersFlags{output: oneOf(textFormat, jsonFormat)}
	command := &cobra.Command{
		Use:   "owners (--from-cluster [TYPE[/NAME]] | -f DUMP) [PATH]",
		Short: "List each field with its managers",
		Long: `Owners lists each field of some objects, or those at and below PATH, with its managers, its value
and the time of each manager's entry. A field that nobody owns, such as a default, can be changed
without a conflict.

In PATH, [*] stands for every item of a list. A type and a path may be one word, as for schema.
A whole namespace or cluster is summed up by manager, unless PATH or --manager narrows it.`,
		Example: `  kubeapply owners --from-cluster deployment/web .spec.replicas
  kubeapply owners --from-cluster -A 'deployment.spec.template.spec.containers[*].image'
  kubeapply owners --from-cluster -n shop
  kubeapply owners --from-cluster -n shop --manager kubectl-edit
  kubectl get deployment web -o yaml --show-managed-fields | kubeapply owners -f -`,
		Args: arguments(0, 2, "a TYPE or TYPE/NAME, and one path at most"),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.fromCluster, "from-cluster", false, "read the objects from the cluster, with GET alone; implied by --kubeconfig and --context")
	f.connection.register(command)
	flags.StringVarP(&f.scope.namespace, "namespace", "n", "", "the `namespace` to read (default: the context's)")
	f.scope.registerAllNamespaces(command, "read all namespaces, and the objects that have none")
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "a `dump` from kubectl get -o yaml --show-managed-fields, or - for standard input")
	flags.StringArrayVar(&f.query.managers, "manager", nil, "list only the fields that the manager of this `name` owns; repeatable")
	flags.BoolVar(&f.summary, "summary", false, "count the objects and fields of each manager, and list none")
	flags.VarP(&f.output, "output", "o", "the format of the list")
	flags.BoolVar(&f.query.showSecrets, "show-secrets", false, "do not mask the values of Secrets")
	f.catalog.register(command)
	return command
}

func (f *ownersFlags) run(command *cobra.Command, args []string) error {
	if err := cmp.Or(f.connection.validate(command), f.scope.validate(command)); err != nil {
		return err
	}
	list := f.inDump
	if f.fromCluster || f.connection.given() && !command.Flags().Changed("from-cluster") {
		list = f.inCluster
	}
	objects, err := list(command, args)
	if err != nil {
		return err
	}
	return f.print(command, objects)
}

func (f *ownersFlags) inDump(command *cobra.Command, args []string) ([]ownedObject, error) {
	switch err := refuseFlags(command, "needs --from-cluster", "namespace", "all-namespaces", "kubeconfig", "context"); {
	case err != nil:
		return nil, err
	case len(f.files) == 0:
		return nil, errors.New("give --from-cluster, or name the dump with -f: a file, a folder, or - for standard input")
	case len(args) > 1:
		return nil, errors.New("owners takes one path at most, and the dump follows -f")
	}
	catalog, live, err := f.readDump(command)
	if err != nil {
		return nil, err
	}
	f.query.path, f.query.fromDump = strings.Join(args, ""), true
	objects, err := f.query.list(command, catalog, live)
	// A path comes first, since a field may have a kind's name, as a ServiceAccount's secrets do.
	if kind, below, noKind := splitAddress(catalog, f.query.path); err != nil && noKind == nil {
		f.query.path = below
		return f.query.list(command, catalog, slices.DeleteFunc(live, func(obj *unstructured.Unstructured) bool {
			return obj.GroupVersionKind().GroupKind() != kind.GroupVersionKind().GroupKind()
		}))
	}
	return objects, err
}

func (f *ownersFlags) readDump(command *cobra.Command) (*openapi.Catalog, []*unstructured.Unstructured, error) {
	in := &input{command: command}
	dump, err := in.whole("-f", f.files, manifest.Options{Dump: true})
	if err != nil {
		return nil, nil, err
	}
	if saved, isSaved, err := snapshot.Saved(dump.Unstructured()); err != nil {
		return nil, nil, err
	} else if isSaved {
		return saved.Catalog(), saved.Objects(), refuseFlags(command, besideSaved, "kube-version", "openapi", "crd")
	}
	catalog, err := f.catalog.load(in)
	if err != nil {
		return nil, nil, err
	}
	for _, definition := range definitionsIn(dump) {
		if wider, err := catalog.WithCRDs(definition); err != nil {
			warn(command, "a definition in the dump cannot be used, so only managedFields tell how its lists are keyed: "+err.Error())
		} else {
			catalog = wider
		}
	}
	return catalog, dump.Unstructured(), nil
}

func (f *ownersFlags) inCluster(command *cobra.Command, args []string) ([]ownedObject, error) {
	if err := refuseFlags(command, "is for a dump, and cannot go with --from-cluster, --kubeconfig or --context", "filename", "crd", "kube-version", "openapi"); err != nil {
		return nil, err
	}
	connection, err := f.connection.load()
	if err != nil {
		return nil, err
	}
	progress := newProgress(command.ErrOrStderr())
	defer progress.clear()
	cluster, err := connection.open(command.Context(), progress)
	if err != nil {
		return nil, err
	}
	if err := f.choose(cluster.Catalog(), args); err != nil {
		return nil, cmp.Or(cluster.Err(), err)
	}
	live, skipped, err := f.scope.read(cluster)
	if err != nil {
		return nil, err
	}
	if progress.clear(); skipped != nil {
		warn(command, skipped.Error()+"; their objects are left out")
	}
	objects, err := f.query.list(command, cluster.Catalog(), live)
	return objects, cmp.Or(cluster.Err(), err)
}

// choose reads [TYPE[/NAME]] [PATH], or TYPE.PATH.
func (f *ownersFlags) choose(catalog *openapi.Catalog, args []string) (err error) {
	if len(args) > 0 && !strings.HasPrefix(args[0], ".") {
		// A slash is in some paths too, as in an annotation's key.
		kind, name, named := strings.Cut(args[0], "/")
		if f.scope.kind, err = catalog.Find(kind); named && err == nil {
			f.scope.name = name
		} else if err != nil && (kind == "all" || strings.Contains(kind, ",") && !strings.Contains(kind, "[")) {
			return fmt.Errorf("owners takes one type, not %q; without a type it lists all kinds", kind)
		} else if f.scope.kind, f.query.path, err = splitAddress(catalog, args[0]); err != nil {
			return fmt.Errorf("%w; a path without a type starts with a dot", err)
		}
		args = args[1:]
	}
	switch {
	case len(args) > 1 || len(args) == 1 && f.query.path != "":
		return errors.New("owners takes one path at most, after the TYPE or TYPE/NAME")
	case len(args) == 1 && f.scope.name == "" && !strings.HasPrefix(args[0], "."):
		return fmt.Errorf("%q could be a name or a path: write a name as TYPE/NAME, and start a path with a dot", args[0])
	}
	f.query.path += strings.Join(args, "")
	return nil
}

func (f *ownersFlags) print(command *cobra.Command, objects []ownedObject) error {
	out := command.OutOrStdout()
	everything := !f.query.fromDump && f.scope.kind == nil && f.query.path == "" && len(f.query.managers) == 0
	switch asJSON := f.output.value == jsonFormat; {
	case asJSON && f.summary:
		return display.WriteJSON(out, ownersOutput{Managers: summarize(objects)})
	case asJSON:
		return display.WriteJSON(out, ownersOutput{objects, summarize(objects)})
	case f.summary:
		return printSummary(out, objects)
	case everything && !command.Flags().Changed("summary"):
		if err := printSummary(out, objects); err != nil {
			return err
		}
		_, err := fmt.Fprintln(out, "\nTo list fields, give a type, a path, --manager NAME or --summary=false.")
		return err
	}
	if err := printOwners(out, objects); err != nil || len(objects) < 2 {
		return err
	}
	fmt.Fprintln(out)
	return printSummary(out, objects)
}
