package wellknown

// IsDefaultClass reports whether an annotation marks a StorageClass or an IngressClass as the default.
func IsDefaultClass(kind string, annotations map[string]string) bool {
	if kind == "IngressClass" {
		return annotations["ingressclass.kubernetes.io/is-default-class"] == "true"
	}
	return annotations["storageclass.kubernetes.io/is-default-class"] == "true" || annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}
