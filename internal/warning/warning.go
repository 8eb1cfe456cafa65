// Package warning carries a request's warnings to whoever made it, as the Warning header does.
package warning

import (
	"context"
	"fmt"
)

type handlerKey struct{}

// WithHandler returns a context whose warnings go to handle, and no longer to an outer handler.
func WithHandler(ctx context.Context, handle func(text string)) context.Context {
	if ctx == nil {
		return nil // a request refuses it
	}
	return context.WithValue(ctx, handlerKey{}, handle)
}

// Add hands a warning to the context's handler, if it has one.
func Add(ctx context.Context, format string, args ...any) {
	if ctx == nil {
		return
	}
	if handle, _ := ctx.Value(handlerKey{}).(func(string)); handle != nil {
		handle(fmt.Sprintf(format, args...))
	}
}

// Handled reports whether anyone would hear a warning.
func Handled(ctx context.Context) bool {
	handle, _ := ctx.Value(handlerKey{}).(func(string))
	return handle != nil
}
