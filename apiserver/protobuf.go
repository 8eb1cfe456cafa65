package apiserver

import (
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

// maxMessageDepth is far past any real object. The generated decoders have no limit of their own, and
// a CRD's schema can nest until the stack is full.
const maxMessageDepth = 1000

// goTypes is a scheme of our own, since programs add to client-go's while they run.
var goTypes = sync.OnceValues(func() (*runtime.Scheme, error) {
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(clientscheme.AddToScheme, apiextensionsv1.AddToScheme)
	return scheme, builder.AddToScheme(scheme)
})

// decodeProtobuf reads the body through its Go type, which drops the fields that it does not have.
// So those are looked for in the bytes.
func (r *request) decodeProtobuf() (object.Map, error) {
	scheme, err := goTypes()
	if err != nil {
		return nil, err
	}
	reader := protobuf.NewSerializer(scheme, scheme)
	var envelope runtime.Unknown
	_, gvk, err := reader.Decode(r.Body, &r.Kind, &envelope)
	if err != nil {
		return nil, badRequest("the body is not protobuf: %v", err)
	}
	var typed runtime.Object
	if gvk.Kind == deleteOptionsKind { // they go by the group of the URL, which may have no Go types
		typed = &metav1.DeleteOptions{}
	} else if typed, err = scheme.New(*gvk); err != nil {
		return nil, unsupportedMedia("kubeapply: this program has no Go type for %.80s %.80s, and so cannot read it as protobuf; %s",
			gvk.GroupVersion(), gvk.Kind, sendJSON)
	}
	if err := r.checkFields(envelope.Raw, reflect.TypeOf(typed), []string{gvk.Kind}); err != nil {
		return nil, err
	}
	if typed, _, err = reader.Decode(r.Body, gvk, typed); err != nil {
		return nil, badRequest("the body is not protobuf: %v", err)
	}
	typed.GetObjectKind().SetGroupVersionKind(*gvk)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, badRequest("reading a %s as protobuf: %v", gvk.Kind, err)
	}
	r.exchange.Lenient = true
	return content, nil
}

// checkFields refuses a message with a value that its Go type has no field for. An empty one gets
// only a warning, since a client sends most fields even when they are unset.
func (r *request) checkFields(message []byte, t reflect.Type, path []string) error {
	if len(path) > maxMessageDepth {
		return badRequest("the %s is nested more than %d levels deep", path[0], maxMessageDepth)
	}
	for fields := fieldsOf(t); len(fields) > 0 && len(message) > 0; {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return badRequest("the body is not protobuf: %v", protowire.ParseError(size))
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		value := message[tagSize:size]
		message = message[size:]

		if field, known := fields[number]; !known {
			problem := fmt.Sprintf("kubeapply: %.200s has protobuf field %d, which this program's Go type lacks", strings.Join(path, ""), number)
			if len(value) > 1 || len(value) == 1 && value[0] != 0 {
				return unsupportedMedia("%s; %s", problem, sendJSON)
			}
			r.warn(problem + "; it is empty, and is taken to be unset")
		} else if wireType == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(value)
			if err := r.checkFields(inner, field.holds, append(path, field.step)); err != nil {
				return err
			}
		}
	}
	return nil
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
