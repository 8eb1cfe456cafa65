package rehearsal

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

func parse(t *testing.T, text string) (content object.Map) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func TestUndoKeepsWhatTheToolWroteSince(t *testing.T) {
	writes := &standIns{byUID: map[string][]standInWrite{}}
	writes.add(inside.Change{
		Old:    parse(t, `{metadata: {uid: a, managedFields: [{manager: controller, time: early}]}, status: {phase: Pending, reason: new}}`),
		New:    parse(t, `{metadata: {uid: a, annotations: {revision: "1", mode: fast}, managedFields: [{manager: controller, time: late}]}, status: {phase: Bound}}`),
		Writer: inside.Writer{Manager: "controller"},
	})
	const now = `{metadata: {uid: a, annotations: {revision: "1", mode: slow}, managedFields: [{manager: tool}, {manager: controller, time: late}]}, status: {phase: Bound}}`
	for count, want := range []string{
		now,
		`{metadata: {uid: a, annotations: {mode: slow}, managedFields: [{manager: tool}, {manager: controller, time: early}]}, status: {phase: Pending, reason: new}}`,
	} {
		got := parse(t, now)
		undone := writes.undo(got, count)
		if diff := cmp.Diff(parse(t, want), got); diff != "" || undone != (count > 0) {
			t.Errorf("after %d writes, undone is %t (-want +got):\n%s", count, undone, diff)
		}
	}
}
