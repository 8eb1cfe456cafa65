package admission

import (
	"fmt"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

var (
	storageClassKind = runtimeschema.GroupVersionKind{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass"}
	ingressKind      = runtimeschema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: "Ingress"}
	ingressClassKind = ingressKind.GroupVersion().WithKind("IngressClass")
)

// defaultStorageClass gives a class to a new claim that names none. The name "" asks for none.
func defaultStorageClass(r *Request) error {
	if !r.Stock || !r.creates(claimKind) {
		return nil
	}
	if _, named := storageClassOf(r.Object); !named {
		r.setDefaultClass("storageClassName", storageClassKind)
	}
	return nil
}

// storageClassOf prefers the annotation that came before the field.
func storageClassOf(claim object.Map) (class string, named bool) {
	if class, named = claim.Get("metadata", "annotations", "volume.beta.kubernetes.io/storage-class").(string); !named {
		class, named = claim.Get("spec", "storageClassName").(string)
	}
	return class, named
}

// defaultIngressClass gives a class to a new Ingress that names none.
func defaultIngressClass(r *Request) error {
	if r.Stock && r.creates(ingressKind) && !r.Object.Has("spec", "ingressClassName") && !r.Object.Has("metadata", "annotations", "kubernetes.io/ingress.class") {
		r.setDefaultClass("ingressClassName", ingressClassKind)
	}
	return nil
}

// setDefaultClass takes the newest class that an annotation marks, and of those made in the same
// second, the first by name.
func (r *Request) setDefaultClass(field string, kind runtimeschema.GroupVersionKind) {
	created := func(class object.Map) string { return class.String("metadata", "creationTimestamp") }
	classes := r.List(kind, "")
	var newest object.Map
	for _, class := range classes {
		marked := wellknown.IsDefaultClass(kind.Kind, class.StringMap("metadata", "annotations"))
		if marked && (newest == nil || created(class) > created(newest)) {
			newest = class
		}
	}
	switch {
	case newest != nil:
		r.Object.Ensure("spec")[field] = newest.ID().Name
	case !r.HoldsAll(kind.GroupKind(), ""):
		r.Assumed(fmt.Sprintf("%s names no class, so it gets the default %s if there is one; %s shows none", r.ID, kind.Kind, r.Seen()))
	}
}
