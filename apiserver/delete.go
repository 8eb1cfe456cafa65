package apiserver

import (
	"cmp"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const deleteOptionsKind = "DeleteOptions"

// readDeleteOptions takes them from the body or, only if there is none, from the query.
func (r *request) readDeleteOptions() (options metav1.DeleteOptions, err error) {
	if len(r.Body) == 0 {
		return optionsOf(r, metav1.Convert_url_Values_To_v1_DeleteOptions)
	}
	content, err := r.decodeBody()
	if err != nil {
		return options, err
	}
	if kind := content.String("kind"); kind != "" && kind != deleteOptionsKind {
		return options, badRequest("the body of a delete must be DeleteOptions, but is %.80s", kind)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &options); err != nil {
		return options, badRequest("reading DeleteOptions: %v", err)
	}
	return options, nil
}

func (r *request) delete() error {
	if r.undecodable != nil {
		return r.undecodable
	}
	if err := r.headStart.during(r, func() error { return r.exchanging().Delete(r.ctx, r.Kind, r.key(), r.DeleteOptions) }); err != nil {
		return err
	}
	//nolint:staticcheck // deprecated, and still honoured by the server
	switch deleted := r.exchange.Deleted; {
	case deleted == nil:
		return r.format.write(r.w, http.StatusOK, metav1.Status{
			TypeMeta: statusType(), Status: metav1.StatusSuccess,
			Details: &metav1.StatusDetails{Name: r.Name, Group: r.Resource.Group, Kind: r.Resource.Resource, UID: types.UID(r.exchange.GoneUID)},
		})
	case r.exchange.GoneUID == "" && !ptr.Deref(r.DeleteOptions.OrphanDependents, true):
		return r.answer(http.StatusAccepted, deleted)
	default:
		return r.answer(http.StatusOK, deleted)
	}
}

func (r *request) deleteCollection() error {
	selection, err := r.listOptions()
	if err = cmp.Or(err, r.undecodable); err != nil {
		return err
	}
	deleted, err := r.exchanging().DeleteCollection(r.ctx, r.Kind, r.Namespace, r.DeleteOptions, selection)
	if err != nil {
		return err
	}
	return r.answerList(deleted)
}
