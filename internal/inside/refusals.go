package inside

import (
	"context"

	"github.com/kubeapply/kubeapply/internal/object"
)

type refusedKey struct{}

// WithRefused returns a context whose calls hand listen each object that validation or admission
// refuses, merged and defaulted as it was judged. A refusal's paths and indices are about that object.
func WithRefused(ctx context.Context, listen func(object.Map)) context.Context {
	return context.WithValue(ctx, refusedKey{}, listen)
}

// TellRefused hands an object to the context's listener, if any.
func TellRefused(ctx context.Context, content object.Map) {
	if listen, _ := ctx.Value(refusedKey{}).(func(object.Map)); listen != nil {
		listen(content)
	}
}

type verbKey struct{}

// WithVerb returns a context in which package explain takes kubectl's options to be those of kubectl
// create ([Create]) or kubectl replace ([Update]). Only the refusals of such a plan mean anything.
func WithVerb(ctx context.Context, verb Verb) context.Context {
	return context.WithValue(ctx, verbKey{}, verb)
}

// VerbOf returns the verb of [WithVerb], or else [Apply].
func VerbOf(ctx context.Context) Verb {
	if verb, found := ctx.Value(verbKey{}).(Verb); found {
		return verb
	}
	return Apply
}
