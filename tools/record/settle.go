package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

const (
	policies = "validatingadmissionpolicies"
	bindings = "validatingadmissionpolicybindings"
)

// Nothing shows that admission has heard of a write, or that a controller has no more to do. So the
// recorder waits until nothing has changed for one of these times.
const (
	cacheQuiet = 250 * time.Millisecond
	// controllerQuiet also covers policies, which are compiled once a second.
	controllerQuiet = 2 * time.Second
	// namespaceQuiet is for its controller, which starts after 5 seconds and comes back every 8.
	namespaceQuiet = 15 * time.Second

	settleTimeout = 2 * time.Minute
)

// settle returns once admission has heard of the last write, and the controllers are done.
func (o *objects) settle(ctx context.Context) error {
	if o.settled && o.stock && o.wroteAny("storageclasses", "ingressclasses") {
		time.Sleep(time.Second) // the newest default class wins, and timestamps have whole seconds
	}
	if o.settled || !o.stock && !o.wroteAny("namespaces", "limitranges", "resourcequotas", "runtimeclasses", policies, bindings) {
		return nil
	}
	var seen []object.Map
	var quietUntil time.Time
	err := wait.PollUntilContextTimeout(ctx, cacheQuiet, settleTimeout, false, func(ctx context.Context) (bool, error) {
		now := make([]object.Map, len(o.watched))
		for i, w := range o.watched {
			var err error
			if _, now[i], err = o.client.Do(ctx, http.MethodGet, w.path(), server.JSON, nil); err != nil {
				return false, err
			}
		}
		if seen == nil || !slices.EqualFunc(seen, now, func(a, b object.Map) bool { return object.Equal(a, b) }) {
			seen, quietUntil = now, time.Now().Add(o.quiet(now))
		}
		return time.Now().After(quietUntil), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the objects to stop changing: %w", err)
	}
	return nil
}

func (o *objects) wroteAny(resources ...string) bool {
	return slices.ContainsFunc(o.watched, func(w *watched) bool { return slices.ContainsFunc(resources, w.is) })
}

func (o *objects) quiet(now []object.Map) time.Duration {
	terminates := func(obj object.Map) bool {
		return obj.String("kind") == "Namespace" && obj.Has("metadata", "deletionTimestamp")
	}
	switch {
	case o.stock && slices.ContainsFunc(now, terminates):
		return namespaceQuiet
	case o.stock || o.wroteAny(bindings):
		return controllerQuiet
	default:
		return cacheQuiet
	}
}

// awaitDefined returns once a CRD is served and, on a stock plane, the garbage collector watches its
// kind. That looks for new kinds every 30 seconds, and only the server's metrics show that it has.
func (o *objects) awaitDefined(ctx context.Context, crd object.Map) error {
	if o.settled {
		return nil
	}
	served := func(version object.Map) bool { return version.Bool("served") }
	if err := o.client.AwaitServed(ctx, crd); err != nil || !o.stock || !slices.ContainsFunc(crd.Maps("spec", "versions"), served) {
		return err
	}
	labels := fmt.Sprintf("group=%q,resource=%q", crd.String("spec", "group"), crd.String("spec", "names", "plural"))
	watch := regexp.MustCompile(`(?m)^apiserver_longrunning_requests\{.*` + regexp.QuoteMeta(labels) + `.*verb="WATCH".*\} [1-9]`)
	err := wait.PollUntilContextTimeout(ctx, controllerQuiet, settleTimeout, true, func(ctx context.Context) (bool, error) {
		metrics, err := o.metrics(ctx)
		return watch.Match(metrics), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the garbage collector to watch %s: %w", crd.String("metadata", "name"), err)
	}
	return nil
}

func (o *objects) metrics(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.client.Host+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := o.client.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// keepWatched leaves a policy behind that takes a built-in kind as its params, and matches nothing.
// Once the last such policy has gone, the server never hears of that kind's objects again, and
// later scenarios would find no params.
func (o *objects) keepWatched(ctx context.Context, paramKind object.Map) error {
	name := "recorder-keeps-" + strings.ToLower(paramKind.String("kind"))
	all := []string{"*"}
	nothing := object.Map{"apiGroups": []string{"none.invalid"}, "apiVersions": all, "operations": all, "resources": all}
	create := func(resource string, spec object.Map) error {
		body, err := json.Marshal(object.Map{"metadata": object.Map{"name": name}, "spec": spec})
		if err == nil { // an earlier scenario may have made it
			_, _, err = o.client.Do(ctx, http.MethodPost, "/apis/admissionregistration.k8s.io/v1/"+resource, server.JSON, body)
		}
		return err
	}
	return errors.Join(
		create(policies, object.Map{
			"paramKind": paramKind, "matchConstraints": object.Map{"resourceRules": []any{nothing}},
			"validations": []any{object.Map{"expression": "true"}},
		}),
		create(bindings, object.Map{"policyName": name, "validationActions": []string{"Audit"}}))
}
