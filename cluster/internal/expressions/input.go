package expressions

import (
	"context"
	"maps"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Input is what expressions read. Each value is unstructured content, nil, [Unknown] or [Partial].
type Input struct {
	Object, Old, Params, Namespace any
	// Request is the variable of that name, but for its userInfo.
	Request object.Map
	// AskerUnknown hides who makes the request. Otherwise that is an administrator, on a server that
	// allows everything.
	AskerUnknown bool
}

// Unknown stands for a value that cannot be known here. Its text says why, in a clause such as
// "it reads X, which the dump lacks". A result that depends on it is unknown too. One that does
// not, such as that of `unknown || true`, holds.
type Unknown string

// Partial is an object of which some fields are [Unknown] or Partial.
type Partial map[string]any

const unknownAsker = Unknown("it depends on who makes the request")

func administrator() *user.DefaultInfo {
	return &user.DefaultInfo{Name: "admin", UID: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
}

// UserInfo is who makes every request, as a review shows it.
func UserInfo() map[string]any {
	asker := administrator()
	return map[string]any{"username": asker.Name, "uid": asker.UID, "groups": object.List(asker.Groups...)}
}

// bindings returns the names that an expression can read, but for `variables`.
func (in Input) bindings(hasAuthorizer bool) map[string]any {
	asker := administrator()
	request := Partial(maps.Clone(in.Request))
	request["userInfo"] = UserInfo()
	var mayDo, mayDoThis any = library.NewAuthorizerVal(asker, allowAll{}), library.NewResourceAuthorizerVal(asker, allowAll{}, anyResource{})
	if in.AskerUnknown {
		request["userInfo"], mayDo, mayDoThis = unknownAsker, unknownAsker, unknownAsker
	}
	bound := map[string]any{
		admissioncel.ObjectVarName: in.Object, admissioncel.OldObjectVarName: in.Old, admissioncel.ParamsVarName: in.Params,
		admissioncel.NamespaceVarName: in.Namespace, admissioncel.RequestVarName: request,
	}
	if hasAuthorizer {
		bound[admissioncel.AuthorizerVarName], bound[admissioncel.RequestResourceAuthorizerVarName] = mayDo, mayDoThis
	}
	return bound
}

type allowAll struct{}

func (allowAll) Authorize(context.Context, authorizer.Attributes) (authorizer.Decision, string, error) {
	return authorizer.DecisionAllow, "", nil
}

// anyResource is what allowAll is asked about. Its answer does not depend on that.
type anyResource struct{}

func (anyResource) GetName() string        { return "" }
func (anyResource) GetNamespace() string   { return "" }
func (anyResource) GetSubresource() string { return "" }
func (anyResource) GetResource() runtimeschema.GroupVersionResource {
	return runtimeschema.GroupVersionResource{}
}
