package admission

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file says which webhooks are called, and when. review.go has one call.

// webhookCall is a webhook that a server would call for a request.
type webhookCall struct {
	*part
	configuration object.ID
	match
	// conditionsErr is an error in a match condition, for which a server refuses and does not call.
	conditionsErr error
}

func (c webhookCall) name() string { return c.spec.String("name") }

func (c webhookCall) url() string { return c.spec.String("clientConfig", "url") }

func (c webhookCall) ignoresFailures() bool { return c.spec.String("failurePolicy") == "Ignore" }

// webhookCalls yields the webhooks of a kind of configuration that match, in the server's order.
// Each is matched against the object as it is by then.
func (r *Request) webhookCalls(kind string) iter.Seq[webhookCall] {
	return func(yield func(webhookCall) bool) {
		if r.ID.Group == registrationGroup { // exempt, so that a broken webhook can be removed
			return
		}
		for _, configuration := range r.registered(kind) {
			for i := range configuration.parts {
				call, matches := r.matchWebhook(&configuration.parts[i])
				if call.configuration = configuration.id; matches && !yield(call) {
					return
				}
			}
		}
	}
}

func (r *Request) matchWebhook(webhook *part) (call webhookCall, matches bool) {
	call.part = webhook
	if call.match, matches = r.match(webhook.criteria); !matches {
		return call, false
	}
	conditions := r.matchConditions(*webhook, call.version, nil)
	call.doubts, call.conditionsErr = slices.Concat(call.doubts, conditions.Unknown), conditions.Err
	return call, !conditions.Excluded && (conditions.Err == nil || !call.ignoresFailures())
}

// canCall reports whether a webhook can be called as the server would, and otherwise says that it is not.
func (r *Request) canCall(call webhookCall, effect string) bool {
	why := "webhooks are not called"
	if r.Webhooks != nil {
		why = r.obstacleTo(call)
	}
	if why == "" {
		return true
	}
	text := fmt.Sprintf("the webhook %s of %s, because %s", call.name(), call.configuration, why)
	if call.conditionsErr != nil {
		text += fmt.Sprintf("; its match conditions fail, which is a refusal too: %v", call.conditionsErr)
	}
	if len(call.doubts) > 0 {
		text += "; it may not apply, since " + listDoubts(call.doubts)
	}
	r.serverMay(call.configuration.Name, effect, text)
	return false
}

func (r *Request) obstacleTo(call webhookCall) string {
	if !r.Webhooks.Reaches(call.url()) {
		return "only a webhook with an https URL on loopback is called"
	}
	if len(call.doubts) > 0 {
		return "a webhook is called only if it is sure to match"
	}
	for _, obj := range []object.Map{r.Object, r.Old} {
		if why, unknown := r.objectAt(obj, call.version).(expressions.Unknown); unknown {
			return string(why)
		}
	}
	return ""
}

// mutation is what the mutating webhooks remember between the server's two rounds.
type mutation struct {
	// changed is set once a webhook has changed the object, which brings on the second round.
	changed, secondRound bool
	// left is the object as the first round left it.
	left object.Map
	// upToDate has the webhooks that want another call if the object changes, and stale those for which it has.
	upToDate, stale map[*part]bool
}

func (m *mutation) noteChange() {
	maps.Copy(m.stale, m.upToDate)
	clear(m.upToDate)
}

func (m *mutation) callWebhooks(r *Request) error {
	if m.secondRound && !object.Equal(m.left, r.Object) { // a plugin has had more to do
		m.noteChange()
	}
	for call := range r.webhookCalls(mutatingWebhooks) {
		switch {
		case !r.canCall(call, "change or refuse"):
			continue
		case call.conditionsErr != nil:
			return r.forbidden("%w", call.conditionsErr)
		case m.secondRound && !m.stale[call.part]:
			continue
		case m.stale == nil:
			m.upToDate, m.stale = map[*part]bool{}, map[*part]bool{}
		}
		before, review := r.Object, r.newReview(call)
		review.send(r.Context, r.Webhooks)
		if err := r.conclude(review); err != nil {
			return err
		}
		if !object.Equal(before, r.Object) {
			m.changed = true
			m.noteChange()
		}
		if call.spec.String("reinvocationPolicy") == "IfNeeded" {
			m.upToDate[call.part] = true
		}
	}
	if m.changed {
		m.left = object.CopyMap(r.Object)
	}
	return nil
}

// callValidatingWebhooks calls them all at once. Of several refusals the server gives the quickest,
// and this gives the first in order.
func callValidatingWebhooks(r *Request) (refusal error) {
	var reviews []*review
	for call := range r.webhookCalls(validatingWebhooks) {
		if !r.canCall(call, "refuse") {
			continue
		}
		if call.conditionsErr != nil {
			return r.forbidden("%w", call.conditionsErr)
		}
		reviews = append(reviews, r.newReview(call))
	}
	var sending sync.WaitGroup
	for _, review := range reviews {
		sending.Add(1)
		go func() {
			defer sending.Done()
			review.send(r.Context, r.Webhooks)
		}()
	}
	sending.Wait()
	for _, review := range reviews {
		refusal = cmp.Or(refusal, r.conclude(review))
	}
	return refusal
}

// NoteMutatingWebhooks says which of them a write would meet that passes no [Mutate]. r has no Webhooks.
func NoteMutatingWebhooks(r *Request) {
	for call := range r.webhookCalls(mutatingWebhooks) {
		r.canCall(call, "change or refuse")
	}
}
