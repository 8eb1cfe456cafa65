package rules_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// These tests go through the whole pipeline. They hold what a recording cannot: other releases,
// loaded dumps, large objects and our own wording.

func parse(text string) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	return obj, yaml.Unmarshal([]byte(text), obj)
}

func mustParse(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	obj, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func clusterWith(t testing.TB, release string, dump ...string) *cluster.Cluster {
	t.Helper()
	catalog, err := openapi.Release(release)
	if err != nil {
		t.Fatal(err)
	}
	c := cluster.New(cluster.Options{Catalog: catalog})
	for _, text := range dump {
		if err := c.Load(context.Background(), mustParse(t, text)); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// answer is what the cluster says to one apply.
type answer struct {
	object.Map
	err      error
	warnings string
}

func apply(c *cluster.Cluster, obj *unstructured.Unstructured) answer {
	var a answer
	ctx := cluster.WithWarnings(context.Background(), func(text string) { a.warnings += text + "\n" })
	stored, err := c.Apply(ctx, obj, metav1.ApplyOptions{FieldManager: "test", Force: true})
	if a.err = err; err == nil {
		a.Map = stored.Object
	}
	return a
}

// verdict is empty for an accepted write, and else its causes or, without any, its code.
func (a answer) verdict() string {
	var status *apierrors.StatusError
	if !errors.As(a.err, &status) {
		if a.err != nil {
			return a.err.Error()
		}
		return ""
	}
	if status.ErrStatus.Reason != metav1.StatusReasonInvalid {
		return fmt.Sprint(status.ErrStatus.Code)
	}
	var causes []string
	for _, cause := range status.ErrStatus.Details.Causes {
		causes = append(causes, strings.TrimPrefix(string(cause.Type), "FieldValue")+" "+cause.Field)
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), ", ")
}

func service(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: default}, spec: {%s}}", name, spec)
}

func claim(size, rest string) string {
	return `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}, ` + rest + `}, status: {phase: Bound}}`
}

const (
	port      = "selector: {app: web}, ports: [{port: 80}], "
	dualStack = port + `ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv6, IPv4], clusterIP: "fd00::5", clusterIPs: ["fd00::5", 172.20.0.5]`
	driver    = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk}, spec: {nodeAllocatableUpdatePeriodSeconds: 60}}"
	sloppy    = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a, namespace: default}, spec: {ingress: [{from: [{ipBlock: {cidr: 192.0.2.1/24}}]}]}}"
	metrics   = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com},
		spec: {group: example.com, groupPriorityMinimum: 100, versionPriority: 100, %s}}`

	template    = "{apiVersion: v1, kind: PodTemplate, metadata: {name: a, namespace: default}, template: {spec: {containers: [{name: a, image: a}], %s}}}"
	resized     = "initContainers: [{name: i, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}], %s}]"
	restartsAll = `initContainers: [{name: i, image: a, restartPolicy: Always,
		restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [1]}}]}]`
	tokenDriver = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk}, spec: {serviceAccountTokenInSecrets: true, %s}}"

	hinted     = `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1], hints: {%s}}]}`
	limitedPod = `{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: a, resources: {limits: {memory: %s}}}]}}}`
	definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com},
		spec: {group: example.com, scope: Cluster, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, `
	converted    = definition + `schema: {openAPIV3Schema: {type: object}}}], conversion: {strategy: Webhook, webhook: {%s}}}}`
	optionalKeys = definition + `schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, x-kubernetes-list-type: map,
		x-kubernetes-list-map-keys: [name], items: {type: object, properties: {name: {type: string}}}}}}}}]}}`
	deviceClaim = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: a, namespace: default},
		spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, allocationMode: All, tolerations: [{operator: Exists}]}}]}}}`
	deviceTemplate = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: a, namespace: default},
		spec: {spec: {devices: {constraints: [{distinctAttribute: example.com/a}, {matchAttribute: example.com/b}]}}}}`
)

type servedCase struct {
	reason, release, loaded, manifest string
	verdict, warns                    string
	// path, split at dots, has the value want, as fmt prints it.
	path, want string
}

