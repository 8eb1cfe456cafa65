package apiserver_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
)

func TestAHundredServersRunAtOnce(t *testing.T) {
	var all errgroup.Group
	for i := range 100 {
		client := typedcorev1.NewForConfigOrDie(apiserver.Start(t, apiserver.Options{}).Config()).ConfigMaps("default")
		all.Go(func() error {
			own := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "same"}, Data: map[string]string{"server": strconv.Itoa(i)}}
			if _, err := client.Create(t.Context(), own, metav1.CreateOptions{}); err != nil {
				return err
			}
			list, err := client.List(t.Context(), metav1.ListOptions{})
			if err == nil && (len(list.Items) != 1 || list.Items[0].Data["server"] != own.Data["server"]) {
				return fmt.Errorf("server %d has %v", i, list.Items)
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		t.Error(err)
	}
}

// The watchers only look for each event's resourceVersion, since decoding two million would take minutes.
func TestTwoHundredWatchersSeeAllConcurrentWritesInOrder(t *testing.T) {
	const watchers, writers, writes = 200, 8, 10_000
	config := apiserver.Start(t, apiserver.Options{}).Config()
	client := typedcorev1.NewForConfigOrDie(config).ConfigMaps("default")
	empty, err := client.List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	start, _ := strconv.Atoi(empty.ResourceVersion)
	transport, err := rest.TransportFor(config)
	if err != nil {
		t.Fatal(err)
	}
	all, ctx := errgroup.WithContext(t.Context())
	for range watchers {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/api/v1/configmaps?watch=1&resourceVersion="+empty.ResourceVersion, nil)
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		all.Go(func() error {
			events := bufio.NewScanner(response.Body)
			for i := range writes {
				if want := fmt.Appendf(nil, `"resourceVersion":"%d"`, start+i+1); !events.Scan() || !bytes.Contains(events.Bytes(), want) {
					return fmt.Errorf("event %d should have %s, and is %q (%w)", i, want, events.Text(), events.Err())
				}
			}
			return nil
		})
	}
	for writer := range writers {
		all.Go(func() (err error) {
			for i := 0; i < writes/writers && err == nil; i++ {
				_, err = client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(writer, "-", i)}}, metav1.CreateOptions{})
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		t.Error(err)
	}
}
