package inside

import "context"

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
