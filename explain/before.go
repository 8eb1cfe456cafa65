package explain

import (
	"encoding/json"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// forDiff returns a live object as the old side of a diff. After is what it becomes, if anything.
func forDiff(live, after object.Map, options *Options) json.RawMessage {
	if live == nil || options.SkipObjects {
		return nil
	}
	shown := display.WithoutBookkeeping(live)
	if !options.ShowSecrets {
		shown = display.Mask(shown)
		markChanged(shown, live, after)
	}
	return display.Compact(shown)
}

// markChanged tells the masked values that change from those that stay.
func markChanged(masked, live, after object.Map) {
	for key, value := range masked {
		if next, stays := after[key]; stays && value == display.Masked && live[key] != display.Masked && !object.Equal(live[key], next) {
			masked[key] = display.MaskedBefore
		}
		markChanged(object.AsMap(value), live.Map(key), after.Map(key))
	}
}
