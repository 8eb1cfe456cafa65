package rules

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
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
			Name:    pathvalidation.ValidatePathSegmentName,
			Prepare: prepareSigningRequest, Validate: validateSigningRequest, ValidateStatus: validateSigningStatus,
			Subresources: map[string]Subresource{"approval": {dateConditions, validateSigningStatus}},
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
	case w.Subresource != "":
		keepVerdicts(w)
		dateConditions(w)
	}
}

func conditionsOfType(request object.Map, conditionType string) []object.Map {
	return slices.DeleteFunc(request.Maps("status", "conditions"), func(condition object.Map) bool {
		return condition.String("type") != conditionType
	})
}

// keepVerdicts undoes edits to the conditions that only the approval subresource may change.
func keepVerdicts(w *Write) {
	for _, verdict := range []string{"Approved", "Denied"} {
		if sent, stored := conditionsOfType(w.Object, verdict), conditionsOfType(w.Old, verdict); len(sent) == len(stored) {
			for i, condition := range sent {
				clear(condition)
				fillMissing(condition, fields(stored[i]))
			}
		}
	}
}

func dateConditions(w *Write) {
	for _, condition := range w.Object.Maps("status", "conditions") {
		for _, old := range conditionsOfType(w.Old, condition.String("type")) {
			if old.String("status") == condition.String("status") {
				fillMissing(condition, fields{"lastTransitionTime": old["lastTransitionTime"]})
			}
		}
		fillMissing(condition, fields{"lastUpdateTime": w.timestamp(), "lastTransitionTime": w.timestamp()})
	}
}

// finalConditions are true once they are there, and stay.
var finalConditions = [...]string{"Approved", "Denied", "Failed"}

func validateSigningStatus(w *Write, obj node) {
	conditions := obj.at("status", "conditions")
	for _, final := range finalConditions {
		switch added := len(conditionsOfType(w.Object, final)) - len(conditionsOfType(w.Old, final)); {
		case added < 0:
			conditions.forbidden("the condition " + final + " cannot be removed")
		case added > 0 && final != "Failed" && w.Subresource == "status":
			conditions.forbidden("only the approval subresource can add the condition " + final)
		}
	}
	types := sets.New[string]()
	for _, condition := range conditions.items() {
		name := condition.at("type")
		if name.need(); name.repeats(types) {
			name.grandfathered("unique conditions", name.duplicate)
		}
		if slices.Contains(finalConditions[:], name.text()) {
			condition.at("status").needOneOf("True")
		} else {
			condition.at("status").needOneOf("False", "True", "Unknown")
		}
		if name.text() == "Approved" && types.Has("Denied") || name.text() == "Denied" && types.Has("Approved") {
			if w.Kind.Minor >= 34 {
				name = name.spelled(conditions.path)
			}
			name.grandfathered("one verdict", func() { name.invalid("a request cannot be both approved and denied") })
		}
	}
	certificate, old := obj.at("status", "certificate"), w.Old.Get("status", "certificate")
	if old != nil {
		certificate.forbidChange(old)
	}
	if certificate.present() && !certificate.equals(old) && !isCertificateChain(certificate.text()) {
		certificate.holding(nil).invalid("has to be PEM blocks of type CERTIFICATE, base64-encoded once")
	}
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
		usage.unique(usages)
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

func isCertificateChain(encoded string) bool {
	rest, _ := base64.StdEncoding.DecodeString(encoded)
	for found := false; ; found = true {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return found
		}
		if _, err := x509.ParseCertificates(block.Bytes); err != nil || block.Type != "CERTIFICATE" || len(block.Headers) > 0 {
			return false
		}
	}
}
