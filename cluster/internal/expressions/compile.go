// Package expressions compiles and runs the CEL of an admission policy or a webhook.
//
// The server's own compiler declares what an expression may read. The values are ours, so that one
// which cannot be known here can be [Unknown].
package expressions

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/kubeapply/kubeapply/cluster/internal/celenv"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Set is the CEL of one policy or webhook. Each list is as long as its list in the object.
// A Set never changes, so requests may share it.
type Set struct {
	spec object.Map

	conditions, variables, validations, messages, annotations []Expression
}

// Expression is one piece of CEL. It is zero where the object has none.
type Expression struct {
	// List, Index and Field say where it is, as in validations[0].expression.
	List  string
	Index int
	Field string
	Text  string
	// Problem says why it does not compile.
	Problem string

	program cel.Program
}

// CompileNew compiles the spec of a policy, or a webhook, that is being written to a minor release.
func CompileNew(spec object.Map, minor int) *Set {
	return compile(spec, minor, environment.NewExpressions)
}

// CompileStored is [CompileNew] for one that is stored, which may use newer functions.
func CompileStored(spec object.Map, minor int) *Set {
	return compile(spec, minor, environment.StoredExpressions)
}

func compile(spec object.Map, minor int, mode environment.Type) *Set {
	var compiler *admissioncel.CompositedCompiler
	var setupErr error
	each := func(list, field string, hasAuthorizer bool, results ...*cel.Type) []Expression {
		declared := admissioncel.OptionalVariableDeclarations{HasParams: spec.Has("paramKind"), HasAuthorizer: hasAuthorizer}
		compiled := make([]Expression, len(spec.List(list)))
		for i, item := range spec.Maps(list) {
			text := source{name: item.String("name"), text: item.String(field), results: results}
			if strings.TrimSpace(text.text) == "" {
				continue
			}
			if compiler == nil { // most webhooks have no expression, and so pay nothing
				compiler, setupErr = admissioncel.NewCompositedCompiler(celenv.Base(minor))
			}
			compiled[i] = Expression{List: list, Index: i, Field: field, Text: text.text}
			switch {
			case setupErr != nil:
				compiled[i].Problem = setupErr.Error()
			case list == "variables":
				compiled[i].take(compiler.CompileAndStoreVariable(text, declared, mode))
			default:
				compiled[i].take(compiler.CompileCELExpression(text, declared, mode))
			}
		}
		return compiled
	}
	set := &Set{spec: spec}
	set.conditions = each("matchConditions", "expression", true, cel.BoolType) // first, since they may not read variables
	set.variables = each("variables", "expression", true, cel.AnyType)
	set.validations = each("validations", "expression", true, cel.BoolType)
	set.messages = each("validations", "messageExpression", false, cel.StringType)
	set.annotations = each("auditAnnotations", "valueExpression", true, cel.StringType, cel.NullType)
	return set
}

func (e *Expression) take(result admissioncel.CompilationResult) {
	if e.program = result.Program; result.Error != nil {
		e.Problem = celenv.Complaint(result.Error.Detail)
	}
}

// Faults returns the expressions that do not compile.
func (s *Set) Faults() []Expression {
	all := slices.Concat(s.conditions, s.variables, s.validations, s.messages, s.annotations)
	return slices.DeleteFunc(all, func(e Expression) bool { return e.Problem == "" })
}

// source is an expression as the server's compiler takes it.
type source struct {
	name, text string
	results    []*cel.Type
}

func (s source) GetName() string          { return s.name }
func (s source) GetExpression() string    { return s.text }
func (s source) ReturnTypes() []*cel.Type { return s.results }
