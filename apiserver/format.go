package apiserver

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/munnerz/goautoneg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/apiserver/internal/table"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	jsonType     = runtime.ContentTypeJSON
	yamlType     = runtime.ContentTypeYAML
	protobufType = runtime.ContentTypeProtobuf

	asMetadata     = "PartialObjectMetadata"
	asMetadataList = "PartialObjectMetadataList"
)

// format is how a client wants its answer.
type format struct {
	mediaType string
	// as is a kind of meta.k8s.io that stands for the objects, and apiVersion is its version. Both may be empty.
	as, apiVersion string
}

// negotiate picks the first format of an Accept header that can be given. Protobuf never can, and
// every client that asks for it takes JSON too.
func negotiate(accept string, verb inside.Verb) (format, error) {
	for _, clause := range goautoneg.ParseAccept(cmp.Or(accept, jsonType)) {
		f := format{mediaType: clause.Type + "/" + clause.SubType, as: clause.Params["as"]}
		if f.mediaType == "*/*" || f.mediaType == "application/*" {
			f.mediaType = jsonType
		}
		if f.mediaType != jsonType && (f.mediaType != yamlType || verb == inside.Watch) {
			continue
		}
		if f.as == "" {
			return f, nil
		}
		if version := clause.Params["v"]; clause.Params["g"] == metav1.GroupName && (version == "v1" || version == "v1beta1") && f.suits(verb) {
			f.apiVersion = metav1.GroupName + "/" + version
			return f, nil
		}
	}
	return format{}, failure(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
		"only the following media types are accepted: %s, %s; this server answers in no other, so add one to the Accept header", jsonType, yamlType)
}

// suits reports whether the answer to a verb can be given as f.as.
func (f format) suits(verb inside.Verb) bool {
	if f.as == table.Kind {
		return verb == inside.Get || verb == inside.List || verb == inside.Watch
	}
	if verb == inside.List || verb == inside.DeleteCollection {
		return f.as == asMetadataList
	}
	return f.as == asMetadata
}

// write sends a whole answer. If it returns an error, it has sent nothing.
func (f format) write(w http.ResponseWriter, code int, answer any) error {
	data, err := json.Marshal(answer)
	if data = append(data, '\n'); err == nil && f.mediaType == yamlType {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", f.mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(code)
	_, _ = w.Write(data) // a client that has gone cannot be told
	return nil
}

// shown returns an object as the request's format has it.
func (r *request) shown(obj *unstructured.Unstructured) any {
	if r.printer != nil {
		return r.printer.Object(obj.Object)
	}
	if r.format.as == asMetadata {
		return r.format.metadataOf(obj)
	}
	return obj.Object
}

// shownList is shown for a list. It may change the list.
func (r *request) shownList(list *unstructured.UnstructuredList) any {
	if r.printer != nil {
		return r.printer.List(list)
	}
	items := make([]object.Map, len(list.Items))
	content := object.Map{"apiVersion": list.GetAPIVersion(), "kind": list.GetKind(), "metadata": list.Object["metadata"], "items": items}
	if r.format.as == asMetadataList {
		content["apiVersion"], content["kind"] = r.format.apiVersion, asMetadataList
	}
	for i, item := range list.Items {
		switch items[i] = item.Object; {
		case r.format.as == asMetadataList:
			items[i] = r.format.metadataOf(&item)
		case r.kind.Custom == nil: // the items of a typed list do not repeat its type
			delete(items[i], "apiVersion")
			delete(items[i], "kind")
		}
	}
	return content
}

func (f format) metadataOf(obj *unstructured.Unstructured) object.Map {
	return object.Map{"apiVersion": f.apiVersion, "kind": asMetadata, "metadata": obj.Object["metadata"]}
}

// answer sends an object.
func (r *request) answer(code int, obj *unstructured.Unstructured) error {
	return r.format.write(r.w, code, r.shown(obj))
}

// answerList sends a list, and may change it.
func (r *request) answerList(list *unstructured.UnstructuredList) error {
	return r.format.write(r.w, http.StatusOK, r.shownList(list))
}
