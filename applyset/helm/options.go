package helm

import (
	"errors"
	"fmt"
)

// Options are Helm's flags. The zero value does what Helm 4 does without any.
type Options struct {
	// Version is Helm's major version, 3 or 4. Zero means 4.
	Version int
	// ServerSide is Helm 4's --server-side. Nil is "auto": an install is server-side, an upgrade
	// follows the newest revision, and a rollback follows the revision that it returns to.
	ServerSide *bool
	// ForceConflicts is Helm 4's --force-conflicts: a server-side apply takes fields from other managers.
	ForceConflicts bool
	// TakeOwnership is --take-ownership: an install or upgrade adopts objects that are not marked
	// as the release's.
	TakeOwnership bool
	// Manager is the field manager. The default is "helm", which Helm uses whatever its file is named.
	Manager string
	// Progress, if set, is called after each object of the manifest.
	Progress func(done, total int)
}

func (o Options) helm3() bool { return o.Version == 3 }

func (o Options) check() error {
	switch {
	case o.Version != 0 && o.Version != 3 && o.Version != 4:
		return fmt.Errorf("there is no model of Helm %d: use version 3 or 4", o.Version)
	case o.helm3() && (o.ForceConflicts || o.ServerSide != nil && *o.ServerSide):
		return errors.New("--server-side and --force-conflicts are not in Helm 3: use Helm 4")
	default:
		return nil
	}
}

// serverSide settles the method. auto is what Helm 4 picks without the flag.
func (o Options) serverSide(auto bool) bool {
	if o.ServerSide != nil {
		return *o.ServerSide
	}
	return auto && !o.helm3()
}
