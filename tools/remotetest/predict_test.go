package remotetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
)

// plan returns the report of plan --from-cluster, and checks that its saved file gives the same.
func (u User) plan(manifests string, flags ...string) *explain.Report {
	u.t.Helper()
	saved := filepath.Join(u.t.TempDir(), "live.json")
	args := append([]string{"plan", "-f", "-", "-o", "json", "--show-secrets"}, flags...)
	got := u.Run(manifests, "kubeapply", append(args, "--from-cluster", "--save-live", saved)...)
	var report explain.Report
	if err := json.Unmarshal([]byte(got.Stdout), &report); err != nil {
		u.t.Fatalf("%v: %s", err, got)
	}
	offline := u
	offline.Kubeconfig = filepath.Join(filepath.Dir(saved), "none")
	if diff := cmp.Diff(got, offline.Run(manifests, "kubeapply", append(args, "--live", saved)...)); diff != "" {
		u.t.Errorf("the saved file gives another plan:\n%s", diff)
	}
	if info, err := os.Stat(saved); err != nil || info.Mode().Perm() != 0o600 {
		u.t.Errorf("the saved file is not for its owner alone: %v, %v", info, err)
	}
	return &report
}

// predicts plans as reader and then applies as u. The report must be as wanted, and the server must agree with it.
func (u User) predicts(reader User, want, manifests string, flags ...string) *explain.Report {
	u.t.Helper()
	report := reader.plan(manifests, flags...)
	if got := summary(report); got != want {
		u.t.Errorf("the plan is %q, want %q", got, want)
	}
	before := map[explain.Ref]map[string]any{}
	for _, o := range report.Objects {
		if !o.Written {
			before[o.Ref] = u.stored(o.Ref)
		}
	}
	applied := u.Run(manifests, "kubectl", append([]string{"apply", "-f", "-"}, flags...)...)
	if (applied.Code != 0) != report.Refused() {
		u.t.Errorf("the plan is %q, and kubectl ends with %s", summary(report), applied)
	}
	given := transcript.Given(manifests)
	for _, o := range report.Objects {
		switch {
		case o.Outcome == explain.Deleted:
			Eventually(u.t, o.Ref.String()+" is gone", func() bool { return u.stored(o.Ref) == nil })
		case !o.Written:
			if diff := cmp.Diff(before[o.Ref], u.stored(o.Ref)); diff != "" {
				u.t.Errorf("%s is written after all:\n%s", o.Ref, diff)
			}
		default:
			after, _ := object.ParseJSON(o.After)
			if diff := cmp.Diff(given.Normal(u.stored(o.Ref)), given.Normal(object.AsMap(after))); diff != "" {
				u.t.Errorf("%s (-stored +planned):\n%s", o.Ref, diff)
			}
		}
	}
	return report
}

func (u User) stored(ref explain.Ref) map[string]any {
	kind := ref.Kind
	if group, version, found := strings.Cut(ref.APIVersion, "/"); found {
		kind += "." + version + "." + group
	}
	content, _ := object.ParseJSON([]byte(u.Kubectl("", "get", kind, ref.Name, "--namespace="+ref.Namespace, "-o=json", "--show-managed-fields", "--ignore-not-found")))
	return object.AsMap(content)
}

// awaitRefusal waits until admission has heard of a new rule.
func (u User) awaitRefusal(document, words string) {
	Eventually(u.t, "the server says "+words, func() bool {
		return strings.Contains(u.Run(Join(document), "kubectl", "create", "--dry-run=server", "-f", "-").Stderr, words)
	})
}

// summary has each object's outcome, and the names of what is unchecked.
func summary(report *explain.Report) string {
	var words []string
	for _, o := range report.Objects {
		words = append(words, o.Ref.Name+" "+string(o.Outcome))
	}
	for _, item := range report.Unchecked {
		words = append(words, "unchecked "+item.Name)
	}
	return strings.Join(words, ", ")
}
