package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/fixtures"
)

// The password changes from the one to the other.
const oldPassword, newPassword = "marmot7QZ", "wombat4XK"

// quotingPolicy warns with the values of every Secret that is written.
const quotingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: quote}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [secrets]}]
  validations:
  - expression: "!has(object.data) || !has(object.data.password)"
    messageExpression: "'weak: ' + object.data.password + (oldObject == null ? '' : ' after ' + oldObject.data.password)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: quote}
spec: {policyName: quote, validationActions: [%s]}
`

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// mangledSecret writes a Secret with the slips that people make. metadata is more lines for that field.
func mangledSecret(r *rand.Rand, password, metadata string) string {
	field, value := "stringData", password
	if r.IntN(2) == 0 {
		field, value = "data", encoded(password)
	}
	entry := pick(r, "password: %s", "password: %s", "password: %s", "password: %s", "password:%s", "password=%s", "password: abc,%s", "password: !%s",
		"password: &%s", "password: *%s", "password: #%s", `password: "%s`, "password: {%s}", "password: [%s]", "password: {{ %s }}",
		"password: %s: x", "password: {%s: x}", "%s", "%s:", "- %s", "password=%s: x", "password: !!int %s", "password: %s\t@")
	entry = fmt.Sprintf(entry, value)
	field = pick(r, field, field, field, field, strings.ToLower(field)+"s", strings.ToUpper(field))
	data := pick(r, "%s:\n  %s\n", "%s:\n  %s\n", "%s: {%s}\n", "%s:\n%s\n", "  %s:\n    %s\n", "%s:\n  %[2]s\n  %[2]s\n")
	data = fmt.Sprintf(data, field, entry)
	metadata = "metadata:\n  name: login\n" + metadata + pick(r, "", "",
		"  annotations:\n    example.com/copy: 'stringData: {password: "+password+"}'\n",
		"  annotations:\n    example.com/packed: "+encoded(password)+"\n",
		"  annotations: {copy: abc,"+password+"}\n",
		`  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"password":"`+password+`","`+password+`":null}}'}`+"\n")
	version, kind := "apiVersion: v1\n", pick(r, "kind: Secret\n", "kind: Secret\n", "kind: Secret\n", "kind: Secret\n", "kind: secret\n", "kind: Secrets\n")
	text := pick(r, version+kind+metadata+data, version+data+kind+metadata)
	if r.IntN(3) > 0 {
		return pick(r, text, text, text, version+kind+metadata+"---\n"+data)
	}
	neighbour := pick(r, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n", "kind: ServiceAccount\napiVersion: v1\nmetadata:\n  name: robot\n")
	return pick(r, text+neighbour, text+neighbour, neighbour+text)
}

