package admission

import (
	"fmt"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
)

// enforceExpansion lets a claim grow only if its class allows that.
func enforceExpansion(r *Request) error {
	if r.Operation != Update || !r.writes(claimKind) {
		return nil
	}
	size := rules.AmountsOf(r.Object.Map("spec", "resources", "requests"))["storage"]
	if size.Cmp(rules.AmountsOf(r.Old.Map("spec", "resources", "requests"))["storage"]) <= 0 {
		return nil
	}
	name, _ := storageClassOf(r.Old)
	switch class, presence := r.Get(storageClassKind, "", name); {
	case class.Bool("allowVolumeExpansion"):
	case presence == Unknown && name != "":
		r.NotChecked("volume-expansion", fmt.Sprintf("the server lets %s grow only if StorageClass %q exists and has allowVolumeExpansion: true; load it to have that checked", r.ID, name))
	default:
		return r.forbidden("spec.resources.requests.storage can only grow if the claim has a StorageClass with allowVolumeExpansion: true")
	}
	return nil
}
