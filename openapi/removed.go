package openapi

import runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

// removalOf says when Kubernetes stopped serving a built-in kind at an API version, or "" if that
// is not known. What replaced it is found in the catalog, but for the kinds that have no successor.
func removalOf(gvk runtimeschema.GroupVersionKind) string {
	release := removedIn(gvk)
	if release == "" {
		return ""
	}
	text := "it was removed in Kubernetes " + release
	if gvk.Kind == "PodSecurityPolicy" {
		text += ", and Pod Security Admission (the pod-security.kubernetes.io labels of a Namespace) replaced it"
	}
	return text
}

func removedIn(gvk runtimeschema.GroupVersionKind) string {
	switch version := gvk.GroupVersion().String(); version + " " + gvk.Kind {
	case "extensions/v1beta1 Ingress":
		return "1.22"
	case "storage.k8s.io/v1beta1 CSIStorageCapacity":
		return "1.27"
	case "storage.k8s.io/v1beta1 CSIDriver", "storage.k8s.io/v1beta1 CSINode", "storage.k8s.io/v1beta1 StorageClass",
		"storage.k8s.io/v1beta1 VolumeAttachment", "networking.k8s.io/v1beta1 Ingress", "networking.k8s.io/v1beta1 IngressClass",
		"certificates.k8s.io/v1beta1 CertificateSigningRequest", "coordination.k8s.io/v1beta1 Lease",
		"scheduling.k8s.io/v1beta1 PriorityClass", "admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration",
		"admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration", "authentication.k8s.io/v1beta1 TokenReview":
		return "1.22"
	default:
		return versionRemovedIn(version)
	}
}

// versionRemovedIn is for the API versions that went whole.
func versionRemovedIn(apiVersion string) string {
	switch apiVersion {
	case "extensions/v1beta1", "apps/v1beta1", "apps/v1beta2":
		return "1.16"
	case "apiextensions.k8s.io/v1beta1", "apiregistration.k8s.io/v1beta1", "authorization.k8s.io/v1beta1", "rbac.authorization.k8s.io/v1beta1":
		return "1.22"
	case "batch/v1beta1", "discovery.k8s.io/v1beta1", "events.k8s.io/v1beta1", "autoscaling/v2beta1", "policy/v1beta1", "node.k8s.io/v1beta1":
		return "1.25"
	case "autoscaling/v2beta2", "flowcontrol.apiserver.k8s.io/v1beta1":
		return "1.26"
	case "flowcontrol.apiserver.k8s.io/v1beta2":
		return "1.29"
	case "flowcontrol.apiserver.k8s.io/v1beta3":
		return "1.32"
	default:
		return ""
	}
}
