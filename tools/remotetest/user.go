package remotetest

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Context is the name of the one context in a user's kubeconfig.
const Context = "lab"

// User runs programs against the shared server, with a kubeconfig of its own.
type User struct {
	Config     *rest.Config
	Kubeconfig string
	// Namespace is that of the context.
	Namespace string
	t         testing.TB
}

var serial atomic.Int64

// Admin returns a user with every right, whose context has a new namespace.
func Admin(t testing.TB) User {
	t.Helper()
	u := newUser(t, theLab(t).plane.Config(), fmt.Sprint("test-", serial.Add(1)))
	u.Kubectl("", "create", "namespace", u.Namespace)
	return u
}

// Reader returns a user in the admin's namespace who has the role of docs/cluster.md: get and list, everywhere.
func (u User) Reader() User { return u.bound("clusterrolebinding", u.documentedRole()) }

// NamespaceReader is [User.Reader] for one who has that role in the namespace alone.
func (u User) NamespaceReader() User { return u.bound("rolebinding", u.documentedRole()) }

// WithRules is [User.Reader] for a ClusterRole with these rules, in YAML. The first must let it get a ConfigMap.
func (u User) WithRules(rules string) User {
	role := fmt.Sprint("role-", serial.Add(1))
	u.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ` + role + `}, rules: ` + rules + `}`)
	return u.bound("clusterrolebinding", role)
}

func (u User) documentedRole() string {
	u.Apply(Documented(u.t, "docs/cluster.md", "kind: ClusterRole"))
	return "kubeapply-plan"
}

// Documented returns the first code block of a page that has some text in it.
func Documented(t testing.TB, page, text string) string {
	t.Helper()
	content, err := os.ReadFile(InRepository(page))
	for i, part := range strings.Split(string(content), "```") {
		if _, code, _ := strings.Cut(part, "\n"); i%2 == 1 && strings.Contains(code, text) {
			return code
		}
	}
	t.Fatalf("%s has no code with %q: %v", page, text, err)
	return ""
}

func (u User) bound(binding, role string) User {
	u.t.Helper()
	name := fmt.Sprint("user-", serial.Add(1))
	u.Kubectl("", "create", "serviceaccount", name, "-n", "kube-public")
	u.Kubectl("", "create", binding, name, "--clusterrole", role, "--serviceaccount", "kube-public:"+name)
	config := rest.CopyConfig(u.Config)
	config.BearerToken = strings.TrimSpace(u.Kubectl("", "create", "token", name, "-n", "kube-public"))
	other := newUser(u.t, config, u.Namespace)
	Eventually(u.t, "the binding counts", func() bool { return other.Run("", "kubectl", "auth", "can-i", "get", "configmaps").Code == 0 })
	return other
}

// Through returns the same user behind a proxy on loopback, which hands each request to intercept.
func (u User) Through(intercept func(w http.ResponseWriter, r *http.Request, server http.Handler)) User {
	u.t.Helper()
	target, err := url.Parse(u.Config.Host)
	if err != nil {
		u.t.Fatal(err)
	}
	server := httputil.NewSingleHostReverseProxy(target)
	if server.Transport, err = rest.TransportFor(u.Config); err != nil {
		u.t.Fatal(err)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, server) }))
	u.t.Cleanup(proxy.Close)
	return newUser(u.t, &rest.Config{Host: proxy.URL}, u.Namespace)
}

func newUser(t testing.TB, config *rest.Config, namespace string) User {
	t.Helper()
	u := User{Config: config, Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), Namespace: namespace, t: t}
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: Context,
		Contexts:       map[string]*clientcmdapi.Context{Context: {Cluster: Context, AuthInfo: Context, Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{Context: {Server: config.Host, CertificateAuthority: config.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{Context: {Token: config.BearerToken}},
	}, u.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string { return fmt.Sprintf("exit code %d\n%s%s", r.Code, r.Stdout, r.Stderr) }

// Command prepares a [Program]. It gets the user's kubeconfig, the other programs on its PATH, and no
// variable that could lead it to another cluster.
func (u User) Command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(u.t.Context(), Program(u.t, program), args...)
	path := []string{theLab(u.t).scratch, filepath.Dir(Program(u.t, "kubectl")), os.Getenv("PATH")}
	command.Env = []string{
		"KUBECONFIG=" + u.Kubeconfig, "HOME=" + filepath.Dir(u.Kubeconfig), "PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"KUBECTL_APPLYSET=true",
	}
	return command
}

// Run runs a [User.Command] to its end.
func (u User) Run(stdin, program string, args ...string) Result {
	u.t.Helper()
	command := u.Command(program, args...)
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		u.t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// Kubectl returns what kubectl prints, which must succeed.
func (u User) Kubectl(stdin string, args ...string) string {
	u.t.Helper()
	result := u.Run(stdin, "kubectl", args...)
	if result.Code != 0 {
		u.t.Fatalf("kubectl %q: %s", args, result)
	}
	return result.Stdout
}

// Apply applies YAML documents with kubectl.
func (u User) Apply(documents ...string) {
	u.t.Helper()
	u.Kubectl(Join(documents...), "apply", "-f", "-")
}

// Join makes a file of YAML documents. The comment keeps kubectl from taking it for JSON.
func Join(documents ...string) string { return "# YAML\n" + strings.Join(documents, "\n---\n") }

// Eventually waits for something that the server or a controller does soon.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until", what)
		}
	}
}
