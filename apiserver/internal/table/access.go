package table

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// lastWithSecrets is the last release that counts a ServiceAccount's Secrets.
const lastWithSecrets = 34

func accessColumns(kind *schema.Kind) []column {
	switch kind.GVK.GroupKind().String() {
	case "ServiceAccount":
		if kind.Minor > lastWithSecrets {
			return []column{name(), age()}
		}
		return []column{name(), count("Secrets", "secrets"), age()}
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return []column{name(), slashed("Role", "roleRef.kind", "roleRef.name"), age(), subjects("User"), subjects("Group"), subjects("ServiceAccount")}
	case "CertificateSigningRequest.certificates.k8s.io":
		return []column{
			name(), age(), text("SignerName", "spec.signerName"), text("Requestor", "spec.username"),
			derived("RequestedDuration", requestedDuration), derived("Condition", requestCondition),
		}
	case "MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		return []column{name(), count("Webhooks", "webhooks").typed("integer"), age()}
	case "ValidatingAdmissionPolicy.admissionregistration.k8s.io":
		return []column{name(), count("Validations", "spec.validations").typed("integer"), derived("ParamKind", paramKind), age()}
	default:
		return nil
	}
}

func subjects(kind string) column {
	return derived(kind+"s", func(r row) string {
		var names []string
		for _, subject := range r.items("subjects") {
			switch {
			case subject.text("kind") != kind:
			case kind == "ServiceAccount":
				names = append(names, subject.text("namespace")+"/"+subject.text("name"))
			default:
				names = append(names, subject.text("name"))
			}
		}
		return strings.Join(names, ", ")
	}).wide()
}

func requestedDuration(r row) string {
	if !r.Has("spec", "expirationSeconds") {
		return none
	}
	return duration.HumanDuration(time.Duration(r.Int("spec", "expirationSeconds")) * time.Second)
}

func requestCondition(r row) string {
	state := cmp.Or(r.condition("Denied").text("type"), r.condition("Approved").text("type"), "Pending")
	if r.is("Failed") {
		state += ",Failed"
	}
	if r.text("status.certificate") != "" {
		state += ",Issued"
	}
	return state
}

func paramKind(r row) string {
	if !r.Has("spec", "paramKind") {
		return unset
	}
	return r.text("spec.paramKind.apiVersion") + "/" + r.text("spec.paramKind.kind")
}
