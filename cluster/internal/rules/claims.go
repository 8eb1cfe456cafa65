package rules

import (
	"fmt"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// attributesClassSince is the first release that has VolumeAttributesClass on by default.
const attributesClassSince = 34

// classAnnotation named a claim's class before storageClassName did.
const classAnnotation = "volume.beta.kubernetes.io/storage-class"

// volumeClaims holds PersistentVolumeClaim.
func volumeClaims() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "PersistentVolumeClaim"}: {Prepare: prepareClaim, Validate: validateClaim, ValidateStatus: validateClaimStatus},
		},
		staticDefaults:  map[string]fields{"core.v1.PersistentVolumeClaimStatus": {"phase": "Pending"}},
		derivedDefaults: map[string]func(object.Map){"core.v1.PersistentVolumeClaimStatus": roundResources("capacity", "allocatedResources")},
	}
}

// prepareClaim drops gated fields itself, because claim templates share the types and keep them.
func prepareClaim(w *Write) {
	drop := func(path ...string) {
		if w.Object.Has(path...) && !w.Old.Has(path...) {
			w.Object.Remove(path...)
			w.Warn(droppedWarning(w, path[len(path)-1]))
		}
	}
	if w.Kind.Minor < attributesClassSince {
		drop("spec", "volumeAttributesClassName")
		drop("status", "currentVolumeAttributesClassName")
		drop("status", "modifyVolumeStatus")
	}
	drop("status", "healthStatus")
	if w.Subresource != "" {
		return
	}
	if w.Object.String("spec", "dataSourceRef", "namespace") != "" {
		drop("spec", "dataSourceRef")
	}
	spec := w.Object.Map("spec")
	if !w.Old.Has("spec", "dataSource") && !w.Old.Has("spec", "dataSourceRef") && !spec.Has("dataSourceRef") {
		dropUnknownDataSource(spec)
	}
	mirrorDataSource(spec)
}

func dropUnknownDataSource(spec object.Map) {
	switch (runtimeschema.GroupKind{Group: spec.String("dataSource", "apiGroup"), Kind: spec.String("dataSource", "kind")}) {
	case runtimeschema.GroupKind{Kind: "PersistentVolumeClaim"}, runtimeschema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}:
	default:
		spec.Remove("dataSource")
	}
}

func mirrorDataSource(spec object.Map) {
	switch source, reference := spec.Map("dataSource"), spec.Map("dataSourceRef"); {
	case source != nil && reference == nil:
		spec["dataSourceRef"] = object.CopyMap(source)
	case source == nil && reference != nil && reference.String("namespace") == "":
		spec["dataSource"] = object.CopyMap(reference)
		spec.Remove("dataSource", "namespace")
	}
}

func validateClaim(w *Write, obj node) {
	validateClaimSpec(obj.at("spec"))
	if w.Old == nil {
		return
	}
	validateClaimChange(w, obj)
	validateClaimSize(w, obj)
	obj.at("spec", "volumeMode").spelled(field.NewPath("volumeMode")).immutable(w.Old.Get("spec", "volumeMode"))
	class := obj.at("spec", "volumeAttributesClassName")
	if class.zero() && w.Old.Has("spec", "volumeAttributesClassName") && !class.equals(w.Old.Get("spec", "volumeAttributesClassName")) &&
		w.Old.Has("status", "currentVolumeAttributesClassName") {
		class.forbidden("cannot be removed once a class has been applied to the volume")
	}
}

func validateClaimStatus(_ *Write, obj node) {
	status := obj.at("status")
	for _, name := range status.at("capacity").keys() {
		status.at("capacity").key(name).notNegativeQuantity()
	}
	isResizable := func(list node, name string) bool {
		return list.holding(name).passes(node.qualifiedName) && (isForeignResource(name) || list.holding(name).passes(func(n node) { n.among("storage") }))
	}
	allocated, states := status.at("allocatedResources"), status.at("allocatedResourceStatuses")
	for _, name := range allocated.keys() {
		if isResizable(allocated, name) {
			allocated.key(name).amountOf("storage")
		}
	}
	for _, name := range states.keys() {
		isResizable(states, name)
		states.holding(states.str(name)).among(
			"ControllerResizeInProgress", "ControllerResizeInfeasible", "NodeResizePending", "NodeResizeInProgress", "NodeResizeInfeasible")
	}
}

