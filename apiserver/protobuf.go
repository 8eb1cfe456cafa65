package apiserver

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeapply/kubeapply/internal/object"
)

// sendJSON is the way out for a body that the linked k8s.io/api is too old to read.
const sendJSON = "send JSON (set ContentType to " + jsonType + " in the client's config), or build with a newer k8s.io/api"

// protobufReader has a scheme of its own, since programs add to client-go's while they run.
var protobufReader = sync.OnceValues(func() (*protobuf.Serializer, error) {
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(clientscheme.AddToScheme, apiextensionsv1.AddToScheme)
	return protobuf.NewSerializer(scheme, scheme), builder.AddToScheme(scheme)
})

// decodeProtobuf reads the body through its Go type, which drops the fields that it does not have.
// So those are looked for in the bytes.
func (r *request) decodeProtobuf() (object.Map, error) {
	reader, err := protobufReader()
	if err != nil {
		return nil, err
	}
	var envelope runtime.Unknown
	if _, _, err := reader.Decode(r.Body, nil, &envelope); err != nil {
		return nil, badRequest("the body is not protobuf: %v", err)
	}
	var into runtime.Object
	if envelope.Kind == "DeleteOptions" { // they go by the group of the URL, which may have no Go types
		into = &metav1.DeleteOptions{}
	}
	typed, gvk, err := reader.Decode(r.Body, &r.Kind, into)
	switch {
	case runtime.IsNotRegisteredError(err):
		return nil, unsupportedMedia("kubeapply: this program has no Go type for %.80s %.80s, and so cannot read it as protobuf; %s",
			envelope.APIVersion, envelope.Kind, sendJSON)
	case err != nil:
		return nil, badRequest("the body is not protobuf: %v", err)
	}
	for _, lost := range lostFields(envelope.Raw, reflect.TypeOf(typed), "") {
		problem := fmt.Sprintf("kubeapply: the %s has protobuf field %d in %s, which this program's Go type lacks", gvk.Kind, lost.number, cmp.Or(lost.holder, "."))
		if !lost.zero {
			return nil, unsupportedMedia("%s; %s", problem, sendJSON)
		}
		r.warn(problem + "; it is empty, and is taken to be unset") // a client sends most fields even then
	}
	typed.GetObjectKind().SetGroupVersionKind(*gvk)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, badRequest("reading a %s as protobuf: %v", gvk.Kind, err)
	}
	return content, nil
}

// lostField is a field of a protobuf message that its Go type lacks.
type lostField struct {
	// holder is the message's path, as in .spec.containers.
	holder string
	number protowire.Number
	zero   bool
}

// lostFields compares a message, which is known to be well formed, with its Go type.
func lostFields(message []byte, t reflect.Type, path string) (lost []lostField) {
	fields := fieldsOf(t)
	for len(fields) > 0 && len(message) > 0 {
		number, wireType, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 {
			break
		}
		valueSize := protowire.ConsumeFieldValue(number, wireType, message[tagSize:])
		if valueSize < 0 {
			return append(lost, lostField{holder: path, number: number})
		}
		value := message[tagSize : tagSize+valueSize]
		message = message[tagSize+valueSize:]
		switch field, known := fields[number]; {
		case !known:
			lost = append(lost, lostField{path, number, len(value) == 1 && value[0] == 0})
		case wireType == protowire.BytesType:
			inner, _ := protowire.ConsumeBytes(value)
			lost = append(lost, lostFields(inner, field.holds, path+field.step)...)
		}
	}
	return lost
}

type messageField struct {
	// step extends a path. It is empty for what JSON does not show.
	step  string
	holds reflect.Type
}

// messageFields remembers the results of fieldsOf, by type.
var messageFields sync.Map

// fieldsOf returns nothing for a scalar, and for a type that encodes itself, as Time and Quantity do.
func fieldsOf(t reflect.Type) map[protowire.Number]messageField {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Map { // each entry is a message
		return map[protowire.Number]messageField{1: {holds: t.Key()}, 2: {holds: t.Elem()}}
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	remembered, _ := messageFields.Load(t)
	if fields, found := remembered.(map[protowire.Number]messageField); found {
		return fields
	}
	fields := map[protowire.Number]messageField{}
	for i := range t.NumField() {
		field := t.Field(i)
		_, tag, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
		tag, _, _ = strings.Cut(tag, ",")
		if number, err := strconv.ParseInt(tag, 10, 32); err == nil {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fields[protowire.Number(number)] = messageField{strings.TrimSuffix("."+name, "."), field.Type}
		}
	}
	messageFields.Store(t, fields)
	return fields
}
