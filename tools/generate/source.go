package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// source is the Go source of a release's API types. It is parsed and not built: a field's star and
// its tag are all that OpenAPI leaves out.
type source struct {
	structs map[string]goStruct // by schema.ShortName
	groups  map[string]string   // each package's API group, by import path
}

type goStruct struct {
	*ast.StructType
	file       *ast.File
	importPath string
	comments   string // all between the declaration before and this one
}

// typeFolders are the packages, in each of the type modules, that can hold API types.
var typeFolders = map[string]string{
	"k8s.io/api":                     "*/v*",
	"k8s.io/apimachinery":            "pkg/apis/meta/v1",
	"k8s.io/apiextensions-apiserver": "pkg/apis/apiextensions/v1",
	"k8s.io/kube-aggregator":         "pkg/apis/apiregistration/v1",
}

func loadSource(ctx context.Context, version string) (*source, error) {
	s := &source{structs: map[string]goStruct{}, groups: map[string]string{}}
	return s, withModule(version, func(m module) error {
		args := []string{"mod", "download", "-json"}
		for _, name := range typeModules {
			args = append(args, name+"@"+version)
		}
		out, err := m.run(ctx, args...)
		for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
			var download struct{ Path, Dir string }
			if err = decoder.Decode(&download); err == nil {
				err = s.addModule(download.Path, download.Dir)
			}
		}
		return err
	})
}

func (s *source) addModule(modulePath, dir string) error {
	names, err := filepath.Glob(filepath.Join(dir, typeFolders[modulePath], "*.go"))
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.Contains(filepath.Base(name), "generated") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := s.addFile(modulePath+filepath.ToSlash(strings.TrimPrefix(filepath.Dir(name), dir)), name, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) addFile(importPath, name string, text []byte) error {
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	previous := file.Package
	for _, declaration := range file.Decls {
		if general, ok := declaration.(*ast.GenDecl); ok {
			for _, spec := range general.Specs {
				s.addSpec(spec, goStruct{file: file, importPath: importPath, comments: commentsBetween(file, previous, general.Pos())})
			}
		}
		previous = declaration.End()
	}
	return nil
}

func (s *source) addSpec(spec ast.Spec, place goStruct) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		if place.StructType, _ = spec.Type.(*ast.StructType); place.StructType != nil {
			s.structs[typeName(place.importPath, spec.Name.Name)] = place
		}
	case *ast.ValueSpec:
		if spec.Names[0].Name == "GroupName" && len(spec.Values) == 1 {
			s.groups[place.importPath] = strings.Trim(types.ExprString(spec.Values[0]), `"`)
		}
	}
}

func commentsBetween(file *ast.File, from, to token.Pos) string {
	var text strings.Builder
	for _, group := range file.Comments {
		if from < group.Pos() && group.Pos() < to {
			text.WriteString(group.Text())
		}
	}
	return text.String()
}

// typeName gives the schema's name of a Go type.
func typeName(importPath, name string) string {
	return schema.ShortName("io.k8s." + strings.ReplaceAll(strings.TrimPrefix(importPath, "k8s.io/"), "/", ".") + "." + name)
}

// declare fills in how a field is declared. It refuses what package typed does not model.
func (s *source) declare(owner string, field *schema.Field) error {
	declared, options := s.find(owner, field.Name)
	if declared == nil {
		return errors.New("the Go source has no such field")
	}
	_, field.Pointer = declared.Type.(*ast.StarExpr)
	field.OmitEmpty, field.OmitZero = slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	if slices.Contains(options, "string") {
		return errors.New("a value encoded as a string is not modelled")
	}
	for node := range ast.Preorder(declared.Type) {
		if _, isPointer := node.(*ast.StarExpr); isPointer && node != declared.Type {
			return errors.New("a list or a map of pointers is not modelled")
		}
	}
	return nil
}

// find returns a struct's field by its JSON name, looking into embedded structs too.
func (s *source) find(owner, name string) (field *ast.Field, options []string) {
	st, found := s.structs[owner]
	if !found {
		return nil, nil
	}
	for _, candidate := range st.Fields.List {
		tag := []string{""}
		if candidate.Tag != nil {
			tag = strings.Split(reflect.StructTag(strings.Trim(candidate.Tag.Value, "`")).Get("json"), ",")
		}
		switch {
		case tag[0] == name, tag[0] == "" && len(candidate.Names) == 1 && candidate.Names[0].Name == name:
			return candidate, tag[1:]
		case tag[0] == "" && len(candidate.Names) == 0 && field == nil:
			field, options = s.find(st.resolve(candidate.Type), name)
		}
	}
	return field, options
}

// resolve returns the name of the type that a struct embeds by value.
func (st goStruct) resolve(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return typeName(st.importPath, expr.Name)
	case *ast.SelectorExpr:
		for _, spec := range st.file.Imports {
			importPath := strings.Trim(spec.Path.Value, `"`)
			local := path.Base(importPath)
			if spec.Name != nil {
				local = spec.Name.Name
			}
			if qualifier, ok := expr.X.(*ast.Ident); ok && qualifier.Name == local {
				return typeName(importPath, expr.Sel.Name)
			}
		}
	}
	return ""
}