func servedCases() []servedCase {
	six := service("old", port+`clusterIP: "fd00::5", clusterIPs: ["fd00::5"], ipFamilies: [IPv6], ipFamilyPolicy: SingleStack`)
	elsewhere := service("old", "type: NodePort, ports: [{port: 80, nodePort: 8080}], clusterIP: 172.20.0.5, clusterIPs: [172.20.0.5]")
	return []servedCase{
		{reason: "a dual-stack Service keeps its addresses", loaded: service("web", dualStack), manifest: service("web", port), path: "spec.clusterIPs", want: "[fd00::5 172.20.0.5]"},
		{reason: "and gives up the second on request", loaded: service("web", dualStack), manifest: service("web", port+"ipFamilyPolicy: SingleStack"), path: "spec.clusterIPs", want: "[fd00::5]"},
		{reason: "it shows that the cluster has two families", loaded: service("old", dualStack), manifest: service("web", port+"ipFamilyPolicy: PreferDualStack"), path: "spec.ipFamilies", want: "[IPv4 IPv6]"},
		{reason: "an IPv6 cluster gives IPv6", loaded: six, manifest: service("web", port), path: "spec.ipFamilies", want: "[IPv6]"},
		{reason: "a ServiceCIDR shows a family too", loaded: `{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: a}, spec: {cidrs: [10.96.0.0/16, "fd00::/112"]}}`,
			manifest: service("web", port+"ipFamilyPolicy: RequireDualStack"), path: "spec.ipFamilies", want: "[IPv4 IPv6]"},
		{reason: "a Service in other ranges can be applied again", loaded: elsewhere, manifest: service("old", "type: NodePort, ports: [{port: 80}]"), path: "spec.clusterIP", want: "172.20.0.5"},
		{reason: "it lifts the assumed range", loaded: elsewhere, manifest: service("dns", port+"clusterIP: 172.20.0.10"), warns: "service range is not checked"},
		{reason: "and that of node ports", loaded: elsewhere, manifest: service("web", "type: NodePort, ports: [{port: 80, nodePort: 8081}]"), warns: "8081"},
		{reason: "what it holds stays taken", loaded: elsewhere, manifest: service("web", port+"clusterIP: 172.20.0.5"), verdict: "Invalid spec.clusterIPs"},

		{reason: "PreferSameZone is too new", release: "1.33", manifest: service("web", port+"trafficDistribution: PreferSameZone"), verdict: "NotSupported spec.trafficDistribution"},
		{reason: "a name may come to start with a digit", release: "1.36", manifest: service("1st", port)},
		{reason: "a range with host bits comes to be refused", release: "1.36", manifest: sloppy, verdict: "Invalid spec.ingress[0].from[0].ipBlock.cidr"},
		{reason: "unless it is stored already", release: "1.36", loaded: sloppy, manifest: sloppy},
		{reason: "an attributes class is gated", release: "1.33", manifest: claim("1Gi", "volumeAttributesClassName: gold"), warns: "feature gate", path: "spec.volumeAttributesClassName", want: "<nil>"},
		{reason: "a dropped hint counts as a change", release: "1.33", loaded: fmt.Sprintf(hinted, ""), manifest: fmt.Sprintf(hinted, "forNodes: [{name: a}]"), warns: "feature gate", path: "metadata.generation", want: "1"},
		{reason: "a gate that opens later is said to be unverified", release: "1.35", manifest: driver, warns: "not compared", path: "spec.nodeAllocatableUpdatePeriodSeconds", want: "60"},
		{reason: "a default comes with its gate", release: "1.37", manifest: driver, warns: "not compared", path: "spec.preventPodSchedulingIfMissing", want: "false"},
		{reason: "a device constraint slips past its gate", manifest: deviceTemplate, path: "spec.spec.devices.constraints", want: "[map[distinctAttribute:example.com/a] map[matchAttribute:example.com/b]]"},
		{reason: "until the gate is enforced, in templates too", release: "1.35", manifest: deviceTemplate, warns: "distinctAttribute is dropped", verdict: "Required spec.spec.devices.constraints[0].matchAttribute"},
		{reason: "and then opens", release: "1.36", manifest: deviceTemplate, warns: "not compared"},
		{reason: "a device toleration slips past too", manifest: deviceClaim, path: "spec.devices.requests", want: "[map[exactly:map[allocationMode:All deviceClassName:a tolerations:[map[operator:Exists]]] name:a]]"},
		{reason: "and then is dropped", release: "1.35", manifest: deviceClaim, warns: "tolerations is dropped", path: "spec.devices.requests", want: "[map[exactly:map[allocationMode:All deviceClassName:a] name:a]]"},

		{reason: "memory in thousandths is doubted", manifest: fmt.Sprintf(limitedPod, "512m"), warns: "limits[memory]: 512m is no whole number of bytes"},
		{reason: "and a fraction that comes to whole bytes is not", manifest: fmt.Sprintf(limitedPod, "0.5Gi")},
		{reason: "a conversion webhook needs an address", manifest: fmt.Sprintf(converted, "conversionReviewVersions: [v1]"), verdict: "Required spec.conversion.webhookClientConfig"},
		{reason: "and its review versions", manifest: fmt.Sprintf(converted, "clientConfig: {service: {name: a, namespace: b}}"), verdict: "Required spec.conversion.conversionReviewVersions"},
		{reason: "with both it is accepted", manifest: fmt.Sprintf(converted, "conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: b}}")},
		{reason: "a new definition cannot have optional list keys", manifest: optionalKeys, verdict: "Required spec.validation.openAPIV3Schema.properties[spec].items.properties[name].default"},
		{reason: "one that has them can be applied again", loaded: optionalKeys, manifest: optionalKeys},

		{reason: "an unknown class may expand", loaded: claim("1Gi", "storageClassName: fast"), manifest: claim("2Gi", "storageClassName: fast"), warns: "allowVolumeExpansion"},
		{reason: "a claim without a class cannot", loaded: claim("1Gi", ""), manifest: claim("2Gi", ""), verdict: "403"},
		{reason: "an API service has a default port", manifest: fmt.Sprintf(metrics, "version: v1, service: {name: a, namespace: b}"), path: "spec.service.port", want: "443"},
		{reason: "its name is its version and group", manifest: fmt.Sprintf(metrics, "version: v2"), verdict: "Invalid metadata.name"},
	}
}

