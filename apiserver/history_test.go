package apiserver_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreconfig "k8s.io/client-go/applyconfigurations/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/openapi"
)

// historian writes to a server as the program "tester", and asks it why.
type historian struct {
	t      *testing.T
	server *apiserver.Server
	*typedcorev1.CoreV1Client
}

func newHistorian(t *testing.T, options apiserver.Options) historian {
	server := apiserver.Start(t, options)
	config := server.Config()
	config.UserAgent = "tester/v1"
	return historian{t, server, typedcorev1.NewForConfigOrDie(config)}
}

func (h historian) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h historian) apply(name, manager, key, value string) *corev1.ConfigMap {
	h.t.Helper()
	manifest := coreconfig.ConfigMap(name, "default").WithData(map[string]string{key: value})
	stored, err := h.ConfigMaps("default").Apply(h.t.Context(), manifest, metav1.ApplyOptions{FieldManager: manager})
	h.check(err)
	return stored
}

func (h historian) ask(kind, name, path string) (*apiserver.History, error) {
	return h.server.History(h.t.Context(), corev1.SchemeGroupVersion.WithKind(kind), types.NamespacedName{Namespace: "default", Name: name}, path)
}

func (h historian) expect(name, path string, want ...string) *apiserver.History {
	h.t.Helper()
	history, err := h.ask("ConfigMap", name, path)
	h.check(err)
	if diff := cmp.Diff(want, strings.Split(strings.TrimSpace(history.String()), "\n")); diff != "" {
		h.t.Error(diff)
	}
	return history
}

func TestAHistoryNamesEachWriter(t *testing.T) {
	h := newHistorian(t, apiserver.Options{})
	h.apply("a", "gitops", "mode", "fast")
	h.apply("a", "other", "unrelated", "x")
	h.apply("b", "other", "mode", "elsewhere")
	shared := h.apply("a", "sharer", "mode", "fast")
	for _, options := range []metav1.PatchOptions{{DryRun: []string{metav1.DryRunAll}, FieldManager: "dry"}, {}} {
		_, err := h.ConfigMaps("default").Patch(t.Context(), "a", types.MergePatchType, []byte(`{"data":{"mode":"slow"}}`), options)
		h.check(err)
	}
	h.check(h.ConfigMaps("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	h.apply("a", "gitops", "mode", "again")

	history := h.expect("a", ".data.mode",
		`apply by gitops: (none) -> "fast", owned by gitops`,
		`apply by sharer: "fast", owned by gitops, sharer`,
		`patch by tester: "fast" -> "slow", owned by tester`,
		`delete by tester: "slow" -> (none), owned by nobody`,
		`apply by gitops: (none) -> "again", owned by gitops`)
	if got := history.Changes[1]; got.Manager != "sharer" || got.Verb != "apply" || got.Write != 2 || got.ResourceVersion != shared.ResourceVersion {
		t.Errorf("the second change is %+v", got)
	}
	if all, err := h.ask("ConfigMap", "a", ".metadata.resourceVersion"); err != nil || len(all.Changes) != 6 {
		t.Errorf("each of the 6 writes changes the resourceVersion, but its history is %v (%v)", all, err)
	}
}

func TestAHistoryShowsTheCollector(t *testing.T) {
	h := newHistorian(t, apiserver.Options{Stock: true})
	owner, dependent := h.apply("owner", "gitops", "a", "1"), h.apply("dependent", "gitops", "a", "1")
	dependent.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}}
	_, err := h.ConfigMaps("default").Update(t.Context(), dependent, metav1.UpdateOptions{})
	h.check(err)
	h.check(h.ConfigMaps("default").Delete(t.Context(), owner.Name, metav1.DeleteOptions{}))
	h.expect("dependent", ".data.a",
		`apply by gitops: (none) -> "1", owned by gitops`,
		`delete by kube-controller-manager, because of ConfigMap default/owner: "1" -> (none), owned by nobody`)
}

func TestAHistorySaysThatItHasForgotten(t *testing.T) {
	h := newHistorian(t, apiserver.Options{})
	h.apply("changed", "gitops", "a", "1")
	h.apply("untouched", "gitops", "a", "1")
	for round := range 12 {
		h.apply("large", "gitops", "a", strings.Repeat("x", 1_000_000-round))
	}
	h.apply("changed", "gitops", "a", "2")
	h.apply("new", "gitops", "a", "1")

	const forgotten = "(earlier writes are forgotten)"
	h.expect("changed", ".data.a", forgotten, `apply by gitops: "1" -> "2", owned by gitops`)
	h.expect("untouched", ".data.a", forgotten)
	h.expect("perhaps-deleted", ".data.a", forgotten)
	h.expect("new", ".data.a", `apply by gitops: (none) -> "1", owned by gitops`)
}

func TestAHistoryMasksASecretAndRefusesATypo(t *testing.T) {
	h := newHistorian(t, apiserver.Options{})
	secret := coreconfig.Secret("a", "default").WithData(map[string][]byte{"password": []byte("hunter2")})
	_, err := h.Secrets("default").Apply(t.Context(), secret, metav1.ApplyOptions{FieldManager: "gitops"})
	h.check(err)
	history, err := h.ask("Secret", "a", ".data.password")
	if h.check(err); len(history.Changes) != 1 || strings.Contains(string(history.Changes[0].After), "aHVudGVyMg") {
		t.Errorf("the history is %s", history)
	}
	var noField *openapi.FieldError
	if _, err := h.ask("Secret", "a", ".date"); !errors.As(err, &noField) {
		t.Errorf("a wrong path gave %v", err)
	}
	if _, err := h.ask("Secret", "b", ".data"); !apierrors.IsNotFound(err) {
		t.Errorf("a wrong name gave %v", err)
	}
}
