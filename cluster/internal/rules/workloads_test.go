package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
)

// workload is a write that has been through its kind's rules.
type workload struct {
	*Write
	faults   field.ErrorList
	warnings []string
}

func decodeWorkload(release, text string) (*schema.Kind, object.Map, error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, nil, err
	}
	parsed, err := object.ParseJSON(data)
	if err != nil {
		return nil, nil, err
	}
	catalog, err := openapi.Release(release)
	if err != nil {
		return nil, nil, err
	}
	content := &unstructured.Unstructured{Object: object.AsMap(parsed)}
	handle, err := catalog.Kind(content.GroupVersionKind())
	if err != nil {
		return nil, nil, err
	}
	kind := schema.Of(handle)
	decoded, unknown, err := typed.Decode(kind, content.Object)
	if err != nil {
		return nil, nil, err
	}
	if len(unknown) > 0 {
		return nil, nil, fmt.Errorf("unknown fields %v", unknown)
	}
	Default(kind, decoded)
	return kind, decoded, nil
}

// writeWorkload runs the rules on a manifest; stored is empty for a create.
func writeWorkload(t testing.TB, release, stored, manifest string) *workload {
	t.Helper()
	kind, obj, err := decodeWorkload(release, manifest)
	if err != nil {
		t.Fatal(err)
	}
	var old object.Map
	if stored != "" {
		if _, old, err = decodeWorkload(release, stored); err != nil {
			t.Fatal(err)
		}
	}
	return runRules(&Write{Kind: kind, Object: obj, Old: old})
}

func runRules(w *Write) *workload {
	result := &workload{Write: w}
	w.Warn = func(text string) { result.warnings = append(result.warnings, text) }
	w.Unchecked = func(_, text string) { w.Warn(text) }
	w.LearnServices = func(bool) {}
	w.HolderOf = func(string) object.ID { return object.ID{} }
	kind, _ := For(w.Kind.GVK.GroupKind())
	DropGated(w)
	if kind.Prepare != nil {
		kind.Prepare(w)
	}
	result.faults = kind.Check(w)
	return result
}

func (w *workload) causes() []string {
	var causes []string
	for _, fault := range w.faults {
		causes = append(causes, strings.TrimPrefix(string(fault.Type), "FieldValue")+" "+fault.Field)
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

// podWith, controllerWith and jobWith take the inside of flow maps, each ending in a comma.
func podWith(spec, container string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {%s containers: [{%s name: web, image: nginx}]}}", spec, container)
}

func controllerWith(kind, spec, pod, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {%s containers: [{%s name: web, image: nginx}]}}}}`, kind, spec, pod, container)
}

func jobWith(spec, container string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {%s manualSelector: true, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [{%s name: web, image: nginx}]}}}}`, spec, container)
}

