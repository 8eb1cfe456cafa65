package applyset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/applyset"
)

// The results are those of kubectl 1.34.
func TestSelector(t *testing.T) {
	labelled := func(kind, name, app string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, labels: {app: %s}}}", kind, name, app)
	}
	kept, other := labelled("ConfigMap", "kept", "web"), labelled("ConfigMap", "other", "db")
	elsewhere := "{apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: kube-system, labels: {app: web}}}"
	selecting, pruning := applyset.Options{Selector: "app=web"}, applyset.Options{Selector: "app in (web)", Prune: true}
	for _, tt := range []struct {
		reason    string
		options   applyset.Options
		documents []string
		want      []string
		fails     string
	}{
		{"the others are passed over", selecting, []string{kept, other}, []string{"kept unchanged"}, ""},
		{"even in another namespace", applyset.Options{Selector: "app=db", Namespace: "default"}, []string{other, elsewhere}, []string{"other unchanged"}, ""},
		{"only what was applied, of a listed kind, in a namespace that is visited or in none", pruning, []string{kept}, []string{"kept unchanged", "old pruned", "space pruned"}, ""},
		{"a manifest that lost the label", pruning, []string{kept, labelled("ConfigMap", "old", "db")}, []string{"kept unchanged", "old pruned", "space pruned"}, ""},
		{"an unknown kind fails unselected, and nothing is pruned", pruning, []string{kept, widget}, []string{"kept unchanged", "w failed"}, "Widget"},
		{"nothing is selected", pruning, []string{other}, nil, "no objects passed to apply"},
		{"no selector", applyset.Options{Prune: true}, []string{kept}, nil, "--prune needs --selector"},
		{"a broken one", applyset.Options{Selector: "a b"}, []string{kept}, nil, "cannot be read"},
		{"with an ApplySet", applyset.Options{Selector: "a", ApplySet: "p"}, []string{kept}, nil, "cannot go with --applyset"},
		{"on the server", applyset.Options{Selector: "a", Prune: true, ServerSide: true}, []string{kept}, nil, "is for client-side apply"},
		{"by force", applyset.Options{Selector: "a", Prune: true, Force: true}, []string{kept}, nil, "cannot go with --prune"},
	} {
		t.Run(tt.reason, func(t *testing.T) {
			c := clusterWith(t, applyset.Options{}, kept, other, elsewhere,
				labelled("ConfigMap", "old", "web"), labelled("ServiceAccount", "unlisted", "web"), labelled("Namespace", "space", "web"))
			if _, err := applyset.Create(t.Context(), c, read(t, labelled("ConfigMap", "created", "web")), applyset.Options{}); err != nil {
				t.Fatal(err)
			}
			report, err := applyset.Apply(t.Context(), c, read(t, tt.documents...), tt.options)
			if (err != nil) != (tt.fails != "") || !strings.Contains(fmt.Sprint(err), tt.fails) {
				t.Errorf("got the error %v, want %q", err, tt.fails)
			}
			wantResults(t, report, tt.want...)
		})
	}
}