// laterReleaseCases follow Kubernetes' source, and were compared with no server.
func laterReleaseCases() []servedCase {
	resizedInit, resizedSidecar := fmt.Sprintf(template, fmt.Sprintf(resized, "")), fmt.Sprintf(template, fmt.Sprintf(resized, "restartPolicy: Always"))
	noImage := fmt.Sprintf(template, "volumes: [{name: a, image: {}}]")
	return []servedCase{
		{reason: "an init container may ask for a restart to resize", release: "1.35", manifest: resizedInit},
		{reason: "until that is refused", release: "1.36", manifest: resizedInit, verdict: "Invalid template.spec.initContainers[0].resizePolicy[0].restartPolicy"},
		{reason: "but for one that is stored so", release: "1.36", loaded: resizedInit, manifest: resizedInit},
		{reason: "and for a sidecar", release: "1.36", manifest: resizedSidecar},
		{reason: "a sidecar comes to restart all containers", release: "1.36", manifest: fmt.Sprintf(template, restartsAll), warns: "not compared"},
		{reason: "a template's image volume comes to need a reference", release: "1.37", manifest: noImage, warns: "not compared", verdict: "Required template.spec.volumes[0].image.reference"},
		{reason: "unless it is stored without", release: "1.37", loaded: noImage, manifest: noImage},
		{reason: "tokens in secrets need requests", release: "1.35", manifest: fmt.Sprintf(tokenDriver, ""), warns: "not compared", verdict: "Invalid spec.serviceAccountTokenInSecrets"},
		{reason: "and pass with one", release: "1.35", manifest: fmt.Sprintf(tokenDriver, "tokenRequests: [{audience: a}]"), warns: "not compared"},
	}
}

func TestDumpsAndReleases(t *testing.T) {
	for _, test := range append(servedCases(), laterReleaseCases()...) {
		t.Run(test.reason, func(t *testing.T) {
			got := apply(test.cluster(t), mustParse(t, test.manifest))
			if got.verdict() != test.verdict {
				t.Fatalf("got %q (%v), want %q", got.verdict(), got.err, test.verdict)
			}
			if !strings.Contains(got.warnings, test.warns) || test.warns == "" && got.warnings != "" {
				t.Errorf("warned %q, want %q", got.warnings, test.warns)
			}
			if value := fmt.Sprint(got.Get(strings.Split(test.path, ".")...)); test.path != "" && value != test.want {
				t.Errorf("%s is %s, want %s", test.path, value, test.want)
			}
		})
	}
}

func (c servedCase) cluster(t testing.TB) *cluster.Cluster {
	if c.release == "" {
		c.release = "1.34"
	}
	if c.loaded == "" {
		return clusterWith(t, c.release)
	}
	return clusterWith(t, c.release, c.loaded)
}

