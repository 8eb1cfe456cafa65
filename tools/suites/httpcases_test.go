package suites

import (
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/internal/httpcases"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// Package apiserver is held to these cases, and this holds the cases to the truth.
func TestARealServerAnswersAsTheHTTPCasesSay(t *testing.T) {
	config := controlplane.ForTest(t).Config()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := httpcases.All()
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		err := c.Check(client, config.Host)
		for deadline := time.Now().Add(time.Minute); err != nil && i > 0 && cases[i-1].Settles && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond)
			err = c.Check(client, config.Host)
		}
		if err != nil {
			t.Error(err)
		}
	}
}
