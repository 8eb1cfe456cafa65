package helm

import (
	"cmp"

	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Action is a Helm command.
type Action string

// The commands. Each is the method of [Release] with the same name.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Rollback  Action = "rollback"
	Uninstall Action = "uninstall"
)

// Method is what Helm settles about an action before its first request.
type Method struct {
	// Manager is the field manager of its writes.
	Manager string
	// ServerSide is whether it writes by server-side apply.
	ServerSide bool
	// From is the revision whose manifest it compares with, or deletes. It is zero if there is none.
	From Revision
}

// Method returns how an action would write if it ran now. revision is that of [Release.Rollback],
// and the other actions ignore it.
func (r *Release) Method(action Action, revision int, options Options) Method {
	r = cmp.Or(r, &Release{})
	method := Method{Manager: cmp.Or(options.Manager, wellknown.Helm), From: r.last()}
	switch action {
	case Install:
		method.From, method.ServerSide = Revision{}, options.serverSide(true)
	case Upgrade:
		method.From, _ = r.Current()
		method.ServerSide = options.serverSide(r.last().ServerSide)
	case Rollback:
		wanted, _ := r.rollbackTarget(revision)
		method.ServerSide = options.serverSide(wanted.ServerSide)
	case Uninstall:
		method.ServerSide = !options.helm3() // it writes only hooks, and has no such flag
	}
	return method
}
