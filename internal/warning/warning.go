// Package warning carries a request's warnings to whoever made it, as the Warning header does.
package warning

import (
	"context"
	"fmt"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Warning is one thing that a request has to say besides its result.
type Warning struct {
	Text string
	// NotChecked marks a check that the server makes of this write and that could not be made here.
	// The server may refuse what was accepted.
	NotChecked bool
	// Name is what a plan calls that check. There is none for what is merely taken for granted of a
	// partial dump, which nearly every plan would have to list.
	Name string
	// About is the object that is written, if there is a Name.
	About object.ID
}

// NotCheckedPrefix starts the text of a warning that does not say so in other words.
const NotCheckedPrefix = "not checked: "

type listenerKey struct{}

// WithListener returns a context whose warnings go to listen, and no longer to an outer listener.
func WithListener(ctx context.Context, listen func(Warning)) context.Context {
	if ctx == nil {
		return nil // a request refuses it
	}
	return context.WithValue(ctx, listenerKey{}, listen)
}

// WithHandler is [WithListener] for a caller that wants only the text. handle may be nil.
func WithHandler(ctx context.Context, handle func(text string)) context.Context {
	if handle == nil {
		return WithListener(ctx, nil)
	}
	return WithListener(ctx, func(w Warning) { handle(w.Text) })
}

// Send hands a warning to the context's listener, if it has one.
func Send(ctx context.Context, w Warning) {
	if listen := listener(ctx); listen != nil {
		listen(w)
	}
}

// Add sends a plain warning.
func Add(ctx context.Context, format string, args ...any) {
	if Handled(ctx) {
		Send(ctx, Warning{Text: fmt.Sprintf(format, args...)})
	}
}

// Handled reports whether anyone would hear a warning.
func Handled(ctx context.Context) bool { return listener(ctx) != nil }

func listener(ctx context.Context) func(Warning) {
	if ctx == nil {
		return nil
	}
	listen, _ := ctx.Value(listenerKey{}).(func(Warning))
	return listen
}
