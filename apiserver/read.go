package apiserver

import (
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

func (r *request) get() error {
	r.exchange.NotOlderThan = r.http.URL.Query().Get("resourceVersion")
	obj, err := r.exchanging().Get(r.ctx, r.Kind, r.key(), r.subresources()...)
	if err != nil {
		return err
	}
	return r.answer(http.StatusOK, obj)
}

func (r *request) list() error {
	options, err := r.listOptions()
	if err != nil {
		return err
	}
	list, err := r.cluster.ListPage(r.ctx, r.Kind, r.Namespace, options)
	if err != nil {
		return err
	}
	return r.answerList(list)
}

func (r *request) listOptions() (metav1.ListOptions, error) {
	options, err := optionsOf(r, metav1.Convert_url_Values_To_v1_ListOptions)
	if r.Name != "" { // the old form of a watch: /watch/RESOURCE/NAME
		byName := fields.OneTermEqualSelector("metadata.name", r.Name).String()
		options.FieldSelector = strings.TrimSuffix(byName+","+options.FieldSelector, ",")
	}
	return options, err
}
