package schema

import "testing"

func TestLongNameUndoesShortName(t *testing.T) {
	for _, name := range []string{
		"io.k8s.api.core.v1.Probe",
		"io.k8s.api.resource.v1.DeviceClass",
		"io.k8s.apimachinery.pkg.api.resource.Quantity",
		"io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta",
		"io.k8s.apimachinery.pkg.runtime.RawExtension",
		"io.k8s.apimachinery.pkg.util.intstr.IntOrString",
		"io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSON",
		"io.k8s.kube-aggregator.pkg.apis.apiregistration.v1.APIService",
	} {
		if short := ShortName(name); short == name || LongName(short) != name {
			t.Errorf("%s is shortened to %s, and that lengthened to %s", name, short, LongName(short))
		}
	}
}
