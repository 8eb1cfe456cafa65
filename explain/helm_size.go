package explain

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	// maxRecordSize is what a Secret may hold. Helm's record is compressed, and then put in base64.
	maxRecordSize = 1 << 20
	// doubtfulManifestSize leaves room for the rest of a record, which a plan never sees: the chart's
	// files hold most of the manifest again, in a form that compresses worse.
	doubtfulManifestSize = maxRecordSize / 3
)

// byteCounter is a writer that only counts.
type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

// doubtOfSize says so if Helm may be unable to store its record of the new revision.
func (h *helmApplier) doubtOfSize() []Unchecked {
	if h.action != HelmInstall && h.action != HelmUpgrade {
		return nil
	}
	var objects []map[string]any
	unpacked := 0
	for _, obj := range h.manifests.Unstructured() {
		if content, err := object.Borrow("a manifest", obj); err == nil { // Helm refuses the others
			objects, unpacked = append(objects, content), unpacked+object.LeastSize(content)
		}
	}
	if base64.StdEncoding.EncodedLen(unpacked) < doubtfulManifestSize {
		return nil
	}
	var packed byteCounter
	packer := gzip.NewWriter(&packed)
	for _, obj := range objects {
		_, _ = packer.Write(display.Compact(obj)) // counting cannot fail
	}
	_ = packer.Close()
	size := base64.StdEncoding.EncodedLen(int(packed))
	if size < doubtfulManifestSize {
		return nil
	}
	return []Unchecked{{Name: "release-size", Reason: fmt.Sprintf("Helm's release record may be too large: the size limit of its Secret is 1 MiB, "+
		"the manifest takes about %d KiB of that, and the chart and its values come on top; Helm would then fail before it applies anything", size>>10)}}
}
