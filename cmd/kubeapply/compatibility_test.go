package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

// apidiff sees neither flags, nor JSON keys, nor the members of an alias for an internal type.
func TestWhatWasReleasedStays(t *testing.T) {
	var have []string
	for _, command := range rootCommand().Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			have = append(have, fmt.Sprintf("flag %s --%s", command.Name(), flag.Name))
			if flag.Shorthand != "" {
				have = append(have, fmt.Sprintf("flag %s -%s", command.Name(), flag.Shorthand))
			}
		})
	}
	for _, value := range []any{
		explain.Report{}, explain.Change{}, fixtures.Transcript{}, managedfields.Field{}, openapi.Field{}, ownersOutput{},
		apiserver.History{}, flux.IgnoreRule{}, argocd.IgnoreRule{},
	} {
		have = append(have, jsonKeys(reflect.TypeOf(value))...)
	}
	for name, pointer := range map[string]any{
		"openapi.FieldError": &openapi.FieldError{}, "ssa.Conflict": &ssa.Conflict{}, "ssa.ConflictError": &ssa.ConflictError{},
	} {
		have = append(have, members(name, reflect.TypeOf(pointer))...)
	}
	slices.Sort(have)

	const list = "testdata/released.txt"
	released := strings.Split(strings.TrimSpace(fileText(t, list)), "\n")
	for _, line := range released {
		if !slices.Contains(have, line) {
			t.Errorf("this is gone, and programs rely on it: %s", line)
		}
	}
	for _, line := range slices.Compact(have) {
		if !slices.Contains(released, line) {
			t.Errorf("add to %s: %s", list, line)
		}
	}
}

// jsonKeys lists the keys of a type and of the module's own types inside it.
func jsonKeys(t reflect.Type) (keys []string) {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || !strings.Contains(t.PkgPath(), "kubeapply") {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(append(keys, fmt.Sprintf("json %s %s", t, key)), jsonKeys(field.Type)...)
		}
	}
	return keys
}

func members(name string, pointer reflect.Type) (lines []string) {
	for _, field := range reflect.VisibleFields(pointer.Elem()) {
		if field.IsExported() {
			lines = append(lines, fmt.Sprintf("field %s.%s %s", name, field.Name, field.Type))
		}
	}
	for i := range pointer.NumMethod() {
		lines = append(lines, fmt.Sprintf("method %s.%s", name, pointer.Method(i).Name))
	}
	return lines
}
