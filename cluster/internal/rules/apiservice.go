package rules

import (
	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// apiServices holds APIService. The API that one registers is not served.
func apiServices() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: "apiregistration.k8s.io", Kind: "APIService"}: {
				Name: pathvalidation.ValidatePathSegmentName, NeedsResourceVersion: true, AnyFinalizer: true,
				Prepare: markLocalAvailable, Validate: validateAPIService,
			},
		},
		staticDefaults: map[string]fields{"apiregistration.v1.ServiceReference": {"port": int64(443)}},
	}
}

func markLocalAvailable(w *Write) {
	if w.Old == nil && !w.Object.Has("spec", "service") {
		w.Object.Ensure("status")["conditions"] = []any{map[string]any{
			"type": "Available", "status": "True", "lastTransitionTime": w.timestamp(),
			"reason": "Local", "message": "Local APIServices are always available",
		}}
	}
}

func validateAPIService(_ *Write, obj node) {
	spec := obj.at("spec")
	if name, want := obj.at("metadata", "name"), spec.str("version")+"."+spec.str("group"); !name.zero() && name.text() != want {
		name.invalid("has to be %s: the version, a dot and the group", want)
	}
	if spec.str("version") != "v1" {
		spec.at("group").need()
	}
	spec.ifSet("group", node.dnsSubdomain)
	spec.at("version").satisfies(validation.IsDNS1035Label)
	spec.at("groupPriorityMinimum").between(1, 20000)
	spec.at("versionPriority").between(1, 1000)
	service, skip := spec.at("service"), spec.at("insecureSkipTLSVerify")
	if !service.present() {
		for _, name := range []string{"caBundle", "insecureSkipTLSVerify"} {
			spec.ifSet(name, func(extra node) { extra.holding(nil).invalid("needs a service") })
		}
		return
	}
	service.needAll("namespace", "name")
	service.at("port").port()
	if skip.present() && spec.has("caBundle") {
		skip.invalid("cannot be true beside a caBundle; remove one of them")
	}
}
