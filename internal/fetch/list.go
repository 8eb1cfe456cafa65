package fetch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

const (
	// pageSize is kubectl's.
	pageSize = 500

	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

func (s server) List(resource snapshot.Resource, query snapshot.Query) (snapshot.Listed, error) {
	listed, err := s.pages(resource, query, min(pageSize, cmp.Or(query.Most, pageSize)))
	if apierrors.IsResourceExpired(err) { // the pages took too long, so take all at once, as client-go's pager does
		listed, err = s.pages(resource, query, 0)
	}
	if apierrors.IsNotFound(err) {
		err = snapshot.ErrVanished
	}
	if err != nil {
		return snapshot.Listed{}, s.failure("listing "+resource.String(), err)
	}
	return listed, nil
}

// pages decodes each page while the next is on its way.
func (s server) pages(resource snapshot.Resource, query snapshot.Query, limit int) (listed snapshot.Listed, err error) {
	var decoding errgroup.Group
	var pages []*[]*unstructured.Unstructured
	for next := (metav1.ListMeta{}); ; {
		var body []byte
		if body, err = s.page(resource, query, limit, next.Continue); err != nil {
			break
		}
		page := new([]*unstructured.Unstructured)
		pages = append(pages, page)
		decoding.Go(func() (err error) {
			*page, err = decodeItems(resource, body)
			return err
		})
		if next, err = listMetaOf(body); err != nil || next.Continue == "" {
			break
		}
		left := 1 // a server need not tell
		if next.RemainingItemCount != nil {
			left = max(left, int(*next.RemainingItemCount))
		}
		if query.Most > 0 && len(pages)*limit+left > query.Most {
			listed.Left = left
			break
		}
	}
	err = cmp.Or(decoding.Wait(), err)
	for _, page := range pages {
		listed.Objects = append(listed.Objects, *page...)
	}
	return listed, err
}

func (s server) page(resource snapshot.Resource, query snapshot.Query, limit int, after string) ([]byte, error) {
	request := s.request(resource, query.Namespace)
	for name, value := range map[string]string{"labelSelector": query.Labels, "continue": after} {
		if value != "" {
			request.Param(name, value)
		}
	}
	if limit > 0 {
		request.Param("limit", strconv.Itoa(limit))
	}
	if query.MetadataOnly {
		request.SetHeader("Accept", acceptMetadata)
	}
	return s.send(request)
}

var errNoList = errors.New("the answer is no list")

// listMetaOf stops at a list's metadata, which for built-in kinds comes before the items.
func listMetaOf(body []byte) (meta metav1.ListMeta, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if _, err := decoder.Token(); err != nil {
		return meta, errNoList
	}
	for decoder.More() {
		key, err := decoder.Token()
		if key == "metadata" {
			err = decoder.Decode(&meta)
			return meta, err
		}
		if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			return meta, errNoList
		}
	}
	return meta, nil
}

func decodeItems(resource snapshot.Resource, body []byte) ([]*unstructured.Unstructured, error) {
	value, err := object.ParseJSON(body)
	if err != nil {
		return nil, fmt.Errorf("the answer is not JSON: %w", err)
	}
	items, isList := object.AsMap(value)["items"]
	if !isList {
		return nil, errNoList
	}
	values, _ := items.([]any) // an empty list may be null
	objects := slices.Grow([]*unstructured.Unstructured(nil), len(values))
	for _, item := range values {
		obj, err := typed(resource, item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, obj)
	}
	return objects, nil
}
