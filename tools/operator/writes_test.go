package operator_test

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coreconfig "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func validation(s *suite) {
	s.refused(s.client.Create(s.ctx, &Cache{ObjectMeta: s.named("a"), Spec: CacheSpec{Size: 10}}), apierrors.IsInvalid, "spec.size in body should be less than or equal to 9")
	s.refused(s.client.Create(s.ctx, &Cache{ObjectMeta: s.named("A")}), apierrors.IsInvalid, "metadata.name")
	s.refused(s.client.Create(s.ctx, &Cache{ObjectMeta: metav1.ObjectMeta{Namespace: "absent", Name: "a"}}), apierrors.IsNotFound, `namespaces "absent" not found`)
	obj := &Cache{ObjectMeta: s.named("a"), Spec: CacheSpec{Tier: "gold"}}
	s.ok(s.client.Create(s.ctx, obj, client.DryRunAll))
	s.equal("the default of a dry run", obj.Spec.Size, int32(1))
	s.refused(s.reload(obj), apierrors.IsNotFound, `caches.example.com "a" not found`)
	s.create(obj)
	s.refused(s.client.Create(s.ctx, &Cache{ObjectMeta: s.named("a")}), apierrors.IsAlreadyExists, `caches.example.com "a" already exists`)
	s.refused(s.client.Patch(s.ctx, obj, merge(`{"spec":{"tier":"tin"}}`)), apierrors.IsInvalid, "the tier is for good")
	s.refused(s.client.Patch(s.ctx, obj, merge(`{"spec":{"typo":1}}`), client.FieldValidation("Strict")), apierrors.IsInvalid, `unknown field "spec.typo"`)
	s.refused(s.client.Patch(s.ctx, obj, client.RawPatch(types.StrategicMergePatchType, []byte(`{}`))), apierrors.IsUnsupportedMediaType, "")
	s.refused(s.client.Patch(s.ctx, obj, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"test","path":"/spec/size","value":2}]`))), apierrors.IsInvalid, "")
	s.ok(s.client.Patch(s.ctx, obj, merge(`{"spec":{"typo":1}}`)))
	s.equal("the generation after a pruned field", obj.Generation, int64(1))
}

func statusAndScale(s *suite) {
	obj := &Cache{ObjectMeta: s.named("a")}
	obj.Status.Size = 7
	s.create(obj)
	s.equal("the status of a create", obj.Status.Size, int32(0))
	obj.Spec.Size, obj.Status.Size = 2, 3
	s.ok(s.client.Status().Update(s.ctx, obj))
	s.equal("spec, status and generation", []any{obj.Spec.Size, obj.Status.Size, obj.Generation}, []any{int32(1), int32(3), int64(1)})

	scale := &autoscalingv1.Scale{}
	s.ok(s.client.SubResource("scale").Get(s.ctx, obj, scale))
	s.equal("the scale", []int32{scale.Spec.Replicas, scale.Status.Replicas}, []int32{1, 3})
	scale.Spec.Replicas = 4
	s.ok(s.client.SubResource("scale").Update(s.ctx, obj, client.WithSubResourceBody(scale)))
	s.ok(s.reload(obj))
	s.equal("size and generation", []any{obj.Spec.Size, obj.Generation}, []any{int32(4), int64(2)})
	s.refused(s.client.Status().Update(s.ctx, &corev1.ConfigMap{ObjectMeta: s.named("a")}), apierrors.IsNotFound, "")
}

func optimisticLocks(s *suite) {
	obj := &Cache{ObjectMeta: s.named("a")}
	s.create(obj)
	stale := obj.clone()
	s.ok(s.client.Update(s.ctx, obj))
	s.equal("the resourceVersion after no change", obj.ResourceVersion, stale.ResourceVersion)

	var writers errgroup.Group
	for range 8 {
		writers.Go(func() error {
			return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: time.Millisecond}, func() error {
				own := &Cache{ObjectMeta: s.named("a")}
				if err := s.reload(own); err != nil {
					return err
				}
				own.Spec.Size++
				return s.client.Update(s.ctx, own)
			})
		})
	}
	s.ok(writers.Wait())
	s.ok(s.reload(obj))
	s.equal("the size after 8 increments", obj.Spec.Size, int32(9))

	const modified = "the object has been modified; please apply your changes to the latest version and try again"
	s.refused(s.client.Update(s.ctx, stale), apierrors.IsConflict, modified)
	s.refused(s.client.Status().Update(s.ctx, stale), apierrors.IsConflict, modified)
	s.refused(s.client.Patch(s.ctx, stale, client.MergeFromWithOptions(stale.clone(), client.MergeFromWithOptimisticLock{})), apierrors.IsConflict, modified)
	s.refused(s.client.Delete(s.ctx, obj, client.Preconditions{ResourceVersion: &stale.ResourceVersion}), apierrors.IsConflict, "")
	s.refused(s.client.Delete(s.ctx, obj, client.Preconditions{UID: ptr.To[types.UID]("other")}), apierrors.IsConflict, "")
	s.ok(s.client.Delete(s.ctx, obj, client.Preconditions{UID: &obj.UID, ResourceVersion: &obj.ResourceVersion}))
}

func serverSideApply(s *suite) {
	apply := func(manager string, data map[string]string, options ...client.ApplyOption) error {
		return s.client.Apply(s.ctx, coreconfig.ConfigMap("a", s.namespace).WithData(data), append(options, client.FieldOwner(manager))...)
	}
	s.ok(apply("one", map[string]string{"a": "1", "b": "1", "c": "1"}))
	s.refused(apply("two", map[string]string{"a": "2"}), apierrors.IsConflict, `conflict with "one": .data.a`)
	s.ok(apply("two", map[string]string{"a": "2"}, client.ForceOwnership))
	s.ok(apply("one", map[string]string{"c": "1"}))
	stored := &corev1.ConfigMap{ObjectMeta: s.named("a")}
	s.ok(s.reload(stored))
	s.equal("the data", stored.Data, map[string]string{"a": "2", "c": "1"})
	extracted, err := coreconfig.ExtractConfigMap(stored, "two")
	s.ok(err)
	s.equal("what two owns", extracted.Data, map[string]string{"a": "2"})

	obj := &Cache{ObjectMeta: s.named("a")}
	s.create(obj)
	for _, condition := range []string{"Ready", "Synced"} {
		status := &unstructured.Unstructured{Object: map[string]any{
			"metadata": map[string]any{"name": "a", "namespace": s.namespace},
			"status":   map[string]any{"conditions": []any{map[string]any{"type": condition, "status": "True"}}},
		}}
		status.SetGroupVersionKind(cacheKind)
		s.ok(s.client.Status().Apply(s.ctx, client.ApplyConfigurationFromUnstructured(status), client.FieldOwner(condition)))
	}
	s.ok(s.reload(obj))
	s.equal("the conditions of two managers", len(obj.Status.Conditions), 2)
}

func template(restart corev1.RestartPolicy) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "a"}},
		Spec:       corev1.PodSpec{RestartPolicy: restart, Containers: []corev1.Container{{Name: "a", Image: "a:1"}}},
	}
}

// createOrUpdate meets the well-known loop: a spec without its defaults is sent each time, and stores nothing.
func createOrUpdate(s *suite) {
	obj, versions := &appsv1.Deployment{ObjectMeta: s.named("a")}, []string{}
	for _, want := range []controllerutil.OperationResult{controllerutil.OperationResultCreated, controllerutil.OperationResultUpdated} {
		got, err := controllerutil.CreateOrUpdate(s.ctx, s.client, obj, func() error {
			obj.Spec = appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template("").Labels}, Template: template("")}
			return nil
		})
		s.ok(err)
		s.equal("the result", got, want)
		versions = append(versions, obj.ResourceVersion)
	}
	s.equal("the second resourceVersion", versions[1], versions[0])
	got, err := controllerutil.CreateOrPatch(s.ctx, s.client, obj, func() error {
		obj.Spec.Replicas, obj.Status.Replicas, obj.Status.ReadyReplicas = ptr.To[int32](2), 2, 2
		return nil
	})
	s.ok(err)
	s.equal("a patch of spec and status", []any{got, obj.Generation, obj.Status.ReadyReplicas}, []any{controllerutil.OperationResultUpdatedStatus, int64(2), int32(2)})
	obj.Spec.Selector.MatchLabels, obj.Spec.Template.Labels = map[string]string{"b": "b"}, map[string]string{"b": "b"}
	s.refused(s.client.Update(s.ctx, obj), apierrors.IsInvalid, "field is immutable")
}

func generatedNames(s *suite) {
	var writers errgroup.Group
	for range 20 {
		writers.Go(func() error {
			return s.client.Create(s.ctx, &Cache{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, GenerateName: "made-"}})
		})
	}
	s.ok(writers.Wait())
	names := slices.DeleteFunc(s.cacheNames(s.client), func(name string) bool { return !strings.HasPrefix(name, "made-") || len(name) != 10 })
	s.equal("the count of good names", len(names), 20)
}

func builtinKinds(s *suite) {
	secret := &corev1.Secret{ObjectMeta: s.named("a"), StringData: map[string]string{"a": "b"}, Immutable: ptr.To(true)}
	service := &corev1.Service{ObjectMeta: s.named("a"), Spec: corev1.ServiceSpec{Type: "NodePort", Ports: []corev1.ServicePort{{Port: 80}}}}
	job := &batchv1.Job{ObjectMeta: s.named("a"), Spec: batchv1.JobSpec{Template: template(corev1.RestartPolicyNever)}}
	pod := &corev1.Pod{ObjectMeta: s.named("a"), Spec: template("").Spec}
	s.eventually("the default account is there", func() bool { return s.reload(&corev1.ServiceAccount{ObjectMeta: s.named("default")}) == nil })
	s.create(secret, service, job, pod)

	s.equal("the Secret's data", string(secret.Data["a"]), "b")
	s.refused(s.client.Patch(s.ctx, secret, merge(`{"data":null}`)), apierrors.IsInvalid, "immutable")
	address, port := service.Spec.ClusterIP, service.Spec.Ports[0].NodePort
	service.Spec = corev1.ServiceSpec{Type: "NodePort", Ports: []corev1.ServicePort{{Port: 80}}}
	s.ok(s.client.Update(s.ctx, service))
	s.equal("what the Service keeps", []any{service.Spec.ClusterIP, service.Spec.Ports[0].NodePort, address != "", port != 0}, []any{address, port, true, true})
	s.equal("the Job's selector", job.Spec.Selector.MatchLabels[batchv1.ControllerUidLabel], string(job.UID))
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: "True"}}
	s.refused(s.client.Status().Update(s.ctx, job), apierrors.IsInvalid, "status.completionTime")
	pod.Status.Phase = corev1.PodRunning
	s.ok(s.client.Status().Update(s.ctx, pod))
	pods := &corev1.PodList{}
	s.ok(s.client.List(s.ctx, pods, client.InNamespace(s.namespace), client.MatchingFields{"status.phase": "Running"}))
	s.equal("the running Pods", len(pods.Items), 1)
}

func laterDefinitions(s *suite) {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "later.example.com/v1", "kind": "Gadget", "metadata": map[string]any{"name": "a"}}}
	s.refused(s.client.Create(s.ctx, obj), meta.IsNoMatchError, "")
	options := envtest.CRDInstallOptions{MaxTime: patience, CRDs: []*apiextensionsv1.CustomResourceDefinition{{
		ObjectMeta: metav1.ObjectMeta{Name: "gadgets.later.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "later.example.com", Scope: "Cluster", Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Gadget", Plural: "gadgets"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}}}
	for range 2 { // the second is an update
		_, err := envtest.InstallCRDs(s.config, options)
		s.ok(err)
	}
	s.eventually("the same client finds the kind", func() bool { return s.client.Create(s.ctx, obj) == nil })
	s.ok(envtest.UninstallCRDs(s.config, options))
	s.eventually("discovery has dropped the group", func() bool {
		_, err := discovery.NewDiscoveryClientForConfigOrDie(s.config).ServerResourcesForGroupVersion("later.example.com/v1")
		return apierrors.IsNotFound(err)
	})
	s.eventually("the object is gone", func() bool { return s.gone(obj) })
}