func checkForPasswords(t *testing.T, what, output string) {
	t.Helper()
	for _, password := range []string{oldPassword, newPassword} {
		for _, spelling := range []string{password, encoded(password), encoded(encoded(password))} {
			if strings.Contains(output, spelling) {
				t.Fatalf("%s\nshows %s:\n%s", what, spelling, output)
			}
		}
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestNoSlipShowsASecret(t *testing.T) {
	const stored = "  namespace: default\n  uid: u1\n  managedFields:\n  - {manager: vault, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:data': {'f:password': {}}}}\n"
	clean := "apiVersion: v1\nkind: Secret\ndata: {password: " + encoded(oldPassword) + "}\nmetadata:\n  name: login\n" + stored
	dir, reports, masked := t.TempDir(), 0, 0
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		manifest, last := mangledSecret(r, newPassword, ""), mangledSecret(r, oldPassword, "")
		dump := pick(r, "", clean, clean, mangledSecret(r, oldPassword, stored))
		if r.IntN(4) == 0 {
			dump += "---" + fmt.Sprintf(quotingPolicy, pick(r, "Warn", "Deny"))
		}
		live := writeFile(t, filepath.Join(dir, "live.yaml"), dump)
		plan := "plan -f - --show-defaults --live " + live + pick(r, "", " --validate=warn", " --validate=false", " --server-side",
			" --server-side --force-conflicts", " --helm shop --take-ownership", " --helm shop --helm-version 3 --take-ownership")
		plan += pick(r, "", "", " --previous "+writeFile(t, filepath.Join(dir, "last.yaml"), last))
		lines := []string{"owners -f " + live, "owners -o json -f " + live}
		for _, format := range planFormats() {
			lines = append(lines, plan+" -o "+format)
		}
		for _, line := range lines {
			_, stdout, stderr := invoke(t, line, manifest)
			checkForPasswords(t, fmt.Sprintf("seed %d: %s\nof\n%s\nafter\n%s\non\n%s", seed, line, manifest, last, dump), stdout+stderr)
			reports++
			if strings.Contains(stdout, "***") {
				masked++
			}
		}
	}
	if masked < reports/10 {
		t.Errorf("only %d of %d outputs had anything to mask", masked, reports)
	}
}

// planFormats takes the formats from the flag, so that a new one is tested too.
func planFormats() []string {
	return strings.Split(planCommand().Flags().Lookup("output").Value.Type(), "|")
}

// failures is a test that only notes what it is told.
type failures struct {
	*testing.T
	said strings.Builder
}

func (f *failures) Errorf(format string, args ...any) { fmt.Fprintf(&f.said, format, args...) }
func (f *failures) Fatalf(format string, args ...any) { f.Errorf(format, args...) }
func (f *failures) Logf(format string, args ...any)   { f.Errorf(format, args...) }

func TestNoSlipShowsASecretInAScenario(t *testing.T) {
	dir, failed := t.TempDir(), 0
	for seed := range uint64(150) {
		name, validate := filepath.Join(dir, fmt.Sprint(seed, ".yaml")), []string{"strict", "warn"}[seed%2]
		for i, password := range []string{oldPassword, newPassword} {
			manifest, _ := json.Marshal(mangledSecret(rand.New(rand.NewPCG(seed, 2)), password, ""))
			writeFile(t, name, fmt.Sprintf("steps:\n- {op: apply, validate: %s, manifest: %s}\n", validate, manifest))
			test := &failures{T: t}
			fixtures.Golden(test, name, fixtures.GoldenOptions{Update: i == 0})
			code, stdout, stderr := invoke(t, "replay --show-defaults "+name, "")
			if code != 0 {
				t.Fatal(stderr)
			}
			checkForPasswords(t, fmt.Sprintf("seed %d: %s", seed, manifest), test.said.String()+stdout+stderr)
			failed += strings.Count(test.said.String(), "the replay differs")
		}
	}
	if failed < 20 {
		t.Errorf("only %d golden tests failed", failed)
	}
}

func TestMaskingLeavesTheRestReadable(t *testing.T) {
	live := writeFile(t, filepath.Join(t.TempDir(), "live.yaml"), fmt.Sprintf(quotingPolicy, "Deny"))
	manifest := `{apiVersion: v1, kind: Secret, metadata: {name: postgres}, stringData: {user: postgres, password: hunter2}}`
	_, stdout, _ := invoke(t, "plan -f - --live "+live, manifest)
	for _, want := range []string{"Secret default/postgres", "quote", "weak: ***"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("%q is not in:\n%s", want, stdout)
		}
	}
	if _, stdout, _ = invoke(t, "plan -f - --show-secrets --live "+live, manifest); !strings.Contains(stdout, "weak: "+encoded("hunter2")) {
		t.Errorf("--show-secrets gave:\n%s", stdout)
	}
}

