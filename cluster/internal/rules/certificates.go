package rules

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"

	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// certificates holds CertificateSigningRequest.
func certificates() group {
	return group{kinds: map[runtimeschema.GroupKind]*Kind{
		{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}: {
			Name: pathvalidation.ValidatePathSegmentName, Resets: [][]string{{"spec"}, {"status"}},
			Prepare: prepareSigningRequest, Validate: validateSigningRequest,
		},
	}}
}

func prepareSigningRequest(w *Write) {
	switch {
	case w.Old == nil:
		spec := w.Object.Ensure("spec")
		spec["username"], spec["uid"], spec["groups"] = "admin", "admin", object.List("system:masters", "system:authenticated")
		spec.Remove("extra")
		w.Warn("the server records who asks in spec.username, uid, groups and extra; users are not modelled, so these name an administrator")
	case w.Subresource == "":
		w.Object.Take(w.Old, "spec")
	default:
		keepVerdicts(w)
	}
}

// keepVerdicts undoes what a write to status does to the conditions that only the approval
// subresource may change, and dates the others.
func keepVerdicts(w *Write) {
	status, stored := w.Object.Ensure("status"), w.Old.Maps("status", "conditions")
	isVerdict := func(condition object.Map) bool {
		return condition["type"] == "Approved" || condition["type"] == "Denied"
	}
	var conditions []any
	for _, condition := range stored {
		if isVerdict(condition) {
			conditions = append(conditions, object.CopyMap(condition))
		}
	}
	for _, condition := range status.Maps("conditions") {
		if isVerdict(condition) {
			continue
		}
		for _, old := range stored {
			if old.String("type") == condition.String("type") && old.String("status") == condition.String("status") {
				fillMissing(condition, fields{"lastTransitionTime": old["lastTransitionTime"]})
			}
		}
		fillMissing(condition, fields{"lastUpdateTime": w.timestamp(), "lastTransitionTime": w.timestamp()})
		conditions = append(conditions, map[string]any(condition))
	}
	status["conditions"] = conditions
}

func validateSigningRequest(w *Write, obj node) {
	if w.Old != nil {
		return
	}
	spec := obj.at("spec")
	if request := spec.at("request"); !isSigningRequest(request.text()) {
		request.holding(nil).invalid("has to be a signed PEM block of type CERTIFICATE REQUEST, base64-encoded once")
	}
	if signer := spec.at("signerName"); signer.need() {
		domain, path, _ := strings.Cut(signer.text(), "/")
		if !strings.Contains(domain, ".") || path == "" || strings.Contains(path, "/") || signer.text() == "kubernetes.io/legacy-unknown" {
			signer.invalid("has to name a signer, such as kubernetes.io/kube-apiserver-client or example.com/signer")
		}
	}
	spec.ifSet("expirationSeconds", func(seconds node) { seconds.between(600, 1<<31-1) })
	spec.at("usages").need()
	usages := sets.New[string]()
	spec.each("usages", func(usage node) {
		usage.among("any", "cert sign", "client auth", "code signing", "content commitment", "crl sign", "data encipherment", "decipher only",
			"digital signature", "email protection", "encipher only", "ipsec end system", "ipsec tunnel", "ipsec user", "key agreement",
			"key encipherment", "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime", "server auth", "signing", "timestamping")
		if usage.repeats(usages) {
			usage.duplicate()
		}
	})
}

func isSigningRequest(encoded string) bool {
	text, _ := base64.StdEncoding.DecodeString(encoded) // the typed object has decoded it once already
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return false
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	return err == nil && request.CheckSignature() == nil
}
