package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Unmet says how a step went against what its scenario expects, or returns "". expect is empty, "ok",
// "refused", or the reason that each of the server's refusals must have.
func Unmet(expect string, step object.Map) string {
	var reasons []string
	for _, status := range step.Maps("errors") {
		reasons = append(reasons, cmp.Or(status.String("reason"), "an error"))
	}
	reasons = sortedSet(reasons)
	var met bool
	var outcome string
	switch {
	case step.Bool("ok"):
		met, outcome = expect == "ok", "succeeded"
	case len(reasons) == 0:
		met, outcome = expect == "refused", "was refused by the client"
	default:
		met = expect == "refused" || len(reasons) == 1 && strings.EqualFold(reasons[0], expect)
		outcome = "was refused as " + strings.Join(reasons, " and ")
	}
	if met || expect == "" {
		return ""
	}
	return fmt.Sprintf("expected %s, but the step %s", expect, outcome)
}
