package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/apiserver"
)

const twoOwnedObjects = `
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  managedFields:
  - manager: ci
    operation: Apply
    apiVersion: v1
    time: "2026-03-01T10:00:00Z"
    fieldsType: FieldsV1
    fieldsV1: {"f:spec": {"f:ports": {'k:{"port":80,"protocol":"TCP"}': {"f:name": {}}, 'k:{"port":443,"protocol":"TCP"}': {"f:name": {}}}}}
  - manager: kubectl-edit
    operation: Update
    apiVersion: v1
    time: "2025-01-01T00:00:00Z"
    fieldsType: FieldsV1
    fieldsV1: {"f:spec": {"f:ports": {'k:{"port":443,"protocol":"TCP"}': {"f:name": {}}}}}
spec:
  ports: [{name: http, port: 80, protocol: TCP}, {name: https, port: 443, protocol: TCP}]
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: shop
  managedFields:
  - {manager: ci, operation: Apply, apiVersion: v1, time: "2026-04-01T10:00:00Z", fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:password": {}}}}
data: {password: aHVudGVyMg==}
`

// rows has each line of a table with single spaces.
func rows(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestOwners(t *testing.T) {
	const (
		http  = `ci (apply) .spec.ports[port=80,protocol="TCP"].name "http" 2026-03-01T10:00:00Z`
		https = `ci (apply), kubectl-edit (update) .spec.ports[port=443,protocol="TCP"].name "https" 2026-03-01T10:00:00Z, 2025-01-01T00:00:00Z`
	)
	for arguments, want := range map[string][]string{
		".spec.ports[*].name":        {"Service shop/web", http, https},
		"spec.ports.name":            {"Service shop/web", http, https},
		"svc.spec.ports[*].name":     {"Service shop/web", http, https},
		"--manager kubectl-edit":     {"Service shop/web", https},
		".data":                      {"Secret shop/login", `ci (apply) .data.password "***" 2026-04-01T10:00:00Z`},
		"secret.data --show-secrets": {"Secret shop/login", `ci (apply) .data.password "aHVudGVyMg==" 2026-04-01T10:00:00Z`},
		"--summary": {
			"MANAGER OBJECTS FIELDS SHARED LAST CHANGE", "ci (apply) 2 3 1 2026-04-01T10:00:00Z", "kubectl-edit (update) 1 1 1 2025-01-01T00:00:00Z",
		},
	} {
		code, stdout, stderr := invoke(t, "owners -f - "+arguments, twoOwnedObjects)
		if diff := cmp.Diff(want, rows(stdout)); diff != "" || code != 0 || stderr != "" {
			t.Errorf("%s: exit %d, %s\n%s", arguments, code, stderr, diff)
		}
	}
}

func TestOwnersNamesTheManagersWhenOneIsMistyped(t *testing.T) {
	if _, stdout, stderr := invoke(t, "owners -f - --manager kubectl", twoOwnedObjects); stdout != "" || !strings.Contains(stderr, "ci, kubectl-edit") {
		t.Errorf("got %q and %q", stdout, stderr)
	}
}

func TestOwnersIgnoresNoFlag(t *testing.T) {
	useKubeconfig(t, apiserver.Start(t, apiserver.Options{}).Config(), "default")
	const saved = "-f ../../internal/snapshot/testdata/v1.json "
	for flags, says := range map[string]string{
		"--from-cluster --context= service":    "--context is empty",
		"--from-cluster --kubeconfig= service": "--kubeconfig is empty",
		"--from-cluster -A -n shop":            "-A cannot go with -n",
		"--from-cluster deploy,svc":            `takes one type, not "deploy,svc"`,
		"--from-cluster all":                   `takes one type, not "all"`,
		saved + "--kube-version 1.33":          "--kube-version cannot go with a file from --save-live",
		saved + "--crd testdata":               "--crd cannot go with a file from --save-live",
	} {
		if code, stdout, stderr := invoke(t, "owners "+flags, ""); code != exitError || stdout != "" || !strings.Contains(stderr, says) {
			t.Errorf("%s: exit %d, want %q: %s%s", flags, code, says, stdout, stderr)
		}
	}
}
