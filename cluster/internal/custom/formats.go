package custom

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
)

// What a format enforces depends on the Kubernetes release. In the validator it depends on the
// version of kube-openapi, which an importer's go.mod chooses, so the differences are decided here.
const (
	nameFormatsSince  = 35
	numberRangesSince = 36
)

const stringFormats = "bsonobjectid byte cidr creditcard date datetime duration email hexcolor hostname ipv4 ipv6 " +
	"isbn isbn10 isbn13 mac password rgbcolor ssn uri uuid uuid3 uuid4 uuid5"

// isCheckedFormat reports whether a release enforces a format on a type.
func isCheckedFormat(typeName, format string, minor int) bool {
	switch typeName {
	case "integer":
		return format == "int32" || format == "int64"
	case "number":
		return format == "float" || format == "double"
	case "string", "":
		return slices.Contains(strings.Fields(stringFormats), undashed(format)) || minor >= nameFormatsSince && nameCheck(format) != nil
	default:
		return false
	}
}

func undashed(format string) string { return strings.ReplaceAll(format, "-", "") }

func nameCheck(format string) func(string) []string {
	switch undashed(format) {
	case "k8sshortname":
		return validation.IsDNS1123Label
	case "k8slongname":
		return validation.IsDNS1123Subdomain
	default:
		return nil
	}
}

// formats is the validator's registry, with the formats for Kubernetes names that older ones lack.
type formats struct{ strfmt.Registry }

func (f formats) ContainsName(format string) bool {
	return nameCheck(format) != nil || f.Registry.ContainsName(format)
}

func (f formats) Validates(format, value string) bool {
	if check := nameCheck(format); check != nil {
		return len(check(value)) == 0
	}
	return f.Registry.Validates(format, value)
}
