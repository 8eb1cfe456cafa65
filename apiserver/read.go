package apiserver

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (r *request) get() error {
	obj, err := r.exchanging().Get(r.ctx, r.Kind, r.key(), r.subresources()...)
	if err != nil {
		return err
	}
	return r.answer(http.StatusOK, obj)
}

func (r *request) list() error {
	options, err := optionsOf(r, metav1.Convert_url_Values_To_v1_ListOptions)
	if err != nil {
		return err
	}
	found, err := r.cluster.List(r.ctx, r.Kind, r.Namespace, options)
	if err != nil {
		return err
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"metadata": map[string]any{}}}
	list.SetGroupVersionKind(r.Kind.GroupVersion().WithKind(r.Kind.Kind + "List"))
	for _, obj := range found {
		list.Items = append(list.Items, *obj)
	}
	return r.answerList(list)
}

func (r *request) watch() error { return notServed("watch is not served") }
