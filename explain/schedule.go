package explain

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/object"
)

// explainingClient is the cluster as a plan's tool sees it. It writes objects on several cores and
// explains each as soon as it is written, so that no copy of it has to be kept.
type explainingClient struct {
	witness
	ctx     context.Context
	planner *planner
	workers int

	mutex sync.Mutex
	// explained has the explanations by what was sent.
	explained map[*unstructured.Unstructured]*explanation
}

// borrower is an applier that changes no object which it gets from its client, and so needs no copies.
type borrower interface{ onlyReadsAnswers() }

var _ inorder.Scheduler[applyset.Client, applyset.Result] = (*explainingClient)(nil)

func (c *explainingClient) Schedule(count int, write inorder.Write[applyset.Client, applyset.Result]) {
	_, borrows := c.planner.tool.(borrower)
	inorder.Run(c.Cluster, c.workers, count, func(i int, on *cluster.Cluster) inorder.Keep[applyset.Result] {
		attempt := &witness{Cluster: on, borrows: borrows}
		keep := write(i, attempt)
		return func() (*applyset.Result, bool) {
			c.unchecked, c.losses = append(c.unchecked, attempt.unchecked...), append(c.losses, attempt.losses...)
			return keep()
		}
	}, c.explain)
}

func (c *explainingClient) explain(after *cluster.Cluster, result *applyset.Result) {
	atThatWrite := *c.planner
	atThatWrite.fork = after
	e, _, _ := atThatWrite.explain(c.ctx, *result)
	result.Before, result.After = nil, nil
	if result.Sent != nil {
		result.Sent.Object = object.Shared(result.Sent.Object, contentOf(result.Manifest.Unstructured))
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.explained[result.Sent] = e
}
