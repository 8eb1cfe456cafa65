package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// Overview reads the cluster's version and its discovery.
func (r *Reader) Overview(ctx context.Context) (overview snapshot.Overview, err error) {
	if ctx == nil {
		return overview, errors.New("the context is nil")
	}
	bound := *r.http
	bound.Transport = withContext{ctx, r.http.Transport}
	client, err := discovery.NewDiscoveryClientForConfigAndClient(r.config, &bound)
	if err != nil {
		return overview, err
	}
	var both errgroup.Group
	both.Go(func() error {
		version, err := client.ServerVersion()
		if err != nil {
			return r.overviewFailure("version", err)
		}
		if overview.Version = version.GitVersion; version.EmulationMinor != "" && version.EmulationMinor != strings.TrimSuffix(version.Minor, "+") {
			overview.Version = "v" + version.EmulationMajor + "." + version.EmulationMinor
		}
		return nil
	})
	both.Go(func() error {
		groups, lists, err := client.ServerGroupsAndResources()
		failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err)
		if err != nil && !partly {
			return r.overviewFailure("kinds", err)
		}
		for version := range failed {
			overview.Unavailable = append(overview.Unavailable, version.String())
		}
		slices.Sort(overview.Unavailable)
		overview.Resources = resourcesOf(groups, lists)
		return nil
	})
	err = both.Wait()
	return overview, err
}

// overviewFailure adds the status code, since client-go's discovery words most refusals as "unknown".
func (r *Reader) overviewFailure(part string, err error) error {
	what := fmt.Sprintf("reading the %s of the cluster at %s", part, r.config.Host)
	var answer apierrors.APIStatus
	if apierrors.IsForbidden(err) {
		what += ", which is forbidden; the user may have no credentials"
	} else if errors.As(err, &answer) {
		what += fmt.Sprint(", which answers with the status ", answer.Status().Code)
	}
	return r.failure(what, err)
}

// resourcesOf follows the order of the groups and of their versions, which is the server's preference.
func resourcesOf(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) (resources []snapshot.Resource) {
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			resources = append(resources, resourcesAt(version.GroupVersion, byVersion[version.GroupVersion])...)
		}
	}
	return resources
}

func resourcesAt(apiVersion string, listed []metav1.APIResource) (resources []snapshot.Resource) {
	subresources := map[string][]string{}
	for _, r := range listed {
		if parent, name, found := strings.Cut(r.Name, "/"); found {
			subresources[parent] = append(subresources[parent], name)
		}
	}
	for _, r := range listed {
		if !strings.Contains(r.Name, "/") {
			resources = append(resources, snapshot.Resource{
				APIVersion: apiVersion, Kind: r.Kind, Plural: r.Name, Singular: r.SingularName, ShortNames: r.ShortNames, Categories: r.Categories,
				Subresources: slices.Sorted(slices.Values(subresources[r.Name])), Namespaced: r.Namespaced, Verbs: r.Verbs,
			})
		}
	}
	return resources
}

// withContext ends the requests of client-go's discovery, which takes no context.
type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t withContext) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(request.WithContext(t.ctx))
}
