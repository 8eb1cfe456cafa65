package rehearsal

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Trace is what a program did.
type Trace struct {
	Program
	// Calls are its writes, its reads of objects, and whatever else the copy does not serve.
	Calls []*Call
	// End is the cluster as it left it.
	End Moment
	// Assumed are the namespaces that it wrote to, and that a dump lacks.
	Assumed []string
	// Failure is the error of [Program.Run].
	Failure error
}

// Record runs a program on c, whose workloads become ready meanwhile.
func Record(ctx context.Context, c *cluster.Cluster, program Program) *Trace {
	r := &recorder{
		Trace: Trace{Program: program}, base: c, standIns: &standIns{byUID: map[string][]standInWrite{}},
		namespaces: map[string]bool{}, lastSeen: map[object.ID]Moment{},
	}
	r.stage = inside.Of(inside.Of(c).Rehearsing()).Telling(inside.Listener{Caused: r.hear})
	r.End, r.logged = r.now(), inside.Of(c).LogEnd()
	r.Failure = program.Run(ctx, r.stage, inside.Interceptor{Around: r.around, OneShape: true})
	return &r.Trace
}

type recorder struct {
	// base and stage are handles on one cluster. Only stage has the stand-ins, so no fork of base does.
	base, stage *cluster.Cluster

	// mutex is held for all of a write, so that what changes meanwhile is that write's doing.
	mutex sync.Mutex
	Trace
	standIns *standIns
	caused   []inside.Change
	logged   inside.Position
	// namespaces are those that were written to or in.
	namespaces map[string]bool
	// lastSeen has the cluster just before each object went along with another.
	lastSeen map[object.ID]Moment
	polling  polling
}

func (r *recorder) around(ctx context.Context, request *inside.Request, serve func() error) error {
	if request.Verb.Writes() && !request.Kind.Empty() {
		return r.write(ctx, request, serve)
	}
	if !request.Kind.Empty() && request.Subresource == "" {
		r.endWait(ctx, request)
	}
	call := &Call{Request: *request, Err: serve()}
	if call.NotServed() || call.Subresource == "" && (call.Verb == inside.Get || call.Verb == inside.List) && !call.Kind.Empty() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		call.Start, call.End = r.End, r.End
		r.add(call)
	}
	return call.Err
}

func (r *recorder) write(ctx context.Context, request *inside.Request, serve func() error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.assumeNamespace(request)
	call := &Call{Start: r.now()}
	r.caused = nil
	call.Err = serve()
	call.Request = *request
	r.catchUp()
	call.End, r.polling = r.End, polling{}
	for _, change := range r.caused {
		if !r.standIns.made(change.Old) {
			call.Caused = append(call.Caused, change)
		}
		if change.New == nil {
			r.lastSeen[change.ID] = call.Start
		}
	}
	// The server lets a tool delete what our controllers, being quicker than real ones, have just taken along.
	if earlier, wentAlong := r.lastSeen[call.ID()]; wentAlong && call.Verb == inside.Delete && call.Err == nil && call.Start.Object(ctx, call) == nil {
		call.Start = earlier
	}
	if call.Verb == inside.DeleteCollection && call.Err == nil {
		r.addDeletions(ctx, call)
	} else {
		r.add(call)
	}
	return call.Err
}

func (r *recorder) add(call *Call) {
	call.Number = len(r.Calls)
	r.Calls = append(r.Calls, call)
}

// addDeletions adds a call for each object of a collection.
func (r *recorder) addDeletions(ctx context.Context, all *Call) {
	selection := metav1.ListOptions{LabelSelector: all.LabelSelector, FieldSelector: all.FieldSelector}
	objects, _ := all.Start.cluster.List(ctx, all.Kind, all.Namespace, selection) // the call has just listed them
	for _, obj := range objects {
		one := *all
		one.Verb, one.Name, one.Caused = inside.Delete, obj.GetName(), nil
		reached := map[object.ID]bool{one.ID(): true}
		for _, change := range all.Caused {
			if reached[change.Cause] {
				reached[change.ID], one.Caused = true, append(one.Caused, change)
			}
		}
		r.add(&one)
	}
}

func (r *recorder) now() Moment { return Moment{r.base.Fork(), r.standIns, r.standIns.count} }

// hear is called during a write, and so under the mutex.
func (r *recorder) hear(change inside.Change) { r.caused = append(r.caused, change) }

// catchUp notes what the stand-ins have written, and moves End on.
func (r *recorder) catchUp() {
	// Only the deletion of very many objects outruns the log, and that makes nothing ready.
	changes, _ := inside.Of(r.base).Changes(r.logged)
	r.logged = inside.Of(r.base).LogEnd()
	for _, change := range changes {
		if change.StandIn {
			r.standIns.add(change)
		}
	}
	r.End = r.now()
}

// assumeNamespace takes a namespace that a dump lacks to exist, unless the tool has written it first.
func (r *recorder) assumeNamespace(request *inside.Request) {
	if request.Resource.Group == "" && request.Resource.Resource == "namespaces" {
		r.namespaces[request.Name] = true
	}
	if name := request.Namespace; name != "" && !r.namespaces[name] && inside.Of(r.base).Source() == nil {
		if r.namespaces[name] = true; inside.Of(r.base).AssumeNamespace(name) {
			r.Assumed = append(r.Assumed, name)
		}
	}
}
