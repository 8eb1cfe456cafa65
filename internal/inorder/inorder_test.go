package inorder_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/inside"
)

// manifests depend on one another in each way that a write reads the store. Each takes two digits.
var manifests = []string{
	`{apiVersion: v1, kind: Namespace, metadata: {name: team%d, labels: {a: "%d"}}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: team%d}, data: {a: "%d"}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {a: "%d"}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: g%d-}, data: {a: "%d"}}`,
	`{apiVersion: v1, kind: Service, metadata: {name: s%d}, spec: {type: NodePort, ports: [{port: 80, nodePort: 3000%d}]}}`,
	`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: team%d}, spec: {hard: {configmaps: "%d"}}}`,
	`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w%d}, size: %d}`,
	`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com, labels: {a: "%d"}},
spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: %d}}}}}]}}`,
}

// job is one to three requests about one object.
type job struct {
	obj                    *unstructured.Unstructured
	deletes, applies, last bool
}

func randomJobs(t *testing.T, seed uint64) []job {
	random := rand.New(rand.NewPCG(seed, 0))
	jobs := make([]job, 80)
	for i := range jobs {
		obj := &unstructured.Unstructured{}
		text := fmt.Sprintf(manifests[random.IntN(len(manifests))], random.IntN(3), random.IntN(3))
		if err := yaml.Unmarshal([]byte(text), obj); err != nil {
			t.Fatal(err)
		}
		jobs[i] = job{obj: obj, deletes: random.IntN(5) == 0, applies: random.IntN(8) > 0, last: random.IntN(200) == 0}
	}
	return jobs
}

func (j job) do(ctx context.Context, c *cluster.Cluster) (answers string) {
	note := func(obj *unstructured.Unstructured, err error) {
		if obj != nil {
			obj.SetResourceVersion("")
		}
		answers += fmt.Sprintln(obj, err)
		runtime.Gosched() // so that jobs overlap on one core too
	}
	gvk, key := j.obj.GroupVersionKind(), types.NamespacedName{Namespace: j.obj.GetNamespace(), Name: j.obj.GetName()}
	if key.Name == "" {
		note(c.Create(ctx, j.obj, metav1.CreateOptions{}))
		return answers
	}
	if j.deletes {
		note(nil, c.Delete(ctx, gvk, key, metav1.DeleteOptions{}))
	}
	if j.applies {
		note(c.Apply(ctx, j.obj, metav1.ApplyOptions{FieldManager: "test"}))
	}
	note(c.Get(ctx, gvk, key))
	return answers
}

// outcome is all that can be seen of a run.
type outcome struct {
	Answers, Gaps []string
	// LogEnds has the end of the log just after each job.
	LogEnds map[int]inside.Position
	Log     []inside.Change
	Objects []*unstructured.Unstructured
}

func run(ctx context.Context, options cluster.Options, jobs []job, workers int) (o outcome, attempts int) {
	options.Now = func() time.Time { return time.Unix(0, 0) }
	c := cluster.New(options)
	gaps := inside.Of(c).CollectGaps()
	var tried atomic.Int64
	var mutex sync.Mutex
	o.LogEnds = map[int]inside.Position{}
	inorder.Run(c, workers, len(jobs), func(i int, on *cluster.Cluster) inorder.Keep[int] {
		tried.Add(1)
		answers := jobs[i].do(ctx, on)
		return func() (*int, bool) {
			o.Answers = append(o.Answers, answers)
			return &i, !jobs[i].last
		}
	}, func(after *cluster.Cluster, i *int) {
		mutex.Lock()
		defer mutex.Unlock()
		o.LogEnds[*i] = inside.Of(after).LogEnd()
	})
	o.Gaps, o.Objects = gaps(), c.Objects()
	o.Log, _ = inside.Of(c).Changes(0)
	return o, int(tried.Load())
}

func TestManyWorkersGiveTheResultsOfOne(t *testing.T) {
	repeated := 0
	for seed := range uint64(12) {
		jobs := randomJobs(t, seed)
		want, _ := run(t.Context(), cluster.Options{}, jobs, 1)
		got, attempts := run(t.Context(), cluster.Options{}, jobs, 8)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d (-one worker +eight):\n%s", seed, diff)
		}
		repeated += max(0, attempts-len(jobs))
	}
	if repeated == 0 {
		t.Error("no job was overtaken by one that it depends on, so nothing was tested")
	}
}

func unrelatedJobs(count int) []job {
	jobs := make([]job, count)
	for i := range jobs {
		jobs[i] = job{applies: true, obj: &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": fmt.Sprint("c", i)},
		}}}
	}
	return jobs
}

func TestUnrelatedObjectsAreWrittenOnce(t *testing.T) {
	if _, attempts := run(t.Context(), cluster.Options{}, unrelatedJobs(200), 8); attempts != 200 {
		t.Errorf("200 objects took %d attempts", attempts)
	}
}

func TestAHookSeesEachWriteOnceAndInOrder(t *testing.T) {
	seen := 0
	hook := func(_ context.Context, a *cluster.Admission) error {
		if want := fmt.Sprint("c", seen); a.Object.GetName() != want {
			t.Errorf("the hook saw %s in place of %s", a.Object.GetName(), want)
		}
		seen++
		return nil
	}
	if run(t.Context(), cluster.Options{Validating: []cluster.Hook{hook}}, unrelatedJobs(50), 8); seen != 50 {
		t.Errorf("the hook ran %d times", seen)
	}
}
