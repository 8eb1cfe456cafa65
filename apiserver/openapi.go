package apiserver

import (
	"net/http"
	"strings"
	"time"

	"github.com/kubeapply/kubeapply/apiserver/internal/openapidoc"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// immutableFor is how long a client may keep a document that it asked for by its hash.
const immutableFor = 365 * 24 * time.Hour

// serveOpenAPI answers what lies under /openapi.
func (r *request) serveOpenAPI(publisher *openapidoc.Publisher) error {
	catalog, err := r.cluster.Catalog(r.ctx)
	if err != nil {
		return err
	}
	dialect, path, _ := strings.Cut(strings.Trim(strings.TrimPrefix(r.Path, "/openapi"), "/"), "/")
	if dialect == "v2" && path == "" {
		return r.writeDocument(dialect, publisher.V2(catalog, listings(catalog)))
	}
	documents := publisher.V3(catalog, listings(catalog), inside.Of(r.cluster).Source())
	urlOf := func(path string) string { return "/openapi/v3/" + path + "?hash=" + documents[path].Hash }
	switch hash := r.http.URL.Query().Get("hash"); {
	case dialect == "v3" && path == "":
		index := object.Map{}
		for path := range documents {
			index[path] = object.Map{"serverRelativeURL": urlOf(path)}
		}
		return r.writeHashed(jsonType, object.Map{"paths": index})
	case dialect != "v3" || documents[path] == nil:
		return errNoSuchPath()
	case hash == documents[path].Hash:
		r.w.Header().Set("Cache-Control", "public, immutable")
		r.w.Header().Set("Expires", time.Now().Add(immutableFor).UTC().Format(http.TimeFormat))
	case hash != "":
		http.Redirect(r.w, r.http, urlOf(path), http.StatusMovedPermanently)
		return nil
	}
	return r.writeDocument(dialect, documents[path])
}

func (r *request) writeDocument(dialect string, document *openapidoc.Document) error {
	contentType, encoded := jsonType, document.JSON
	// Clients ask for this with an @ before the v1.0, which no Content-Type may have.
	if asProtobuf := "application/com.github.proto-openapi.spec." + dialect; strings.HasPrefix(r.http.Header.Get("Accept"), asProtobuf) {
		contentType, encoded = asProtobuf+".v1.0+protobuf", document.Protobuf
	}
	data, err := encoded()
	if err != nil {
		r.w.Header().Set("Cache-Control", "no-store")
		return err
	}
	r.writeTagged(contentType, document.Hash, data)
	return nil
}
