package cluster

import (
	"context"
	"errors"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// controllers do what kube-controller-manager does after one call, before that call returns.
//
// Each commit hands them its entries of the change log, so none is forgotten however many there are.
// They write through requests as any client does, and hold no lock. Every call has controllers of
// its own, and they read the store only after the commit that they react to. So of two concurrent
// writes that together leave garbage, the later one's controllers find it.
type controllers struct {
	cluster *Cluster
	ctx     context.Context
	// unread are the changes that no controller has reacted to yet.
	unread []inside.Change
	// The real namespace controller starts some seconds late, so the collector's tasks come first.
	soon, late []task
	queued     map[task]bool
	// removed has the objects that went in this call, by UID.
	removed map[string]object.ID
	// told has the tasks that the caller was warned about.
	told map[task]bool
	// standsIn is set while the stand-in is at work.
	standsIn bool
}

// standingIn reports whether a request of these controllers, which may be nil, is the stand-in's.
func (c *controllers) standingIn() bool { return c != nil && c.standsIn }

// task is one object for one controller to look at.
type task struct {
	job job
	id  object.ID
}

type job int

const (
	collect job = iota
	orphanDependents
	makeDefaultAccount
	emptyNamespace
	standIn
	jobCount
)

var (
	// errOvertaken says that another write changed an object after a controller had looked at it.
	errOvertaken = errors.New("the object has changed")
	// errUnservedOwner says that an owner cannot be looked for.
	errUnservedOwner = errors.New("the kind of an owner is not served")
)

// announce passes the changes of a commit on. following is nil where no controller runs.
func (c *Cluster) announce(changes []inside.Change, following *controllers) {
	for _, change := range changes {
		if c.listener.Caused != nil && change.Cause != (object.ID{}) && !change.StandIn {
			c.listener.Caused(change)
		}
	}
	if following != nil {
		following.unread = append(following.unread, changes...)
	}
}

func (c internals) Telling(listener inside.Listener) *Cluster {
	handle := newCluster(c.options, c.store)
	handle.listener = listener
	return handle
}

// finish runs until nothing is left to do. The write that it follows is stored already, so the end
// of the caller's context does not stop it halfway.
func (c *controllers) finish(ctx context.Context) {
	if len(c.unread)+len(c.soon) == 0 {
		return
	}
	c.ctx = context.WithoutCancel(ctx)
	c.removed, c.told = map[string]object.ID{}, map[task]bool{}
	for {
		for _, change := range c.unread {
			c.notice(change)
		}
		c.unread = nil
		var next task
		switch {
		case len(c.soon) > 0:
			next, c.soon = c.soon[0], c.soon[1:]
		case len(c.late) > 0:
			next, c.late = c.late[0], c.late[1:]
		default:
			return
		}
		delete(c.queued, next)
		if err := c.do(next); errors.Is(err, errOvertaken) {
			c.add(next.job, next.id)
		} else if err != nil {
			c.stall(next, err)
		}
	}
}

func (c *controllers) notice(change inside.Change) {
	if c.cluster.options.Stock {
		c.noticeOwnership(change)
		c.noticeNamespace(change)
	}
	if c.cluster.options.ReadyWorkloads {
		c.noticeWorkload(change)
	}
	switch byClient := change.Cause == (object.ID{}); {
	case byClient && mayEndStalls(change.ID), change.New == nil && change.ID.Group == policyGroup:
		c.retry(c.reads().stalled(object.ID{}))
	case byClient:
		c.retry(c.reads().stalled(change.ID))
	}
}

func (c *controllers) do(t task) error {
	stored := c.reads().get(t.id)
	switch {
	case t.job == makeDefaultAccount:
		return c.makeDefaultAccount(stored)
	case !stored.exists():
		return nil
	case t.job == collect:
		return c.collect(stored)
	case t.job == standIn:
		return c.standInFor(stored)
	case t.job == orphanDependents:
		return c.orphanDependents(stored)
	default:
		return c.emptyNamespace(stored)
	}
}

func (c *controllers) add(j job, ids ...object.ID) {
	if c.queued == nil {
		c.queued = map[task]bool{}
	}
	for _, id := range ids {
		switch t := (task{j, id}); {
		case c.queued[t]:
		case j == emptyNamespace:
			c.queued[t], c.late = true, append(c.late, t)
		default:
			c.queued[t], c.soon = true, append(c.soon, t)
		}
	}
}

// reads returns a reader for looking only. A draft still notes what it is asked.
func (c *controllers) reads() *reader { return c.cluster.store.reader() }
