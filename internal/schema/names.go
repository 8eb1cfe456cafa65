package schema

import (
	"slices"
	"strings"
)

// The names of the types that the server treats apart from their OpenAPI.
const (
	ObjectMetaName   = "meta.v1.ObjectMeta"
	FieldsV1Name     = "meta.v1.FieldsV1"
	RawExtensionName = "runtime.RawExtension"
	jsonSchemaName   = "apiextensions.v1.JSONSchemaProps"
)

// namePrefixes has what [ShortName] takes off, each with how the rest starts in a built-in type.
var namePrefixes = [...]struct{ prefix, rest string }{
	{"io.k8s.apimachinery.pkg.apis.", "meta."},
	{"io.k8s.apimachinery.pkg.api.", "resource.Quantity"},
	{"io.k8s.apimachinery.pkg.util.", "intstr."},
	{"io.k8s.apimachinery.pkg.", "runtime."},
	{"io.k8s.apiextensions-apiserver.pkg.apis.", "apiextensions."},
	{"io.k8s.kube-aggregator.pkg.apis.", "apiregistration."},
	{"io.k8s.api.", ""},
}

// ShortName turns the OpenAPI name of a built-in type into a [Type.Name]: "core.v1.Probe",
// "meta.v1.ObjectMeta", "apiextensions.v1.JSON", "resource.Quantity". Other names stay as they are.
func ShortName(name string) string {
	for _, known := range namePrefixes {
		if short, found := strings.CutPrefix(name, known.prefix); found {
			return short
		}
	}
	return name
}

// LongName is the inverse of [ShortName], for a built-in type.
func LongName(short string) string {
	at := slices.IndexFunc(namePrefixes[:], func(known struct{ prefix, rest string }) bool { return strings.HasPrefix(short, known.rest) })
	return namePrefixes[at].prefix + short
}

// specialShape gives the shape of a Go type that has a JSON form of its own.
func specialShape(name string) (Shape, bool) {
	switch name {
	case "resource.Quantity":
		return Quantity, true
	case "intstr.IntOrString":
		return IntOrString, true
	case "meta.v1.Time":
		return Time, true
	case "meta.v1.MicroTime":
		return MicroTime, true
	case RawExtensionName, FieldsV1Name:
		return Any, true
	default:
		return Any, false
	}
}

var shapeNames = [...]string{
	Any: "any", Struct: "struct", Map: "map", List: "list", String: "string", Integer: "integer", Number: "number",
	Boolean: "boolean", IntOrString: "int-or-string", Quantity: "quantity", Time: "time", MicroTime: "micro-time", Bytes: "bytes",
}

func (s Shape) String() string { return shapeNames[s] }

// ParseShape is the inverse of [Shape.String].
func ParseShape(name string) (Shape, bool) {
	if shape := slices.Index(shapeNames[:], name); shape >= 0 {
		return Shape(shape), true
	}
	return Any, false
}
