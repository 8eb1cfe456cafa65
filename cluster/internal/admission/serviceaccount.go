package admission

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	defaultAccount    = "default"
	tokenVolumePrefix = "kube-api-access-"
	tokenMountPath    = "/var/run/secrets/kubernetes.io/serviceaccount"

	mountableSecretsAnnotation = "kubernetes.io/enforce-mountable-secrets"
)

var accountKind = coreKind("ServiceAccount")

// applyAccount gives a new Pod its account, and that account's token and pull secrets.
func applyAccount(r *Request) error {
	if !r.Stock || !r.creates(podKind) || isMirror(r.Object) {
		return enforceAccount(r)
	}
	spec := r.Object.Ensure("spec")
	if spec.String("serviceAccountName") == "" {
		spec["serviceAccountName"], spec["serviceAccount"] = defaultAccount, defaultAccount
	}
	account, _ := r.Get(accountKind, r.ID.Namespace, spec.String("serviceAccountName"))
	const automount = "automountServiceAccountToken"
	if spec.Bool(automount) || !spec.Has(automount) && (account.Bool(automount) || !account.Has(automount)) {
		mountToken(spec, r.ID)
	}
	if len(spec.List("imagePullSecrets")) == 0 {
		spec.Take(account, "imagePullSecrets")
	}
	return enforceAccount(r)
}

// enforceAccount needs the account of a new Pod, or of one that gets ephemeral containers, to exist
// and to allow its Secrets.
func enforceAccount(r *Request) error {
	if !r.Stock || !r.creates(podKind) && !r.addsEphemeralContainers() {
		return nil
	}
	spec := r.Object.Map("spec")
	if isMirror(r.Object) {
		if spec.String("serviceAccountName") != "" || usesCredentials(spec) {
			return r.forbidden("a mirror Pod cannot use a service account, a token or a Secret")
		}
		return nil
	}
	name := spec.String("serviceAccountName")
	account, presence := r.Get(accountKind, r.ID.Namespace, name)
	switch {
	case presence == Absent || name == "":
		return r.forbidden("service account %s/%s not found; create it before the Pod", r.ID.Namespace, name)
	case presence == Unknown && name != defaultAccount: // every namespace is given that one
		r.Assumed(fmt.Sprintf("%s lacks ServiceAccount %q, so %s is taken to find it", r.Seen(), name, r.ID))
	}
	if limited, _ := strconv.ParseBool(account.String("metadata", "annotations", mountableSecretsAnnotation)); !limited {
		return nil
	}
	if r.addsEphemeralContainers() {
		spec = object.Map{"containers": spec["ephemeralContainers"]}
	}
	for _, list := range []struct {
		field string
		used  []string
	}{{"secrets", mountedSecrets(spec)}, {"imagePullSecrets", namesAt(spec.Maps("imagePullSecrets"), "name")}} {
		for _, secret := range list.used {
			if !slices.Contains(namesAt(account.Maps(list.field), "name"), secret) {
				return r.forbidden("%s has %s, and does not list %q among its %s", account.ID(), mountableSecretsAnnotation, secret, list.field)
			}
		}
	}
	return nil
}

func isMirror(pod object.Map) bool {
	return pod.Has("metadata", "annotations", "kubernetes.io/config.mirror")
}

// namesAt returns the text at a path of each item that has the path's parent.
func namesAt(items []object.Map, path ...string) (names []string) {
	for _, item := range items {
		if item.Has(path[:len(path)-1]...) {
			names = append(names, item.String(path...))
		}
	}
	return names
}

// mountedSecrets returns the Secrets that an account can limit, which leaves out projected ones.
func mountedSecrets(spec object.Map) []string {
	names := namesAt(spec.Maps("volumes"), "secret", "secretName")
	for _, container := range containersOf(spec) {
		names = append(names, namesAt(container.Maps("env"), "valueFrom", "secretKeyRef", "name")...)
		names = append(names, namesAt(container.Maps("envFrom"), "secretRef", "name")...)
	}
	return names
}

func usesCredentials(spec object.Map) bool {
	names := append(mountedSecrets(spec), namesAt(spec.Maps("imagePullSecrets"), "name")...)
	for _, volume := range spec.Maps("volumes") {
		for kind := range volume {
			names = append(names, volume.String(kind, "secretName"), volume.String(kind, "secretRef", "name"), volume.String(kind, "nodePublishSecretRef", "name"))
		}
		for _, source := range volume.Maps("projected", "sources") {
			if source.Has("serviceAccountToken") {
				return true
			}
			names = append(names, source.String("secret", "name"))
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return name != "" })
}

// mountToken mounts the token in each container that has nothing at its path.
func mountToken(spec object.Map, pod object.ID) {
	volumes := namesAt(spec.Maps("volumes"), "name")
	own := slices.IndexFunc(volumes, func(name string) bool { return strings.HasPrefix(name, tokenVolumePrefix) })
	// The server's suffix is random. Ours is derived, so that results repeat.
	sum := sha256.Sum256([]byte(pod.String()))
	name := tokenVolumePrefix + rand.SafeEncodeString(hex.EncodeToString(sum[:])[:5])
	if own >= 0 {
		name = volumes[own]
	}
	mounted := false
	for _, container := range containersOf(spec) {
		if !slices.Contains(namesAt(container.Maps("volumeMounts"), "mountPath"), tokenMountPath) {
			container["volumeMounts"] = append(container.List("volumeMounts"), map[string]any{"name": name, "readOnly": true, "mountPath": tokenMountPath})
			mounted = true
		}
	}
	if mounted && own < 0 {
		spec["volumes"] = append(spec.List("volumes"), tokenVolume(name))
	}
}

func tokenVolume(name string) map[string]any {
	type m = map[string]any
	return m{"name": name, "projected": m{"defaultMode": int64(0o644), "sources": []any{
		m{"serviceAccountToken": m{"expirationSeconds": int64(3607), "path": "token"}},
		m{"configMap": m{"name": "kube-root-ca.crt", "items": []any{m{"key": "ca.crt", "path": "ca.crt"}}}},
		m{"downwardAPI": m{"items": []any{m{"path": "namespace", "fieldRef": m{"apiVersion": "v1", "fieldPath": "metadata.namespace"}}}}},
	}}}
}
