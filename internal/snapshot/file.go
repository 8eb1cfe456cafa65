package snapshot

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// A saved file is a List, as any dump is. Its first items are parts of our own, and the rest are the objects.
const (
	fileVersion = inside.SavedGroup + "/v1"

	// answersPerPart keeps an item within what package manifest reads.
	answersPerPart = 5000
)

// part is an item that is no object of the cluster. Each has one of the fields below Metadata.
type part struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`

	Overview *Overview     `json:"overview,omitempty"`
	Answers  []savedAnswer `json:"answers,omitempty"`
	// Document is the OpenAPI of the API version that the part is named for.
	Document string `json:"document,omitempty"`
	// Elsewhere is an object of [Snapshot.Add].
	Elsewhere map[string]any `json:"elsewhere,omitempty"`
	// Unread is a gap of [Snapshot.Add].
	Unread *inside.Unread `json:"unread,omitempty"`
}

// savedAnswer is a question that was asked. Without Unread, the file has all of its answer.
type savedAnswer struct {
	Group     string         `json:"group,omitempty"`
	Kind      string         `json:"kind,omitempty"`
	Namespace string         `json:"namespace,omitempty"`
	Name      string         `json:"name,omitempty"`
	Labels    string         `json:"labels,omitempty"`
	Owner     string         `json:"owner,omitempty"`
	Unread    *inside.Unread `json:"unread,omitempty"`
}

// Save writes all that was read, what was found absent and what could not be read.
func (s *Snapshot) Save(w io.Writer) error {
	if err := s.Err(); err != nil {
		return err
	}
	var items []any
	for _, p := range s.parts() {
		items = append(items, p)
	}
	for _, obj := range s.Objects() {
		items = append(items, obj.Object)
	}
	out := bufio.NewWriter(w)
	lead := `{"apiVersion":"v1","kind":"List","items":[`
	for _, item := range items {
		line, err := json.Marshal(item)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n%s", lead, line)
		lead = ","
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

func (s *Snapshot) parts() (parts []part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	add := func(kind, name string, p part) {
		p.APIVersion, p.Kind, p.Metadata.Name = fileVersion, kind, cmp.Or(name, fmt.Sprint("part-", len(parts)))
		parts = append(parts, p)
	}
	add("Overview", "", part{Overview: &s.overview})
	var answers []savedAnswer
	for _, q := range slices.SortedFunc(maps.Keys(s.asked), func(a, b inside.Question) int {
		return cmp.Or(a.Compare(b.ID), strings.Compare(a.Labels, b.Labels), strings.Compare(a.Owner, b.Owner))
	}) {
		answers = append(answers, savedAnswer{q.Group, q.Kind, q.Namespace, q.Name, q.Labels, q.Owner, s.asked[q]})
	}
	for some := range slices.Chunk(answers, answersPerPart) {
		add("Answers", "", part{Answers: some})
	}
	for _, version := range slices.Sorted(maps.Keys(s.documents)) {
		add("OpenAPI", version, part{Document: string(s.documents[version])})
	}
	for _, obj := range s.elsewhere {
		add("Elsewhere", "", part{Elsewhere: obj.Object})
	}
	for _, gap := range s.unreadElsewhere {
		add("Elsewhere", "", part{Unread: gap})
	}
	return parts
}

// Saved returns the snapshot that a dump's objects are, if they are from [Snapshot.Save]. Objects
// of other dumps among them count as read.
func Saved(live []*unstructured.Unstructured) (s *Snapshot, isSaved bool, err error) {
	var parts []part
	var objects []*unstructured.Unstructured
	var overviews []Overview
	for _, obj := range live {
		if obj == nil {
			continue
		}
		if !inside.IsSavedPart(obj) {
			objects = append(objects, obj)
			continue
		}
		p, err := readPart(obj)
		if err != nil {
			return nil, true, fmt.Errorf("reading a saved file: %w", err)
		}
		if parts = append(parts, p); p.Overview != nil {
			overviews = append(overviews, *p.Overview)
		}
	}
	switch {
	case len(parts) == 0:
		return nil, false, nil
	case len(overviews) == 0:
		return nil, true, errors.New("reading a saved file: its first item, the Overview, is missing; save it again")
	case len(overviews) > 1:
		return nil, true, errors.New("a saved file is one reading of one cluster, so give only one")
	}
	s = New(nil, overviews[0])
	slices.Reverse(objects) // of two with one name the later counts, as in any dump
	s.keep(objects...)
	for _, p := range parts {
		s.restore(p)
	}
	return s, true, nil
}

func readPart(obj *unstructured.Unstructured) (p part, err error) {
	if obj.GetAPIVersion() != fileVersion {
		return p, fmt.Errorf("its format is %s, and this kubeapply reads %s; use a newer one", obj.GetAPIVersion(), fileVersion)
	}
	text, err := json.Marshal(obj.Object)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(text, &p)
	}
	if err != nil {
		return p, fmt.Errorf("%s: %w", object.Name(obj.Object), err)
	}
	return p, nil
}

func (s *Snapshot) restore(p part) {
	for _, a := range p.Answers {
		id := object.ID{GroupKind: runtimeschema.GroupKind{Group: a.Group, Kind: a.Kind}, Namespace: a.Namespace, Name: a.Name}
		s.asked[inside.Question{ID: id, Labels: a.Labels, Owner: a.Owner}] = a.Unread
	}
	if p.Document != "" {
		s.documents[p.Metadata.Name] = []byte(p.Document)
	}
	if p.Elsewhere != nil {
		s.Add(nil, &unstructured.Unstructured{Object: p.Elsewhere})
	}
	if p.Unread != nil {
		s.Add([]*inside.Unread{p.Unread})
	}
}