// validateClaimSpec checks the spec of a claim, or of a template for one.
func validateClaimSpec(spec node) {
	validateAccessModes(spec.at("accessModes"))
	spec.at("selector").labelSelector()
	if size := spec.at("resources", "requests", "storage").spelled(spec.path.Child("resources").Key("storage")); !size.present() {
		size.required("set resources.requests.storage")
	} else {
		size.positiveQuantity()
	}
	for _, name := range []string{"storageClassName", "volumeAttributesClassName"} {
		if class := spec.at(name); !class.zero() {
			class.dnsSubdomain()
		}
	}
	spec.at("volumeMode").among("Block", "Filesystem")
	spec.ifSet("dataSource", validateDataSource)
	spec.ifSet("dataSourceRef", validateDataSource)
	if source, reference := spec.at("dataSource"), spec.at("dataSourceRef"); source.present() && reference.present() {
		differs := func(name string) bool { return !source.at(name).equals(reference.fields()[name]) }
		if reference.str("namespace") != "" || slices.ContainsFunc([]string{"apiGroup", "kind", "name"}, differs) {
			spec.invalid("dataSource and dataSourceRef name different objects; set only one of them")
		}
	}
}

func (n node) positiveQuantity() {
	if n.quantity().Sign() <= 0 {
		n.invalid("has to be above zero")
	}
}

func validateAccessModes(modes node) {
	const exclusive = "ReadWriteOncePod"
	shared := []string{"ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce"}
	if modes.zero() {
		modes.required("list at least one, such as ReadWriteOnce")
	}
	asked := map[bool]bool{}
	for _, mode := range modes.items() {
		if modes.holding(mode.text()).passes(func(n node) { n.among(append(shared, exclusive)...) }) {
			asked[mode.text() == exclusive] = true
		}
	}
	if len(asked) > 1 {
		modes.forbidden(exclusive + " cannot be combined with another mode")
	}
}

func validateDataSource(source node) {
	source.needAll("name", "kind")
	if apiGroup := source.at("apiGroup"); !apiGroup.zero() {
		source.grandfathered("data source group", apiGroup.dnsSubdomain)
	} else if source.str("kind") != "PersistentVolumeClaim" {
		source.invalid("needs an apiGroup, unless its kind is PersistentVolumeClaim")
	}
	if namespace := source.at("namespace"); !namespace.zero() {
		namespace.dnsLabel()
	}
}

// validateClaimChange refuses all but the few changes that a claim allows.
func validateClaimChange(w *Write, obj node) {
	spec, allowed := obj.at("spec"), object.Map(object.CopyMap(w.Old.Map("spec")))
	if allowed == nil {
		return
	}
	mirrorDataSource(allowed)
	if !allowed.Has("volumeName") {
		allowed.Take(spec.fields(), "volumeName")
	}
	annotation, oldAnnotation := obj.at("metadata", "annotations", classAnnotation), w.Old.Get("metadata", "annotations", classAnnotation)
	namesClass := !allowed.Has("storageClassName") && spec.has("storageClassName") && (oldAnnotation == nil || oldAnnotation == spec.str("storageClassName"))
	if namesClass {
		allowed.Take(spec.fields(), "storageClassName")
	}
	if movesToField := namesClass && oldAnnotation != nil && !annotation.present(); !movesToField {
		annotation.holding(annotation.text()).immutable(w.Old.String("metadata", "annotations", classAnnotation))
	}
	why := "is immutable while the claim is not bound"
	if w.Old.String("status", "phase") == "Bound" {
		why = "is immutable but for resources.requests.storage and volumeAttributesClassName"
		allowed.Take(spec.fields(), "volumeAttributesClassName")
		if spec.fields().Has("resources", "requests") || w.Undecoded.Has("spec", "resources", "requests") {
			allowed.Take(spec.fields(), "resources", "requests", "storage")
		}
	}
	if !spec.equals(map[string]any(allowed)) {
		spec.forbidden(why + spec.whereChanged(map[string]any(allowed)))
	}
}

func validateClaimSize(w *Write, obj node) {
	size := obj.at("spec", "resources", "requests", "storage")
	before, _ := quantityOf(w.Old.Get("spec", "resources", "requests", "storage"))
	capacity, _ := quantityOf(w.Old.Get("status", "capacity", "storage"))
	if size.quantity().Cmp(before) < 0 && size.quantity().Cmp(capacity) <= 0 {
		size.forbidden(fmt.Sprintf("cannot shrink to the volume's capacity of %s or below", &capacity))
	}
}

// validateClaimTemplateMetadata checks the metadata of a template for a claim.
func validateClaimTemplateMetadata(metadata node) {
	for _, name := range metadata.keys() {
		switch field := metadata.at(name); {
		case name == "labels":
			field.labels()
		case name == "annotations":
			field.annotations()
		case !field.zero():
			field.forbidden("only labels and annotations can be set here")
		}
	}
}
