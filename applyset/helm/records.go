package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// maxRecordBytes bounds a record once it is unpacked. Packed, the server allows 1 MiB.
const maxRecordBytes = 64 << 20

// FromRecords returns a release with the history that Helm keeps in Secrets, which this prints:
//
//	kubectl get secrets -l owner=helm,name=NAME -o yaml
//
// Other objects are passed over, so objects may be a whole dump. Without records the history is empty.
//
// The release is never nil. The error names each record whose content cannot be read, as when a
// dump leaves out the data of Secrets. Such a revision has only the number and status of its labels.
func FromRecords(name, namespace string, objects []*unstructured.Unstructured) (*Release, error) {
	release := &Release{Name: name, Namespace: namespace}
	var errs []error
	for _, obj := range objects {
		if obj == nil || !release.isRecord(obj) {
			continue
		}
		own := obj.GetLabels()
		number, err := strconv.Atoi(own["version"])
		if err != nil || release.index(number) >= 0 {
			continue
		}
		revision, err := readRecord(obj)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: the record of revision %d cannot be read: %w", display.Text(object.Name(obj.Object)), number, err))
		}
		revision.Number, revision.Status = number, Status(display.Text(own["status"]))
		release.History = append(release.History, revision)
	}
	slices.SortFunc(release.History, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return release, errors.Join(errs...)
}

func (r *Release) isRecord(obj *unstructured.Unstructured) bool {
	content := object.Map(obj.Object)
	return content.String("type") == helmmeta.RecordType && obj.GetKind() == "Secret" && obj.GetNamespace() == r.namespace() &&
		labels.SelectorFromValidatedSet(helmmeta.RecordLabels(r.Name)).Matches(labels.Set(content.StringMap("metadata", "labels")))
}

// record is what a plan needs of Helm's record of a revision. The rest is the chart and its values.
type record struct {
	Manifest    string `json:"manifest"`
	ApplyMethod string `json:"apply_method"`
	Hooks       []struct {
		Manifest string `json:"manifest"`
	} `json:"hooks"`
}

func readRecord(secret *unstructured.Unstructured) (Revision, error) {
	// The Secret encodes its value in base64, and Helm had done so already.
	var encoded io.Reader = strings.NewReader(object.Map(secret.Object).String("data", "release"))
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, encoded)))
	var stored record
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, maxRecordBytes)).Decode(&stored) != nil {
		// A decoder's own error may quote the Secret.
		return Revision{}, fmt.Errorf("its data.release is missing, is not as Helm writes it, or unpacks to more than %d MiB", maxRecordBytes>>20)
	}
	// The reader keeps the end of a document that has Helm's heading and a separator after it.
	text := bytes.NewBufferString(stored.Manifest)
	for _, hook := range stored.Hooks {
		fmt.Fprintf(text, "---\n# Source: a hook\n%s\n", strings.TrimSuffix(hook.Manifest, "\n"))
	}
	text.WriteString("---\n")
	set, err := manifest.Read(secret.GetName(), text, manifest.Options{Helm: true})
	if err != nil {
		return Revision{}, err
	}
	revision := newRevision(set)
	revision.ServerSide = stored.ApplyMethod == "ssa"
	return revision, nil
}

// addRevision appends a revision with the manifest and hooks of another, and returns its number.
// Its record is Helm's first write, which a quota or a policy may refuse.
func (x *run) addRevision(ctx context.Context, revision Revision, status Status, serverSide bool) (int, error) {
	revision.Number, revision.Status, revision.ServerSide = x.release.last().Number+1, status, serverSide
	x.release.makeRoom()
	secret := x.release.recordOf(revision)
	if err := inside.AdmitUnstored(x.warningsAbout(ctx, &resource{object: secret}), x.client, secret); err != nil {
		return 0, fmt.Errorf("its new revision is kept in a Secret, which Helm creates before any object: %w", err)
	}
	x.release.History = append(x.release.History, revision)
	return revision.Number, nil
}

// recordOf returns a revision's Secret, without the chart and the times that a real one has.
func (r *Release) recordOf(revision Revision) *unstructured.Unstructured {
	record := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": helmmeta.RecordType, "data": map[string]any{"release": ""},
		"metadata": map[string]any{
			"name": fmt.Sprintf("%s%s.v%d", helmmeta.RecordPrefix, r.Name, revision.Number), "namespace": r.namespace(),
		},
	}}
	record.SetLabels(labels.Merge(helmmeta.RecordLabels(r.Name), labels.Set{"status": string(revision.Status), "version": strconv.Itoa(revision.Number)}))
	return record
}
