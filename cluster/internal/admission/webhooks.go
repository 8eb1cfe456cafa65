package admission

import (
	"fmt"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// webhookCall is a webhook that a server would call for a request.
type webhookCall struct {
	configuration object.ID
	webhook       object.Map
	match
	// conditionsErr is an error in a match condition, for which a server refuses and does not call.
	conditionsErr error
}

// webhookCalls returns the webhooks of a kind of configuration that match, in the server's order.
func (r *Request) webhookCalls(kind string) (calls []webhookCall) {
	if r.ID.Group == registrationGroup { // exempt, so that a broken webhook can be removed
		return nil
	}
	for _, configuration := range r.registered(kind) {
		for _, webhook := range configuration.parts {
			matched, matches := r.match(webhook.criteria)
			if !matches {
				continue
			}
			conditions := r.matchConditions(webhook, matched.version, nil)
			if conditions.Excluded || conditions.Err != nil && webhook.spec.String("failurePolicy") == "Ignore" {
				continue
			}
			matched.doubts = slices.Concat(matched.doubts, conditions.Unknown)
			calls = append(calls, webhookCall{configuration.id, webhook.spec, matched, conditions.Err})
		}
	}
	return calls
}

func noteMutatingWebhooks(r *Request) error {
	r.noteWebhooks(mutatingWebhooks, "change or refuse")
	return nil
}

func noteValidatingWebhooks(r *Request) error {
	r.noteWebhooks(validatingWebhooks, "refuse")
	return nil
}

func (r *Request) noteWebhooks(kind, effect string) {
	for _, call := range r.webhookCalls(kind) {
		text := fmt.Sprintf("the webhook %s of %s, because webhooks are not called", call.webhook.String("name"), call.configuration)
		if call.conditionsErr != nil {
			text += fmt.Sprintf("; its match conditions fail, which is a refusal too: %v", call.conditionsErr)
		}
		if len(call.doubts) > 0 {
			text += "; it may not apply, since " + listDoubts(call.doubts)
		}
		r.serverMay(call.configuration.Name, effect, text)
	}
}
