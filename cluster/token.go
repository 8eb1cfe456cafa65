package cluster

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const (
	defaultTokenSeconds = 3600
	minTokenSeconds     = 600
	maxTokenSeconds     = 1 << 32
	// tokenHasUIDSince is the first minor release that answers with the account's uid.
	tokenHasUIDSince = 34
	// defaultAudience is the usual name of an API server. Each cluster chooses its own.
	defaultAudience = "https://kubernetes.default.svc"
	// tokenPrefix tells whoever meets a token that it is worth nothing.
	tokenPrefix = "kubeapply-opaque-" //nolint:gosec // no credential
)

func defaultTokenRequest(request object.Map) {
	if !request.Has("spec", "expirationSeconds") {
		request.Ensure("spec")["expirationSeconds"] = int64(defaultTokenSeconds)
	}
}

// issueToken answers a TokenRequest for a ServiceAccount.
func (r *request) issueToken(body object.Map) (object.Map, error) {
	request, err := r.receive(body)
	if err != nil {
		return nil, err
	}
	metadata, spec := request.Ensure("metadata"), request.Ensure("spec")
	account, err := r.existing()
	if err != nil {
		return nil, err
	}
	if name := metadata.String("name"); name != "" && name != r.key.Name {
		return nil, invalid(schema.TokenRequestKind.GroupKind(), r.key.Name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "name"), name, "must be the account's name, or be left out"),
		})
	}
	metadata["name"], metadata["creationTimestamp"] = r.key.Name, timestamp(r.now)
	if r.kind.Minor >= tokenHasUIDSince {
		metadata.Take(account.Map("metadata"), "uid")
	}
	if len(spec.List("audiences")) == 0 {
		spec["audiences"] = object.List(defaultAudience)
	}
	seconds := spec.Int("expirationSeconds")
	if seconds < minTokenSeconds || seconds > maxTokenSeconds {
		return nil, invalid(schema.TokenRequestKind.GroupKind(), "", field.ErrorList{
			field.Invalid(field.NewPath("spec", "expirationSeconds"), seconds, "a token lasts from 10 minutes to 2^32 seconds"),
		})
	}
	if err := r.admit(Create, request, nil); err != nil {
		return nil, err
	}
	if spec.Has("boundObjectRef") {
		if err := r.checkBoundObject(spec.Map("boundObjectRef")); err != nil {
			return nil, err
		}
	}
	request["status"] = map[string]any{"token": tokenPrefix + rand.Text(), "expirationTimestamp": timestamp(r.now.Add(time.Duration(seconds) * time.Second))}
	return request, nil
}

func (r *request) checkBoundObject(reference object.Map) error {
	gvk := runtimeschema.FromAPIVersionAndKind(reference.String("apiVersion"), reference.String("kind"))
	if gvk.Group != "" || !slices.Contains([]string{"Pod", "Secret", "Node"}, gvk.Kind) {
		return badRequest("%s: a token can be bound to a Pod, a Secret or a Node, and not to %s", r.key, gvk.GroupKind())
	}
	name := r.key.Key()
	name.Name = reference.String("name")
	bound, err := r.cluster.Get(r.ctx, gvk.GroupKind().WithVersion("v1"), name)
	if err != nil {
		return err
	}
	if account := object.Map(bound.Object).String("spec", "serviceAccountName"); gvk.Kind == podKind.Kind && account != r.key.Name {
		return badRequest("%s: its token cannot be bound to Pod %s, which runs as %q", r.key, name.Name, account)
	}
	if uid := reference.String("uid"); uid != "" && uid != string(bound.GetUID()) {
		return apierrors.NewConflict(runtimeschema.GroupResource{Resource: gvk.Kind}, name.Name,
			fmt.Errorf("the token is to be bound to uid %s, but the object has uid %s", uid, bound.GetUID()))
	}
	return nil
}
