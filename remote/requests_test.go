package remote_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fill stores objects named n0, n1 and so on, which is quicker than to apply them.
func (l *lab) fill(count int, document string) {
	model := setOf(l.t, document).Unstructured()[0]
	objects := make([]*unstructured.Unstructured, count)
	for i := range objects {
		objects[i] = model.DeepCopy()
		objects[i].SetName(fmt.Sprint("n", i))
	}
	if err := l.cluster.Load(l.t.Context(), objects...); err != nil {
		l.t.Fatal(err)
	}
}

func changed(name string) string { return configMap(name, "new") }

func TestRequestsDoNotGrowWithTheCluster(t *testing.T) {
	sentFor := func(size, planned int) []string {
		l := newLab(t)
		l.fill(size, configMap("any", "old"))
		if got := summary(l.plan(numbered(planned, changed)...)); strings.Count(got, "configured") != planned {
			t.Fatal(got)
		}
		return slices.Sorted(slices.Values(l.sent("")))
	}
	small, large := sentFor(1, 1), sentFor(10_000, 1)
	if !slices.Equal(small, large) || len(large) > 12 || slices.ContainsFunc(large, func(uri string) bool { return strings.Contains(uri, "configmaps?") }) {
		t.Errorf("one object alone took %q, and one of 10,000 %q", small, large)
	}
	// One short page shows that a list would not pay.
	if few := sentFor(10_000, 10); len(few) > len(large)+10 || slices.ContainsFunc(few, func(uri string) bool { return strings.Contains(uri, "namespaces?") }) {
		t.Errorf("ten objects of 10,000 took %q", few)
	}
}

func TestManyObjectsAreListedInPages(t *testing.T) {
	l := newLab(t)
	l.fill(1100, configMap("any", "old"))
	documents := numbered(100, func(name string) string { return changed(name + "0") })[1:]
	documents = append(documents, changed("n1099"), changed("absent"))
	for _, c := range []struct {
		about    string
		prepare  func()
		requests int
	}{
		{"three pages", func() {}, 3},
		{"a page that has expired, and then all at once", func() { l.refuse(http.StatusGone, metav1.StatusReasonExpired, "continue=") }, 3},
		{"no right to list, so one by one", func() { l.forbid("configmaps?") }, 1 + len(documents)},
	} {
		c.prepare()
		got := summary(l.plan(documents...))
		if sent := l.sent("configmaps"); len(sent) != c.requests || strings.Count(got, "configured") != 100 || !strings.HasSuffix(got, "absent created") {
			t.Errorf("%s: %s after %q", c.about, got, sent)
		}
	}
}

func TestNoSecretIsReadThatWasNotAskedFor(t *testing.T) {
	l := newLab(t)
	l.plan(numbered(20, func(name string) string { return `{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `}}` })...)
	if byName := l.sent("/secrets/n"); len(byName) != 20 || len(l.sent("secrets")) != 20 {
		t.Errorf("sent %q", l.sent("secrets"))
	}
}
