package writes

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// tiers is an operator's webhook: a ConfigMap gets a tier, which cannot change.
type tiers struct{}

func (tiers) Default(_ context.Context, settings *corev1.ConfigMap) error {
	if settings.Data["tier"] == "" {
		settings.Data = map[string]string{"tier": "free"}
	}
	return nil
}

func (tiers) ValidateCreate(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (tiers) ValidateUpdate(_ context.Context, old, next *corev1.ConfigMap) (admission.Warnings, error) {
	if old.Data["tier"] != next.Data["tier"] {
		return nil, errors.New("the tier is fixed")
	}
	return nil, nil
}

func (tiers) ValidateDelete(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, errors.New("it is in use")
}

func TestAWebhookSuiteOfEnvtestRuns(t *testing.T) {
	log.SetLogger(log.Log.WithSink(log.NullLogSink{}))
	config := apiserver.Start(t, apiserver.Options{CallWebhooks: true}).Config()
	install := envtest.WebhookInstallOptions{Paths: []string{"testdata/webhooks.yaml"}}
	if err := install.Install(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = install.Cleanup() })

	webhooks := webhook.NewServer(webhook.Options{Host: install.LocalServingHost, Port: install.LocalServingPort, CertDir: install.LocalServingCertDir})
	webhooks.Register("/default", admission.WithDefaulter[*corev1.ConfigMap](scheme.Scheme, tiers{}))
	webhooks.Register("/validate", admission.WithValidator[*corev1.ConfigMap](scheme.Scheme, tiers{}))
	stopped := make(chan error)
	go func() { stopped <- webhooks.Start(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	if err := server.Await(t.Context(), "the webhook server", func() bool { return webhooks.StartedChecker()(nil) == nil }); err != nil {
		t.Fatal(err)
	}

	c := must(client.New(config, client.Options{}))
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "settings-"}}
	if err := c.Create(t.Context(), settings); err != nil || settings.Data["tier"] != "free" {
		t.Fatalf("the new object is %v: %v", settings, err)
	}
	settings.Data["tier"] = "gold"
	for why, err := range map[string]error{"the tier is fixed": c.Update(t.Context(), settings), "it is in use": c.Delete(t.Context(), settings)} {
		if want := `admission webhook "validate.example.com" denied the request: ` + why; !apierrors.IsForbidden(err) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
