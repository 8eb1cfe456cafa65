package main

import (
	"strings"
	"testing"
)

func TestAPatchToManagedFieldsMakesNoWordSecret(t *testing.T) {
	const secrets = "/api/v1/namespaces/default/secrets"
	_, stdout, stderr := rehearse(t, "-o json", asTool(
		"POST "+secrets+` application/json {"metadata": {"name": "db"}, "stringData": {"password": "`+oldPassword+`"}}`,
		"PATCH "+secrets+`/db application/json-patch+json [{"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "successor"},
			{"op": "add", "path": "/data/other", "value": "`+encoded(newPassword)+`"}]`)...)
	if !strings.Contains(stdout, `"successor"`) || strings.Contains(stdout, encoded(newPassword)) {
		t.Errorf("want the manager, and no value:\n%s%s", stdout, stderr)
	}
}
