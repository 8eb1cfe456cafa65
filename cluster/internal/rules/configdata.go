package rules

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

const maxDataBytes = 1 << 20

// configData holds ConfigMap and Secret.
func configData() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "ConfigMap"}: {Validate: validateConfigMap},
			{Kind: "Secret"}:    {Decoded: object.FoldStringData, Validate: validateSecret},
		},
		staticDefaults: map[string]fields{"core.v1.Secret": {"type": "Opaque"}},
	}
}

func validateConfigMap(w *Write, obj node) {
	data, binary := obj.at("data"), obj.at("binaryData")
	validateDataKeys(data)
	validateDataKeys(binary)
	size := decodedSize(binary)
	for _, key := range data.keys() {
		size += len(data.fields().String(key))
		if _, twice := binary.fields()[key]; twice {
			data.add(field.Invalid(data.path.Key(key), key, "is in binaryData too; remove it from one of the two"))
		}
	}
	validateDataSize(obj.spelled(field.NewPath("")), size)
	validateFrozen(w, obj, "data", "binaryData")
}

func validateSecret(w *Write, obj node) {
	data := obj.at("data")
	validateDataKeys(data)
	validateDataSize(data, decodedSize(data))
	validateSecretType(obj)
	obj.keepFixed(w.Old, "type")
	validateFrozen(w, obj, "data")
}

// validateSecretType checks that a Secret holds what its type promises. It quotes no value.
func validateSecretType(secret node) {
	data, secretType := secret.at("data"), secret.at("type").text()
	why := "a Secret of type " + secretType + " needs it"
	has := func(key string) bool {
		_, found := data.fields()[key]
		return found
	}
	switch secretType {
	case "kubernetes.io/service-account-token":
		if name := secret.at("metadata", "annotations").key("kubernetes.io/service-account.name"); name.zero() {
			name.required(why)
		}
	case "kubernetes.io/dockercfg", "kubernetes.io/dockerconfigjson":
		key := "." + strings.TrimPrefix(secretType, "kubernetes.io/")
		if !has(key) {
			data.key(key).required(why)
		} else if !isEncodedJSONObject(data.key(key).text()) {
			data.add(field.Invalid(data.path.Key(key), field.OmitValueType{}, "must hold a JSON object; check that it is base64-encoded exactly once"))
		}
	case "kubernetes.io/basic-auth":
		if !has("username") && !has("password") {
			data.key("username").required(why + ", or a password")
			data.key("password").required(why + ", or a username")
		}
	case "kubernetes.io/ssh-auth":
		if key := data.key("ssh-privatekey"); key.zero() {
			key.required(why)
		}
	case "kubernetes.io/tls":
		for _, key := range []string{"tls.crt", "tls.key"} {
			if !has(key) {
				data.key(key).required(why)
			}
		}
	}
}

func isEncodedJSONObject(encoded string) bool {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	return err == nil && json.Unmarshal(raw, &map[string]any{}) == nil
}

func validateDataKeys(data node) {
	for _, key := range data.keys() {
		for _, complaint := range validation.IsConfigMapKey(key) {
			data.add(field.Invalid(data.path.Key(key), key, complaint))
		}
	}
}

// decodedSize adds up the bytes that a map's base64 values stand for.
func decodedSize(data node) int {
	size := 0
	for _, value := range data.fields() {
		text, _ := value.(string)
		size += base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(text, "=")))
	}
	return size
}

func validateDataSize(at node, size int) {
	if size > maxDataBytes {
		err := field.TooLong(at.path, "", maxDataBytes)
		err.Detail = fmt.Sprintf("the values add up to %d bytes and the limit is %d (1 MiB); split them between several objects", size, maxDataBytes)
		at.add(err)
	}
}

// validateFrozen guards the named fields of an object that is stored with immutable: true.
func validateFrozen(w *Write, obj node, names ...string) {
	if !w.Old.Bool("immutable") {
		return
	}
	for _, name := range append([]string{"immutable"}, names...) {
		defaulted := name == "data" && w.Kind.GVK.Kind == "ConfigMap" // to an empty map, in Old too
		if !obj.at(name).equals(w.Old[name]) || !defaulted && differsExactly(w, name) {
			obj.at(name).forbidden(isImmutable + " once immutable is true; other content needs an object with another name")
		}
	}
}
