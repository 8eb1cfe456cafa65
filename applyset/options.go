package applyset

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Options are kubectl's flags. The zero value does what kubectl does without any.
type Options struct {
	// Manager is --field-manager. The default is kubectl's own: "kubectl-client-side-apply",
	// "kubectl" on the server side, "kubectl-create" or "kubectl-replace".
	Manager string
	// Namespace is --namespace. When it is set, an object that names another one is refused.
	Namespace string
	// DefaultNamespace is that of the kubeconfig's context. Without Namespace it is for the objects that
	// name none, and the others keep their own. The zero value is "default".
	DefaultNamespace string
	// Selector is --selector: only the objects whose manifest has matching labels are written.
	Selector string
	DryRun   DryRun
	Validate Validation
	// DependenciesFirst writes Namespaces and CustomResourceDefinitions before all else, and lets
	// the rest use the kinds that they define. kubectl has no such flag.
	DependenciesFirst bool
	// Progress, if set, is called after each object of the set.
	Progress func(done, total int)

	// SaveConfig is --save-config, for Create and Replace: it writes last-applied.
	SaveConfig bool

	// ServerSide is --server-side. It and all below are for Apply only.
	ServerSide bool
	// ForceConflicts is --force-conflicts: a server-side apply takes fields from other managers.
	ForceConflicts bool
	// Subresource is --subresource, such as "status", for a server-side apply.
	Subresource string
	// Force is --force: if a client-side patch is invalid or keeps conflicting, the object is
	// deleted and created again.
	Force bool
	// NoOverwrite is --overwrite=false: a client-side apply refuses to change a field that someone
	// changed since the last one.
	NoOverwrite bool
	// ApplySet is --applyset with --prune: the parent object, as [RESOURCE[.GROUP]/]NAME. The default
	// resource is secrets. A namespaced parent needs Namespace.
	ApplySet string
	// Prune is --prune with Selector: it deletes the objects with matching labels that kubectl once
	// applied and that are not applied now. It looks only at the few kinds that kubectl does.
	Prune bool
}

// DryRun is --dry-run. Its zero value writes.
type DryRun string

// The dry runs.
const (
	// DryRunClient sends no write. Like kubectl, it calls every object that exists "configured".
	DryRunClient DryRun = "client"
	// DryRunServer has the server answer each write without storing it.
	DryRunServer DryRun = "server"
)

// Validation is --validate: what the server does about an unknown field. Its zero value is strict.
type Validation string

// The validations.
const (
	ValidateStrict Validation = "strict" // refuse the object
	ValidateWarn   Validation = "warn"   // drop the field, with a warning
	ValidateIgnore Validation = "ignore" // drop the field
)

// check returns the first of kubectl's objections to these options.
func (o Options) check(verb verb) error {
	forApply := o.ServerSide || o.ForceConflicts || o.Subresource != "" || o.Force || o.NoOverwrite || o.ApplySet != "" || o.Prune
	switch {
	case o.DryRun != "" && o.DryRun != DryRunClient && o.DryRun != DryRunServer:
		return fmt.Errorf("--dry-run is %q, and must be client or server", o.DryRun)
	case o.fieldValidation() == "":
		return fmt.Errorf("--validate is %q, and must be strict, warn or ignore", o.Validate)
	case verb != apply && forApply:
		return fmt.Errorf("%s takes none of --server-side, --force-conflicts, --subresource, --force, --overwrite, --prune and --applyset", verb)
	case verb == apply && o.SaveConfig:
		return errors.New("--save-config is for create and replace: a client-side apply always saves")
	case o.ForceConflicts && !o.ServerSide:
		return errors.New("--force-conflicts needs --server-side")
	case o.Subresource != "" && !o.ServerSide:
		return errors.New("--subresource needs --server-side")
	case o.ServerSide && o.DryRun == DryRunClient:
		return errors.New("a server-side apply has no client dry run: use --dry-run=server")
	case o.Force && o.ServerSide:
		return errors.New("--force is for client-side apply: to take fields from other managers, use --force-conflicts")
	case o.Force && o.DryRun == DryRunServer:
		return errors.New("--force has no server dry run, as it must delete before it can create")
	case o.Force && o.ApplySet != "":
		return errors.New("--force cannot go with --applyset, as pruning knows objects by their UIDs")
	}
	return o.checkSelector()
}

func (o Options) checkSelector() error {
	byLabel := o.Prune && o.ApplySet == ""
	switch _, err := labels.Parse(o.Selector); {
	case err != nil:
		return fmt.Errorf("--selector %q cannot be read: %w", o.Selector, err)
	case o.Selector != "" && o.ApplySet != "":
		return errors.New("--selector cannot go with --applyset, which would prune all that is not selected")
	case byLabel && o.Selector == "":
		return errors.New("--prune needs --selector or --applyset; --all is not modelled")
	case byLabel && o.ServerSide:
		return errors.New("--prune with --selector is for client-side apply: to prune after a server-side one, use --applyset")
	case byLabel && o.Force:
		return errors.New("--force cannot go with --prune, as pruning knows objects by their UIDs")
	}
	return nil
}

func (o Options) fieldValidation() string {
	switch o.Validate {
	case "", ValidateStrict:
		return metav1.FieldValidationStrict
	case ValidateWarn:
		return metav1.FieldValidationWarn
	case ValidateIgnore:
		return metav1.FieldValidationIgnore
	default:
		return ""
	}
}

func (o Options) manager(verb verb) string {
	switch {
	case o.Manager != "":
		return o.Manager
	case verb == create:
		return wellknown.KubectlCreate
	case verb == replace:
		return wellknown.KubectlReplace
	default:
		return wellknown.KubectlApply(o.ServerSide)
	}
}

func (o Options) dryRun() []string {
	if o.DryRun == DryRunServer {
		return []string{metav1.DryRunAll}
	}
	return nil
}

func (o Options) subresource() []string {
	if o.Subresource == "" {
		return nil
	}
	return []string{o.Subresource}
}

func (o Options) forCreate() metav1.CreateOptions {
	return metav1.CreateOptions{DryRun: o.dryRun(), FieldManager: o.Manager, FieldValidation: o.fieldValidation()}
}

func (o Options) forUpdate() metav1.UpdateOptions {
	return metav1.UpdateOptions{DryRun: o.dryRun(), FieldManager: o.Manager, FieldValidation: o.fieldValidation()}
}

func (o Options) forPatch() metav1.PatchOptions {
	return metav1.PatchOptions{DryRun: o.dryRun(), FieldManager: o.Manager, FieldValidation: o.fieldValidation()}
}

func (o Options) forDelete() metav1.DeleteOptions {
	return metav1.DeleteOptions{DryRun: o.dryRun(), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}
}
