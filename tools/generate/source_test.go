package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// toySource has apostrophes where Go has backquotes.
const toySource = `package v1

const GroupName = "toys.k8s.io"

// +genclient
// +genclient:nonNamespaced
// +genclient:method=GetScale,verb=get,subresource=scale

// Pony is served.
type Pony struct {
	Common 'json:",inline"'
	Status Common   'json:"status,omitempty,omitzero"'
	Count  *int32   'json:"count"'
	Foals  []*Pony  'json:"foals"'
	Quoted int      'json:"quoted,string"'
}

type Common struct {
	Name string 'json:"name,omitempty"'
}
`

func toys(t *testing.T, importPath string) *source {
	t.Helper()
	s := &source{structs: map[string]goStruct{}, groups: map[string]string{}}
	if err := s.addFile(importPath, "types.go", []byte(strings.ReplaceAll(toySource, "'", "`"))); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDeclare(t *testing.T) {
	s := toys(t, "k8s.io/api/toys/v1")
	for _, test := range []struct {
		reason  string
		want    schema.Field
		refused bool
	}{
		{reason: "a star is a pointer", want: schema.Field{Name: "count", Pointer: true}},
		{reason: "both options are read", want: schema.Field{Name: "status", OmitEmpty: true, OmitZero: true}},
		{reason: "an embedded struct's fields are the owner's", want: schema.Field{Name: "name", OmitEmpty: true}},
		{reason: "a null item would stay null, which is not modelled", want: schema.Field{Name: "foals"}, refused: true},
		{reason: "nor is a number in quotes", want: schema.Field{Name: "quoted"}, refused: true},
		{reason: "a field that Go lacks is never guessed", want: schema.Field{Name: "horn"}, refused: true},
	} {
		got := schema.Field{Name: test.want.Name}
		if err := s.declare("toys.v1.Pony", &got); (err != nil) != test.refused || err == nil && got != test.want {
			t.Errorf("%s: got %+v, %v", test.reason, got, err)
		}
	}
}

func TestResources(t *testing.T) {
	known := []schema.Resource{{TypeName: "toys.v1.Pony", ShortNames: []string{"po"}, Subresources: []string{"log", "status"}}}
	want := []schema.Resource{{
		GVK:    runtimeschema.GroupVersionKind{Group: "toys.k8s.io", Version: "v1", Kind: "Pony"},
		Plural: "ponies", Singular: "pony", ShortNames: []string{"po"}, Subresources: []string{"log", "scale", "status"}, TypeName: "toys.v1.Pony",
	}}
	if diff := cmp.Diff(want, toys(t, "k8s.io/api/toys/v1").resources(known)); diff != "" {
		t.Errorf("tags and discovery should add up:\n%s", diff)
	}
	if got := toys(t, "k8s.io/api/toys/v1beta1").resources(known); len(got) != 0 {
		t.Errorf("a beta version is off by default, and got %v", got)
	}
}
