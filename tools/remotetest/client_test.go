package remotetest

import (
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/remote"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

const (
	namespace  = `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`
	role       = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`
	definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, default: 1}, colour: {type: string}}}}}}}]}}`
)

func widget(spec string) string {
	return `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {` + spec + `}}`
}

func configMap(name, rest string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, ` + rest + `}`
}

func deployment(spec, env string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {` + spec + `, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1", env: [` + env + `]}]}}}}`
}

type options = applyset.Options

type step struct {
	about     string
	verb      func(context.Context, applyset.Client, *manifest.Set, options) (*applyset.Report, error)
	options   options
	documents []string
	want      string // the actions, so that the two sides cannot agree by both failing
}

func story() []step {
	apply, files := applyset.Apply, func(documents ...string) []string { return documents }
	set := options{Namespace: "shop", ApplySet: "app", DependenciesFirst: true}
	setDryRun, setServerSide := set, set
	setDryRun.DryRun, setServerSide.ServerSide = applyset.DryRunServer, true
	const two, one = `{name: A, value: a}, {name: B, value: b}`, `{name: A, value: a}`
	return []step{
		{"a release with its namespace and definition", apply, set, files(widget("colour: red"), service, role, definition, namespace), "created created created created created"},
		{"a failure prunes nothing", apply, set, files(widget("size: big"), definition, namespace), "failed unchanged unchanged"},
		{"a dry run of pruning", apply, setDryRun, files(widget("size: 2"), definition, namespace), "configured unchanged unchanged pruned pruned"},
		{"pruning, server-side", apply, setServerSide, files(widget("colour: blue"), namespace, definition), "configured configured configured pruned pruned"},
		{"create", applyset.Create, options{SaveConfig: true}, files(deployment("replicas: 3", two)), "created"},
		{"create again", applyset.Create, options{}, files(deployment("replicas: 3", two)), "failed"},
		{"an autoscaler", apply, options{ServerSide: true, ForceConflicts: true, Manager: "hpa"},
			files(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 5}}`), "configured"},
		{"overwrite off", apply, options{NoOverwrite: true}, files(deployment("replicas: 3", two)), "failed"},
		{"a conflict", apply, options{ServerSide: true}, files(deployment("replicas: 3", two)), "failed"},
		{"the revert", apply, options{}, files(deployment("replicas: 3", two)), "configured"},
		{"the migration", apply, options{ServerSide: true}, files(deployment("replicas: 3", one)), "configured"},
		{"a no-op", apply, options{ServerSide: true}, files(deployment("replicas: 3", one)), "unchanged"},
		{"status", apply, options{ServerSide: true, Subresource: "status", Manager: "controller"},
			files(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, status: {replicas: 3}}`), "configured"},
		{"replace", applyset.Replace, options{}, files(deployment("paused: true", one), configMap("none", "data: {}")), "replaced failed"},
		{"going on past refusals", apply, options{}, files(configMap("a", "data: {a: 1}"), `{apiVersion: v1, kind: configmap, metadata: {name: b}}`, configMap("c", "immutable: true")), "failed failed created"},
		{"a warning", apply, options{Validate: applyset.ValidateWarn}, files(configMap("d", "extra: 1")), "created"},
		{"an immutable object", apply, options{}, files(configMap("c", "immutable: true, data: {a: b}")), "failed"},
		{"force", apply, options{Force: true}, files(configMap("c", "immutable: true, data: {a: b}")), "configured"},
		{"a client dry run", apply, options{DryRun: applyset.DryRunClient}, files(configMap("c", "data: {}"), configMap("e", "data: {}")), "configured created"},
	}
}

func TestSameResultsAsCluster(t *testing.T) {
	server, err := remote.New(controlplane.ForTest(t).Config())
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := server.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	model := cluster.New(cluster.Options{Catalog: catalog})
	for _, s := range story() {
		text := "# a release\n" + strings.Join(s.documents, "\n---\n")
		set, err := manifest.Read("app.yaml", strings.NewReader(text), manifest.Options{})
		if err != nil || set.Err() != nil {
			t.Fatal(s.about, err, set.Err())
		}
		onServer, _ := s.verb(t.Context(), server, set, s.options)
		onModel, _ := s.verb(t.Context(), model, set, s.options)
		if actions(onServer) != s.want || actions(onModel) != s.want || len(onServer.Warnings) != len(onModel.Warnings) {
			t.Fatalf("%s: want %s\nserver:  %s %q\ncluster: %s %q", s.about, s.want, actions(onServer), onServer.Warnings, actions(onModel), onModel.Warnings)
		}
		for _, difference := range transcript.Compare(steps(t, onServer), steps(t, onModel), transcript.Given(text)) {
			t.Errorf("%s: %s", s.about, difference)
		}
	}
}

func actions(report *applyset.Report) string {
	var words []string
	for _, result := range report.Results {
		words = append(words, string(result.Action))
	}
	return strings.Join(words, " ")
}

// steps turns each result into a step of a transcript, to be compared as recordings are.
func steps(t *testing.T, report *applyset.Report) (all []map[string]any) {
	for _, result := range report.Results {
		fields := map[string]any{"ok": result.Err == nil, "output": []string{result.Output}}
		if result.After != nil {
			fields["returned"] = []any{result.After}
		}
		if result.Patch != nil {
			fields["patches"] = []string{string(result.Patch.Data)}
		}
		if status := apierrors.APIStatus(nil); errors.As(result.Err, &status) {
			fields["errors"] = []any{status.Status()}
		}
		converted, err := transcript.StepOf(fields)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, converted)
	}
	return all
}
