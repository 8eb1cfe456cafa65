// Package celenv gives the CEL environment of a Kubernetes release. Nothing is built until it is asked for.
//
// The functions that CEL has come from k8s.io/apiserver, whose version the importer's go.mod chooses.
// That may be older than the release that is modelled, which [Lacks] tells.
package celenv

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Base returns the environments of a minor release, such as 34. k8s.io/apiserver builds each once.
func Base(minor int) *environment.EnvSet {
	usable := version.MajorMinor(1, uint(usableSince(minor)))
	switch base := any(environment.MustBaseEnvSet).(type) {
	case func(*version.Version, bool) *environment.EnvSet: // before v0.35, strict costs had to be asked for
		return base(usable, true)
	case func(*version.Version) *environment.EnvSet:
		return base(usable)
	default:
		return nil // no k8s.io that this module supports
	}
}

// usableSince is the newest release whose functions a server lets a new expression call. It is the
// one before its own, so that the server can be rolled back.
func usableSince(minor int) int { return minor - 1 }

// laterFunctions lists, by the release that added them, the functions that k8s.io v0.33 does not have.
func laterFunctions() map[int][]string {
	return map[int][]string{
		34: {"distinct", "flatten", "range", "reverse", "slice", "sort", "sortBy"},
		37: {"includes"},
	}
}

// Lacks reports whether a new expression calls a function that the release allows and this build
// does not have. That it does not compile here then says nothing of the server.
func Lacks(minor int, expression string) bool {
	env := Base(minor).NewExpressionsEnv()
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return false
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.CallKind)) {
		name := call.AsCall().FunctionName()
		for release, names := range laterFunctions() {
			if release <= usableSince(minor) && slices.Contains(names, name) && !env.HasFunction(name) && !env.HasFunction("lists."+name) {
				return true
			}
		}
	}
	return false
}

// Complaint leaves out the drawing that follows a compiler's complaint, and its further complaints.
func Complaint(problem string) string {
	line, _, _ := strings.Cut(problem, "\n")
	return line
}
