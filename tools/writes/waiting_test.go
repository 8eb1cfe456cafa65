package writes

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// shell runs the real kubectl and Helm on a server of ours.
type shell struct {
	t    *testing.T
	home string
}

func newShell(t *testing.T, options apiserver.Options) shell {
	if _, err := controlplane.Program("kubectl"); err != nil {
		t.Skipf("needs real tools: %v", err)
	}
	s := shell{t, t.TempDir()}
	if err := apiserver.Start(t, options).WriteKubeconfig(filepath.Join(s.home, "kubeconfig")); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s shell) try(line string) (string, error) {
	words := strings.Fields(line)
	command := exec.CommandContext(s.t.Context(), must(controlplane.Program(words[0])), words[1:]...)
	command.Env = []string{"HOME=" + s.home, "KUBECONFIG=" + filepath.Join(s.home, "kubeconfig")}
	output, err := command.CombinedOutput()
	return string(output), err
}

// run wants a command to succeed, and to print something.
func (s shell) run(line, want string) {
	s.t.Helper()
	if output, err := s.try(line); err != nil || !strings.Contains(output, want) {
		s.t.Fatalf("%s: %v; want %q in:\n%s", line, err, want, output)
	}
}

func TestHelmWaitsNoLonger(t *testing.T) {
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			s := newShell(t, apiserver.Options{Stock: true, ReadyWorkloads: true})
			const wait = " --wait --timeout=2m"
			s.run(helm+" install shop testdata/chart --wait-for-jobs"+wait, "STATUS: deployed")
			s.run(helm+" upgrade shop testdata/chart --set=image=shop:2"+wait, "REVISION: 2")
			s.run(helm+" test shop --timeout=2m", "Succeeded")
			s.run(helm+" rollback shop"+wait, "success")
			s.run(helm+" uninstall shop"+wait, "uninstalled")
			s.run("kubectl get replicasets,persistentvolumeclaims,jobs", "No resources found")
		})
	}
}

func TestKubectlFollowsARollout(t *testing.T) {
	s := newShell(t, apiserver.Options{ReadyWorkloads: true})
	s.run("helm4 install shop testdata/chart --no-hooks", "deployed")
	s.run("kubectl set image deployment/shop statefulset/shop daemonset/shop shop=shop:2", "image updated")
	s.run("kubectl rollout status --timeout=2m deployment/shop --revision=2", "successfully rolled out")
	s.run("kubectl rollout status --timeout=2m statefulset/shop", "complete")
	s.run("kubectl rollout status --timeout=2m daemonset/shop", "successfully rolled out")
	s.run("kubectl wait --timeout=2m --for=condition=Complete job/seed", "condition met")
	s.run("kubectl rollout undo deployment/shop", "rolled back")
	s.run("kubectl rollout status --timeout=2m deployment/shop --revision=3", "successfully rolled out")
	s.run("kubectl get deployment/shop -o jsonpath={..image}", "shop:1")
}

func TestWithoutTheStandInARolloutNeverEnds(t *testing.T) {
	s := newShell(t, apiserver.Options{})
	s.run("kubectl create deployment shop --image=shop", "created")
	if output, err := s.try("kubectl rollout status --watch=false deployment/shop"); err != nil || !strings.Contains(output, "Waiting") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestKubectlUsesSubresources(t *testing.T) {
	s := newShell(t, apiserver.Options{Stock: true, ReadyWorkloads: true})
	s.run(`kubectl run web --image=web --overrides={"spec":{"nodeName":"node-1"}}`, "created")
	s.run("kubectl debug web --image=tools --container=look --profile=general", "")
	s.run("kubectl get pod/web -o jsonpath={.spec.ephemeralContainers[*].name}", "look")
	s.run("kubectl create token default", "kubeapply-opaque-")
	s.run("kubectl create -f testdata/node.yaml", "created")
	s.run("kubectl drain node-1 --force --timeout=2m", "pod/web evicted")
}
