package apiserver

import (
	"net/http"
	"net/url"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/types"
	kjson "sigs.k8s.io/json"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const scaleSubresource = "scale"

// optionsOf reads a request's options from its query.
func optionsOf[T any](r *request, convert func(*url.Values, *T, conversion.Scope) error) (options T, err error) {
	query := r.http.URL.Query()
	if err := convert(&query, &options, nil); err != nil {
		return options, badRequest("%v", err)
	}
	return options, nil
}

// exchanging returns the cluster for the request's one write.
func (r *request) exchanging() *cluster.Cluster {
	r.exchange.Deleter = r.Manager
	return inside.Of(r.cluster).Exchanging(&r.exchange)
}

func (r *request) create() error {
	options, err := optionsOf(r, metav1.Convert_url_Values_To_v1_CreateOptions)
	if err != nil {
		return err
	}
	options.FieldManager = r.Manager
	if r.Subresource != "" {
		return r.createSubresource(options)
	}
	obj, err := r.sent(r.Kind)
	if err != nil {
		return err
	}
	stored, err := r.exchanging().Create(r.ctx, obj, options)
	if err == nil {
		r.Name = stored.GetName() // it may have been generated
	}
	return r.answerWrite(stored, err)
}

// createSubresource leaves the body's type and name to the cluster, since each subresource has its own rules for them.
func (r *request) createSubresource(options metav1.CreateOptions) error {
	if r.undecodable != nil {
		return r.undecodable
	}
	result, err := r.exchanging().CreateSubresource(r.ctx, r.Kind, r.key(), r.Subresource, &unstructured.Unstructured{Object: r.Object}, options)
	if err != nil {
		return err
	}
	return r.answer(http.StatusCreated, result)
}

func (r *request) update() error {
	options, err := optionsOf(r, metav1.Convert_url_Values_To_v1_UpdateOptions)
	if err != nil {
		return err
	}
	options.FieldManager = r.Manager
	if r.Subresource == scaleSubresource {
		scale, err := r.sent(schema.ScaleKind)
		if err != nil {
			return err
		}
		return r.answerWrite(r.exchanging().UpdateScale(r.ctx, r.Kind, scale, options))
	}
	if subresource, found := r.kind.Subresource(r.Subresource); found && !slices.Contains(subresource.Verbs, r.Verb.InDiscovery()) {
		return errMethod() // whatever the body is
	}
	obj, err := r.sent(r.Kind)
	if err != nil {
		return err
	}
	return r.answerWrite(r.exchanging().Update(r.ctx, obj, options, r.subresources()...))
}

func (r *request) patch() error {
	options, err := optionsOf(r, metav1.Convert_url_Values_To_v1_PatchOptions)
	if err != nil {
		return err
	}
	switch patchType := types.PatchType(r.ContentType); patchType {
	case types.ApplyPatchType: // it must name its manager, and the cluster reads it whole
	case types.JSONPatchType, types.MergePatchType, types.StrategicMergePatchType:
		options.FieldManager = r.Manager
		r.exchange.Repeated, _ = kjson.UnmarshalStrict(r.Body, new(any), kjson.DisallowDuplicateFields) // the cluster refuses what is no JSON
	default:
		return unsupportedMedia("the body of the request was in an unknown format (%.80q); accepted media types include: %s, %s, %s, %s",
			patchType, types.JSONPatchType, types.MergePatchType, types.ApplyPatchType, types.StrategicMergePatchType)
	}
	return r.answerWrite(r.exchanging().Patch(r.ctx, r.Kind, r.key(), types.PatchType(r.ContentType), r.Body, options, r.subresources()...))
}

func (r *request) answerWrite(stored *unstructured.Unstructured, err error) error {
	switch {
	case err != nil:
		return err
	case r.exchange.Created:
		return r.answer(http.StatusCreated, stored)
	default:
		return r.answer(http.StatusOK, stored)
	}
}