func TestAllocationDoesNotDependOnOrder(t *testing.T) {
	allocate := func(names ...string) map[string]string {
		c, given := clusterWith(t, "1.34"), map[string]string{}
		for _, name := range names {
			got := apply(c, mustParse(t, service(name, port+"type: NodePort")))
			if got.err != nil {
				t.Fatal(got.err)
			}
			given[name] = fmt.Sprint(got.Get("spec", "clusterIP"), got.Get("spec", "ports"))
		}
		return given
	}
	if forward, back := allocate("a", "b", "c"), allocate("c", "b", "a"); fmt.Sprint(forward) != fmt.Sprint(back) {
		t.Errorf("got %v one way and %v the other", forward, back)
	}
}

func TestEveryNodePortIsGivenOnceAndThenNoMore(t *testing.T) {
	const services, portsEach = 16, 173 // 2,768 in all
	var ports []string
	for i := range portsEach {
		ports = append(ports, fmt.Sprintf("{name: p%d, port: %d}", i, i+1))
	}
	c, given := clusterWith(t, "1.34"), map[int64]bool{}
	obj := mustParse(t, service("web", "type: NodePort, ports: ["+strings.Join(ports, ",")+"]"))
	for i := range services {
		obj.SetName(fmt.Sprint("web", i))
		for _, port := range apply(c, obj).Maps("spec", "ports") {
			if number := port.Int("nodePort"); number >= 30000 && number <= 32767 {
				given[number] = true
			}
		}
	}
	if len(given) != services*portsEach {
		t.Errorf("%d different ports were given, want %d", len(given), services*portsEach)
	}
	if got := apply(c, mustParse(t, service("last", port+"type: NodePort"))); got.verdict() != "500" {
		t.Errorf("one more got %v", got.err)
	}
}

func TestDataLimit(t *testing.T) {
	tests := []struct {
		reason, kind, field, verdict string
		size                         int
	}{
		{"exactly 1 MiB fits", "ConfigMap", "data", "", 1 << 20},
		{"one byte more does not", "ConfigMap", "data", "TooLong []", 1<<20 + 1},
		{"a Secret is measured before base64", "Secret", "stringData", "", 1 << 20},
		{"and has the same limit", "Secret", "stringData", "TooLong data", 1<<20 + 1},
	}
	for _, test := range tests {
		obj := mustParse(t, "{apiVersion: v1, kind: "+test.kind+", metadata: {name: big}}")
		obj.Object[test.field] = map[string]any{"a": "x", "b": strings.Repeat("x", test.size-1)}
		if got := apply(clusterWith(t, "1.34"), obj).verdict(); got != test.verdict {
			t.Errorf("%s: got %q, want %q", test.reason, got, test.verdict)
		}
	}
}

func TestRefusalsKeepASecretsValues(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}, %s}"
	c := clusterWith(t, "1.34", fmt.Sprintf(secret, "immutable: true, data: {a: aHVudGVyMg==}"))
	for _, body := range []string{
		"stringData: {a: hunter22}", "stringData: {a/b: hunter2}", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}",
	} {
		got := apply(c, mustParse(t, fmt.Sprintf(secret, body)))
		if said := fmt.Sprint(got.err, got.warnings); got.err == nil || strings.Contains(said, "hunter") || strings.Contains(said, "aHVudGVy") {
			t.Errorf("%s: got %s", body, said)
		}
	}
}

func BenchmarkTenThousandServices(b *testing.B) {
	obj := mustParse(b, service("web", port))
	for b.Loop() {
		c := clusterWith(b, "1.34")
		for i := range 10_000 {
			obj.SetName(fmt.Sprint("web", i))
			if got := apply(c, obj); got.err != nil {
				b.Fatal(got.err)
			}
		}
	}
}

// A dump is not validated, so the rules meet stored objects that no server would hold.
func FuzzApplyOverDump(f *testing.F) {
	for _, test := range servedCases() {
		f.Add(test.loaded, test.manifest)
	}
	f.Fuzz(func(t *testing.T, loaded, manifest string) {
		c := clusterWith(t, "1.34")
		if obj, err := parse(loaded); err == nil {
			_ = c.Load(context.Background(), obj) // a refused dump leaves an empty cluster, which serves as well
		}
		obj, err := parse(manifest)
		if err != nil {
			return
		}
		var status *apierrors.StatusError
		if got := apply(c, obj); got.err != nil && (!errors.As(got.err, &status) || strings.Contains(got.err.Error(), "runtime error")) {
			t.Errorf("got %v", got.err)
		}
	})
}
