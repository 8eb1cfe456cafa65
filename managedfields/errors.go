package managedfields

import "errors"

// The errors that a caller may want to handle, for [errors.Is]. Each comes with an [*openapi.FieldError].
var (
	// ErrUntracked is for an object without managedFields, of which nobody can say who owns what.
	ErrUntracked = errors.New("the object has no managedFields")
	// ErrUnset is for a path that the kind has and the object does not. A path that the kind lacks is
	// not this error, and without a kind none is.
	ErrUnset = errors.New("the field is not set")
)
