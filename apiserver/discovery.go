package apiserver

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kubeapply/kubeapply/apiserver/internal/discovery"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// serveDiscovery answers /version, and what lies under /api and /apis above the resources.
func (r *request) serveDiscovery() error {
	catalog, err := r.cluster.Catalog(r.ctx)
	if err != nil {
		return err
	}
	path, accept := strings.Trim(r.Path, "/"), r.http.Header.Get("Accept")
	if path == "version" {
		version := discovery.OwnVersion(catalog.Release())
		if source := inside.Of(r.cluster).Source(); source != nil { // charts choose what they render by it
			version = source.Version()
		}
		return format{mediaType: jsonType}.write(r.w, http.StatusOK, discovery.Info(version))
	}
	groups := discovery.Of(listings(catalog))
	if (path == "api" || path == "apis") && discovery.WantsAggregated(accept) {
		r.w.Header().Set("Cache-Control", "public")
		return r.writeHashed(discovery.AggregatedType, groups.Under(path).Aggregated())
	}
	document := groups.Plain(path, r.http.Host)
	if document == nil {
		return errNoSuchPath()
	}
	f, err := negotiate(accept, r.Verb)
	if err != nil {
		return err
	}
	return f.write(r.w, http.StatusOK, document)
}

// writeHashed sends JSON whose tag is its hash.
func (r *request) writeHashed(contentType string, document any) error {
	data, err := json.Marshal(document)
	if err == nil {
		r.writeTagged(contentType, fmt.Sprintf("%X", sha256.Sum256(data)), data)
	}
	return err
}

// writeTagged sends a document, or 304 to a client that has the one with this tag.
func (r *request) writeTagged(contentType, tag string, data []byte) {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Etag", `"`+tag+`"`)
	r.w.Header().Set("Vary", "Accept")
	http.ServeContent(r.w, r.http, "", time.Time{}, bytes.NewReader(data))
}

// listings reads no schema, which over a real cluster would cost a request for each definition.
func listings(catalog *openapi.Catalog) []*schema.Resource {
	return schema.Listings(openapi.Builtin(), catalog)
}
