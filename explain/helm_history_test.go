package explain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

func TestPlanReadsHelmRecords(t *testing.T) {
	next, err := manifest.Read("next.yaml", strings.NewReader("{apiVersion: v1, kind: ConfigMap, metadata: {name: member}}"), manifest.Options{Helm: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		reason   string
		records  int
		redacted bool
		previous *manifest.Set
		want     []string
	}{
		{reason: "the records have the last manifest", records: 2},
		{reason: "they outrank the one that is given", records: 2, previous: next, want: []string{"is not used"}},
		{reason: "the one that is given stands in for a redacted one", records: 2, redacted: true, previous: next, want: []string{"cannot be read"}},
		{reason: "a pending revision blocks the upgrade", records: 3, want: []string{"revision 3 is pending-upgrade"}},
		{reason: "its labels are enough for that", records: 3, redacted: true, previous: next, want: []string{"revision 3 is pending-upgrade", "cannot be read"}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			dump, err := manifest.ReadPath("../applyset/helm/testdata/records.yaml", manifest.Options{})
			if err != nil {
				t.Fatal(err)
			}
			live := dump.Unstructured()[:test.records]
			for _, secret := range live {
				if test.redacted {
					delete(secret.Object, "data")
				}
			}
			report, err := explain.Plan(t.Context(), live, next, explain.Options{Previous: test.previous, Helm: &explain.Helm{Release: &helm.Release{Name: "shop"}}})
			if err != nil {
				t.Fatal(err)
			}
			said := slices.DeleteFunc(slices.Concat(report.Errors, report.Warnings), func(text string) bool { return strings.Contains(text, "managedFields") })
			if !slices.EqualFunc(said, test.want, strings.Contains) {
				t.Errorf("got %q, want %q", said, test.want)
			}
		})
	}
}