func cronJobWith(spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: web},
		spec: {%s jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: web, image: nginx}]}}}}}}`, spec)
}

func autoscalerWith(spec string) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
		spec: {%s maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, spec)
}

// The recorded scenarios cover 1.34. These are the rules that depend on the release, or on a
// stored object that 1.34 would not create.
func TestWorkloadCauses(t *testing.T) {
	const (
		strayMount  = "volumeMounts: [{name: absent, mountPath: /a}],"
		hostSysctl  = "hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: '1'}]},"
		moreCPU     = "resources: {limits: {cpu: 1}},"
		queueMetric = "minReplicas: 0, metrics: [{type: External, external: {metric: {name: q}, target: {type: Value, value: 1}}}],"
	)
	for _, test := range []struct {
		reason, release, stored, manifest string
		want                              []string
	}{
		{"1.33 does not look inside a StatefulSet's pods", "1.33", "", controllerWith("StatefulSet", "", "", strayMount), nil},
		{"1.34 does", "1.34", "", controllerWith("StatefulSet", "", "", strayMount),
			[]string{"NotFound spec.template.spec.containers[0].volumeMounts[0].name"}},
		{"a StatefulSet from before that can still be scaled", "1.34",
			controllerWith("StatefulSet", "", "", strayMount), controllerWith("StatefulSet", "replicas: 3,", "", strayMount), nil},
		{"a young rule is waived for an object that already breaks it", "1.34",
			controllerWith("Deployment", "", hostSysctl, ""), controllerWith("Deployment", "replicas: 3,", hostSysctl, ""), nil},
		{"but not for one that starts to", "1.34", controllerWith("Deployment", "", "", ""), controllerWith("Deployment", "", hostSysctl, ""),
			[]string{"Invalid spec.template.spec.securityContext.sysctls[0].name"}},
		{"and an old rule is never waived", "1.34", controllerWith("Deployment", "", "", strayMount), controllerWith("Deployment", "", "", strayMount),
			[]string{"NotFound spec.template.spec.containers[0].volumeMounts[0].name"}},
		{"1.33 refuses a container's restartPolicy", "1.33", "", podWith("", "restartPolicy: Never,"), []string{"Forbidden spec.containers[0].restartPolicy"}},
		{"1.35 takes it", "1.35", "", podWith("", "restartPolicy: Never,"), nil},
		{"a StatefulSet's immutable fields are reported together", "1.34",
			controllerWith("StatefulSet", "", "", ""), controllerWith("StatefulSet", "serviceName: db,", "", ""), []string{"Forbidden spec"}},
		{"1.37 names each", "1.37", controllerWith("StatefulSet", "", "", ""), controllerWith("StatefulSet", "serviceName: db,", "", ""),
			[]string{"Invalid spec.serviceName"}},
		{"a suspended Job keeps its resources", "1.35", jobWith("suspend: true,", ""), jobWith("suspend: true,", moreCPU), []string{"Invalid spec.template"}},
		{"until 1.36", "1.36", jobWith("suspend: true,", ""), jobWith("suspend: true,", moreCPU), nil},
		{"which still fixes the rest", "1.36", jobWith("suspend: true,", ""), jobWith("suspend: true,", "args: [a],"), []string{"Invalid spec.template.spec"}},
		{"an autoscaler needs a replica", "1.36", "", autoscalerWith(queueMetric), []string{"Invalid spec.minReplicas"}},
		{"until 1.37", "1.37", "", autoscalerWith(queueMetric), nil},
		{"a schedule keeps a zone that it has", "1.34", cronJobWith("schedule: 'TZ=UTC 0 0 * * *',"), cronJobWith("schedule: 'TZ=UTC 0 1 * * *',"), nil},
		{"a zone with nothing after it is refused, and does not panic", "1.34", "", cronJobWith("schedule: TZ=UTC,"), []string{"Invalid spec.schedule"}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			if got := writeWorkload(t, test.release, test.stored, test.manifest).causes(); !slices.Equal(got, test.want) {
				t.Errorf("causes = %q, want %q", got, test.want)
			}
		})
	}
}

func TestWorkloadsByRelease(t *testing.T) {
	const imageVolume = "volumes: [{name: model, image: {reference: 'model:1'}}],"
	statefulSet, pod := controllerWith("StatefulSet", "", "", ""), podWith("hostnameOverride: a,", "")
	for _, test := range []struct {
		reason, release, stored, manifest, path string
		want                                    any
		warning                                 string
	}{
		{"a field whose gate is off is dropped, with a word", "1.34", "", pod, "spec.hostnameOverride", nil, "hostnameOverride is dropped"},
		{"unless the stored object has it", "1.34", pod, pod, "spec.hostnameOverride", "a", ""},
		{"a gate that only an unverified release has on is doubted", "1.35", "", pod, "spec.hostnameOverride", "a", "not compared with a real server"},
		{"an image volume goes whole", "1.34", "", podWith(imageVolume, ""), "spec.volumes", nil, "image volume"},
		{"and later gets a pull policy", "1.35", "", podWith(imageVolume, ""), "spec.volumes",
			[]any{map[string]any{"name": "model", "image": map[string]any{"reference": "model:1", "pullPolicy": "IfNotPresent"}}}, "image volume"},
		{"a StatefulSet has no maxUnavailable", "1.36", "", statefulSet, "spec.updateStrategy.rollingUpdate.maxUnavailable", nil, ""},
		{"until 1.37, and that default needs no warning", "1.37", "", statefulSet, "spec.updateStrategy.rollingUpdate.maxUnavailable", int64(1), ""},
		{"an autoscaler has no generation", "1.36", "", autoscalerWith(""), "metadata.generation", nil, ""},
		{"until 1.37", "1.37", "", autoscalerWith(""), "metadata.generation", int64(1), ""},
		{"1.33 mirrors an AppArmor profile to its annotation", "1.33", "", podWith("securityContext: {appArmorProfile: {type: Unconfined}},", ""),
			"metadata.annotations", map[string]any{appArmorAnnotation + "web": "unconfined"}, ""},
	} {
		t.Run(test.reason, func(t *testing.T) {
			w := writeWorkload(t, test.release, test.stored, test.manifest)
			if got := w.Object.Get(strings.Split(test.path, ".")...); !object.Equal(got, test.want) {
				t.Errorf("%s = %v, want %v", test.path, got, test.want)
			}
			if got := strings.Join(w.warnings, "\n"); !strings.Contains(got, test.warning) || test.warning == "" && got != "" {
				t.Errorf("warnings = %q, want %q", got, test.warning)
			}
		})
	}
}

func TestWorkloadFaultsNameTheFix(t *testing.T) {
	for _, test := range []struct{ reason, stored, manifest, want string }{
		{"an immutable template says what in it changed", jobWith("", ""), jobWith("", "args: [a],"), "spec.template.spec.containers[0].args changed"},
		{"so does a Pod", podWith("", ""), podWith("hostname: a,", ""), "spec.hostname changed"},
		{"a mode written in decimal", "", podWith("volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}],", ""), "write 0644 or 420"},
		{"a port in quotes", "", podWith("", "livenessProbe: {tcpSocket: {port: '80'}},"), "remove the quotes"},
		{"a default left by the earlier strategy", "", controllerWith("Deployment", "strategy: {type: Recreate, rollingUpdate: {}},", "", ""), "rollingUpdate: null"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			if got := fmt.Sprint(writeWorkload(t, "1.34", test.stored, test.manifest).faults); !strings.Contains(got, test.want) {
				t.Errorf("faults = %s, want them to have %q", got, test.want)
			}
		})
	}
}

func deploymentWithEnv(entries int) string {
	var env strings.Builder
	for i := range entries {
		fmt.Fprintf(&env, "{name: V%d, value: v},", i)
	}
	return controllerWith("Deployment", "", "", "ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}, env: ["+env.String()+"],")
}

func TestPlainEnvEntriesAreCheckedWithoutAllocating(t *testing.T) {
	kind, _ := For(writeWorkload(t, "1.34", "", deploymentWithEnv(0)).Kind.GVK.GroupKind())
	allocations := func(entries int) float64 {
		w := writeWorkload(t, "1.34", "", deploymentWithEnv(entries))
		return testing.AllocsPerRun(5, func() { kind.Check(w.Write) })
	}
	if few, many := allocations(10), allocations(6000); many > few+100 {
		t.Errorf("%v allocations for 6000 entries, and %v for 10", many, few)
	}
}

func BenchmarkDeploymentRules(b *testing.B) {
	for _, entries := range []int{10, 6000} {
		w := writeWorkload(b, "1.34", "", deploymentWithEnv(entries))
		b.Run(fmt.Sprintf("env=%d", entries), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Default(w.Kind, w.Object)
				runRules(w.Write)
			}
		})
	}
}

// FuzzWorkloadRules checks that the rules survive any two objects that decode, that defaults
// settle in one pass, and that the stored object is left alone.
func FuzzWorkloadRules(f *testing.F) {
	seeds := []string{
		podWith("schedulingGates: [{name: a}], resources: {limits: {cpu: 2}}, volumes: [{name: a, projected: {sources: [{}]}}],",
			"resources: {limits: {hugepages-2Mi: 2Mi}}, env: [{name: A, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['a']\"}}}],"),
		controllerWith("StatefulSet", "volumeClaimTemplates: [{}],", "", ""),
		controllerWith("DaemonSet", "", "initContainers: [{}],", ""),
		jobWith("suspend: true, completionMode: Indexed, successPolicy: {rules: [{succeededIndexes: 0-1}]},", ""),
		cronJobWith("schedule: '@every 1h', timeZone: Etc/UTC,"),
		autoscalerWith("behavior: {}, metrics: [{type: Object, object: {}}],"),
		"{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {annotations: {" + metricsAnnotation + `: '[{"pods":{}},null]'}}}`,
	}
	for _, seed := range seeds {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, stored, manifest string) {
		kind, obj, err := decodeWorkload("1.34", manifest)
		if err != nil {
			return
		}
		again := object.CopyMap(obj)
		if Default(kind, again); !object.Equal(obj, again) {
			t.Errorf("defaults changed %v to %v in a second pass", obj, again)
		}
		if rules, _ := For(kind.GVK.GroupKind()); rules.Convert != nil {
			rules.Convert(again, "v2")
			rules.Convert(again, "v1")
		}
		runRules(&Write{Kind: kind, Object: object.CopyMap(obj)})
		if oldKind, old, err := decodeWorkload("1.34", stored); err == nil && oldKind == kind {
			before := object.CopyMap(old)
			runRules(&Write{Kind: kind, Object: object.CopyMap(obj), Old: old})
			runRules(&Write{Kind: kind, Object: obj, Old: old, Subresource: "status"})
			if !object.Equal(old, before) {
				t.Errorf("the stored object changed from %v to %v", before, old)
			}
		}
	})
}
