package transcript

import (
	"strings"
	"testing"
)

const (
	uid1, uid2   = "0b9c1a52-7a1e-4c57-9d0e-5f3a6c2b8e41", "ffffffff-7a1e-4c57-9d0e-5f3a6c2b8e41"
	time1, time2 = "2020-01-02T03:04:05Z", "2021-01-02T03:04:05.123456Z"
)

// steps takes the JSON of the steps with ' for ".
func steps(t *testing.T, text string) []map[string]any {
	t.Helper()
	file, err := Parse([]byte(`{"steps": [` + strings.ReplaceAll(text, "'", `"`) + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return file.Steps
}

func wrote(kind, metadata, rest string) string {
	return "{'ok': true, 'written': [{'apiVersion': 'v1', 'kind': '" + kind + "', 'metadata': {" + metadata + " 'name': 'a'} " + rest + "}]}"
}

func meta(fields string) string    { return wrote("Pod", fields+",", "") }
func spec(fields string) string    { return wrote("Pod", "", ", 'spec': {"+fields+"}") }
func service(fields string) string { return wrote("Service", "", ", 'spec': {"+fields+"}") }
func step(fields string) string    { return "{'ok': true, " + fields + "}" }
func refused(status string) string { return "{'ok': false, 'errors': [" + status + "]}" }
func causes(list string) string {
	return refused("{'code': 422, 'details': {'causes': [" + list + "]}}")
}

func TestCompare(t *testing.T) {
	const (
		same    = ""
		nothing = "{'ok': true}"
		one     = "{'manager': 'one', 'fieldsV1': {'f:a': {}}}"
		two     = "{'manager': 'two', 'fieldsV1': {'f:b': {}}}"
	)
	tooling := func(tool string) string { return meta("'annotations': {'" + toolingAnnotation + "': '" + tool + "'}") }
	for _, c := range []struct {
		reason, want, got string
		given             Given
		where             string
	}{
		{"the number of steps", nothing, nothing + "," + nothing, "", "the number of steps"},
		{"the outcome", nothing, "{'ok': false}", "", "step 1: ok"},
		{"kubeapply's own keys", nothing, step("'message': 'x', 'warnings': ['x'], 'findings': [{}], 'stderr': ['x'], 'output': []"), "", same},

		{"a value", spec("'a': 1"), spec("'a': 2"), "", "written Pod a .spec.a"},
		{"a number's spelling", spec("'a': 1"), spec("'a': 1.0"), "", same},
		{"a number and a boolean", spec("'a': 1"), spec("'a': true"), "", ".spec.a"},
		{"a number and its text", spec("'a': 1"), spec("'a': '1'"), "", ".spec.a"},
		{"null and nothing", spec("'a': null"), spec(""), "", ".spec.a"},
		{"nothing and an empty map", spec(""), spec("'a': {}"), "", ".spec.a"},
		{"null and an empty list", spec("'a': null"), spec("'a': []"), "", ".spec.a"},
		{"a list's order", spec("'a': [1, 2]"), spec("'a': [2, 1]"), "", ".spec.a[0]"},
		{"a list's length", spec("'a': [1]"), spec("'a': [1, 1]"), "", ".spec.a"},
		{"the version", spec(""), strings.Replace(spec(""), "v1", "v2", 1), "", ".apiVersion"},
		{"a missing write", spec(""), nothing, "", "written Pod a"},
		{"a write that changed nothing may be left out", spec("") + "," + spec(""), spec("") + "," + nothing, "", same},
		{"but not added", spec("") + "," + nothing, spec("") + "," + spec(""), "", "step 2: written"},
		{"a dry run's answer", strings.Replace(spec("'a': 1"), "written", "returned", 1), strings.Replace(spec(""), "written", "returned", 1), "", "returned Pod a"},

		{"resourceVersion", meta("'resourceVersion': '1'"), meta("'resourceVersion': '2'"), "", same},
		{"generation", meta("'generation': 1"), meta("'generation': 2"), "", ".metadata.generation"},
		{"a made-up UID", meta("'uid': '<uid>'"), meta("'uid': '" + uid2 + "'"), "", same},
		{"a missing UID", meta("'uid': '<uid>'"), spec(""), "", ".metadata.uid"},
		{"a UID of the wrong form", meta("'uid': '<uid>'"), meta("'uid': '1'"), "", ".metadata.uid"},
		{"the author's UID", spec("'a': '" + uid1 + "'"), spec("'a': '" + uid2 + "'"), uid1, ".spec.a"},
		{"a made-up time", spec("'a': '" + time1 + "'"), spec("'a': '" + time2 + "'"), "", same},
		{"the author's time", spec("'a': '" + time1 + "'"), spec("'a': '" + time2 + "'"), time1, ".spec.a"},
		{"creationTimestamp is never the author's", meta("'creationTimestamp': '" + time1 + "'"), meta("'creationTimestamp': '" + time2 + "'"), time1, same},
		{"allocations", service("'clusterIPs': ['10.0.0.1'], 'ports': [{'nodePort': 30001}]"), service("'clusterIPs': ['10.0.0.2'], 'ports': [{'nodePort': 30002}]"), "", same},
		{"a missing allocation", service("'clusterIP': '<allocated>'"), service("'clusterIP': ''"), "", ".spec.clusterIP"},
		{"a headless Service", service("'clusterIP': 'None'"), service("'clusterIP': '10.0.0.2'"), "", ".spec.clusterIP"},
		{"the author's port", service("'healthCheckNodePort': 30001"), service("'healthCheckNodePort': 30002"), "130001, 30001", ".spec.healthCheckNodePort"},
		{"the start of the author's address", service("'clusterIP': '10.0.0.1'"), service("'clusterIP': '10.0.0.2'"), "10.0.0.10", same},
		{"only a Service has allocations", spec("'clusterIP': '10.0.0.1'"), spec("'clusterIP': '10.0.0.2'"), "", ".spec.clusterIP"},
		{"the tooling's version", tooling("kubectl/v1"), tooling("kubectl/v2"), "", same},
		{"the tooling's name", tooling("kubectl/v1"), tooling("other/v1"), "", toolingAnnotation},
		{"the order and times of managedFields", meta("'managedFields': [" + one + "," + two + "]"), meta("'managedFields': [{'time': 'x'," + two[1:] + "," + one + "]"), "", same},
		{"what a manager owns", meta("'managedFields': [" + one + "]"), meta("'managedFields': [" + strings.Replace(two, "two", "one", 1) + "]"), "", `[manager="one"].fieldsV1.f:a`},
		{"a CRD's status", wrote("CustomResourceDefinition", "'managedFields': [{'manager': 'kube-apiserver'}],", ", 'status': {}"), wrote("CustomResourceDefinition", "'managedFields': [],", ""), "", same},
		{"another kind's status", wrote("Pod", "", ", 'status': {}"), wrote("Pod", "", ""), "", ".status"},

		{"a deleted object", step("'deleted': [{'kind': 'Pod', 'name': 'a'}]"), step("'deleted': [{'kind': 'Pod', 'name': 'a', 'namespace': 'n'}]"), "", "deleted"},
		{"the order of output", step("'output': ['a', 'b']"), step("'output': ['b', 'a']"), "", same},
		{"a line of output twice", step("'output': ['a']"), step("'output': ['a', 'a']"), "", "output"},
		{"the order of patches", step("'patches': [{'a': 1}, {}]"), step("'patches': [{}, {'a': 1}]"), "", "patches"},
		{"a patch's times are not masked", step("'patches': [{'a': '" + time1 + "'}]"), step("'patches': [{'a': '" + time2 + "'}]"), "", "patches"},

		{"a refusal by the client and one by the server", refused(""), refused("{'code': 400}"), "", "errors"},
		{"a code", refused("{'code': 400}"), refused("{'code': 422}"), "", "errors"},
		{"a reason", refused("{'reason': 'Conflict'}"), refused("{'reason': 'AlreadyExists'}"), "", "errors"},
		{"an error's wording and repeats", refused("{'message': 'a'}, {'message': 'b'}"), refused("{'message': 'c'}"), "", same},
		{"the order and wording of causes", causes("{'field': 'a', 'message': 'x'}, {'field': 'b'}"), causes("{'field': 'b'}, {'field': 'a'}"), "", same},
		{"a cause's field", causes("{'field': 'a'}"), causes("{'field': 'b'}"), "", "errors"},
		{"a cause's reason", causes("{'reason': 'FieldValueInvalid'}"), causes("{'reason': 'FieldValueRequired'}"), "", "errors"},
		{"a conflict's wording", causes("{'reason': 'FieldManagerConflict', 'message': 'a'}"), causes("{'reason': 'FieldManagerConflict', 'message': 'b'}"), "", "errors"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			var text string
			for _, difference := range Compare(steps(t, c.want), steps(t, c.got), c.given) {
				text += difference.String() + "\n"
			}
			if (text == "") != (c.where == same) || !strings.Contains(text, c.where) {
				t.Errorf("want a difference at %q, got:\n%s", c.where, text)
			}
		})
	}
}

func TestLongValuesAreCutWhereTheyDiffer(t *testing.T) {
	long := strings.Repeat("x", 2000)
	found := Compare(steps(t, spec("'a': '"+long+"one"+long+"'")), steps(t, spec("'a': '"+long+"two"+long+"'")), "")
	if len(found) != 1 || !strings.Contains(found[0].Want, "one") || !strings.Contains(found[0].Got, "two") || len(found[0].Got) > 2*maxShownBytes {
		t.Errorf("got %v", found)
	}
}

// FuzzCompare holds that whatever parses agrees with itself, and can be compared with anything.
func FuzzCompare(f *testing.F) {
	for _, seed := range []string{service("'ports': [null, {'nodePort': []}]"), wrote("Secret", "'managedFields': [1],", ", 'data': 1"), step("'patches': [1], 'written': [null]"), causes("null")} {
		f.Add(`{"steps": [`+strings.ReplaceAll(seed, "'", `"`)+`]}`, `{"steps": [{"ok": true}]}`)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		want, err := Parse([]byte(a))
		if err != nil {
			return
		}
		if found := Compare(want.Steps, want.Steps, Given(b)); len(found) > 0 {
			t.Errorf("a transcript differs from itself: %v", found)
		}
		if got, err := Parse([]byte(b)); err == nil {
			Compare(want.Steps, got.Steps, "")
		}
	})
}

func TestAGitOpsStepIsComparedByWhatCanBeRecorded(t *testing.T) {
	got := map[string]any{"ok": false, "status": "Synced", "output": []any{"a line"}, "errors": []any{map[string]any{"reason": "Invalid"}}}
	for _, c := range []struct{ tool, status, differing string }{
		{"argocd", "Synced", ""},
		{"argocd", "", ""},
		{"argocd", "OutOfSync", "status"},
		{"flux", "", "errors"},
		{"", "", "errors output"},
	} {
		var parts []string
		for _, d := range Compare([]map[string]any{{"ok": false, "tool": c.tool, "status": c.status}}, []map[string]any{got}, "") {
			parts = append(parts, d.Part)
		}
		if strings.Join(parts, " ") != c.differing {
			t.Errorf("%+v: got %v", c, parts)
		}
	}
}