func TestALineBreakInANameStartsNoLine(t *testing.T) {
	const forged = `x\n::error::forged\n`
	dir := t.TempDir()
	for _, manifest := range []string{
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "%s": 1, "other": 2}`,
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%s"}, "data": 1}`,
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "%s"}}`,
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"%s": 1}}}`,
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"%s": "new", "b": "new"}}`,
		`{"apiVersion": "v1", "kind": "%s", "metadata": {"name": "a"}}`,
		`{"apiVersion": "%s", "kind": "ConfigMap", "metadata": {"name": "a"}}`,
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "%s": 1}]}`,
	} {
		manifest = fmt.Sprintf(manifest, forged)
		file := writeFile(t, filepath.Join(dir, "app.json"), manifest)
		live := writeFile(t, filepath.Join(dir, "live.json"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"%[1]s": "old", "b": "old"},
			"metadata": {"name": "a", "namespace": "default", "managedFields": [{"manager": "%[1]s", "operation": "Update", "apiVersion": "v1",
			"fieldsType": "FieldsV1", "fieldsV1": {"f:data": {"f:%[1]s": {}, "f:b": {}}}}]}}`, forged))
		scenario := fmt.Sprintf("steps:\n- {op: apply, manifest: %q}\n- {op: apply, serverSide: true, manifest: %[1]q}\n", manifest)
		lines := []string{"owners -f " + file, "owners -f " + live, "owners -f " + live + " .spec", "replay -", "schema cm --crd " + file, "plan -f " + live + " --live " + file}
		for _, format := range planFormats() {
			for _, flags := range []string{"", " --server-side", " --helm shop --take-ownership", " --fail-on declared"} {
				lines = append(lines, "plan -f "+file+" --live "+live+" -o "+format+flags)
			}
		}
		for _, line := range lines {
			_, stdout, stderr := invoke(t, line, scenario)
			if slices.ContainsFunc(strings.Split(stdout+stderr, "\n"), func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " +->"), "::error") }) {
				t.Errorf("%s\nof %s:\n%s", line, manifest, stdout+stderr)
			}
		}
	}
}

func TestAMaskedValueThatChangesIsNeverSaidToStay(t *testing.T) {
	secret := func(name, metadata, password string) string {
		return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: default%s}\ndata: {password: %s}\n", name, metadata, encoded(password))
	}
	const owned = `, managedFields: [{manager: vault, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:password": {}}}}]`
	live := secret("a", owned, oldPassword) + secret("b", owned, oldPassword)
	next := secret("a", "", newPassword) + secret("b", "", newPassword)
	for _, tt := range []struct{ flags, want, never string }{
		{"--force-conflicts", `forced .data.password: "***" -> "***"`, `password: stays`},
		{"", "--force-conflicts (tried: the manifest gets its way)", "no value is at stake"},
		{"", `(tried: it stays "***")`, "no live value changes"},
	} {
		dump := writeFile(t, filepath.Join(t.TempDir(), "live.yaml"), live)
		_, stdout, stderr := invoke(t, "plan -f - --server-side --live "+dump+" "+tt.flags, next)
		if !strings.Contains(stdout, tt.want) || strings.Contains(stdout, tt.never) {
			t.Errorf("%s: want %q and never %q:\n%s%s", tt.flags, tt.want, tt.never, stdout, stderr)
		}
	}
}

func TestAConflictOverStringDataSaysNothingFalseOfTheValue(t *testing.T) {
	live := writeFile(t, filepath.Join(t.TempDir(), "live.yaml"), `
apiVersion: v1
kind: Secret
metadata:
  name: token
  managedFields: [{manager: vault, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:stringData": {"f:password": {}}}}]
data: {password: `+encoded("hunter2")+"}")
	for flags, want := range map[string]string{"": "even if the values are the same", "--force-conflicts": "forced .stringData.password (STDIN"} {
		_, stdout, stderr := invoke(t, "plan -f - --server-side --live "+live+" "+flags, token)
		if !strings.Contains(stdout, want) || strings.Contains(stdout, "(none)") || strings.Contains(stdout, "gone") {
			t.Errorf("%s: want %q:\n%s%s", flags, want, stdout, stderr)
		}
	}
}
