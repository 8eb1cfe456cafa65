package rules

import "slices"

// validateClaimSpec checks a PersistentVolumeClaimSpec, in a claim or in a template for one.
func validateClaimSpec(spec node) {
	modes := spec.at("accessModes")
	modes.need()
	for _, mode := range modes.items() {
		mode.spelled(modes.path).oneOf("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
	}
	has := func(mode string) bool { return slices.Contains(spec.fields().Strings("accessModes"), mode) }
	if has("ReadWriteOncePod") && (has("ReadWriteOnce") || has("ReadOnlyMany") || has("ReadWriteMany")) {
		modes.forbidden("ReadWriteOncePod cannot be combined with another mode")
	}
	spec.ifSet("selector", node.labelSelector)
	resources := spec.at("resources")
	if storage := resources.at("requests").spelled(resources.path).key("storage"); !storage.present() {
		storage.required("set resources.requests.storage")
	} else if storage.quantity().Sign() <= 0 {
		storage.invalid("has to be above 0")
	}
	if class := spec.at("storageClassName"); !class.zero() {
		class.dnsSubdomain()
	}
	spec.at("volumeMode").among("Filesystem", "Block")
}
