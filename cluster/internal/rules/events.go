package rules

import (
	"k8s.io/apimachinery/pkg/api/validation/path"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

func events() group {
	return group{kinds: map[runtimeschema.GroupKind]*Kind{
		{Kind: "Event"}: {
			Name: path.ValidatePathSegmentName, CreateOnUpdate: true, AnyFinalizer: true,
			Validate: func(w *Write, event node) {
				validateEventOrigin(w, event, event.at("involvedObject"), "reportingComponent")
			},
		},
		{Group: "events.k8s.io", Kind: "Event"}: {CreateOnUpdate: true, Validate: validateEvent},
	}}
}

// coreEventNames has the core group's name for each field that events.k8s.io names otherwise.
var coreEventNames = map[string]string{
	"regarding": "involvedObject", "note": "message", "reportingController": "reportingComponent",
	"deprecatedSource": "source", "deprecatedCount": "count",
	"deprecatedFirstTimestamp": "firstTimestamp", "deprecatedLastTimestamp": "lastTimestamp",
}

// RenameEventFields moves an Event of one group to the other, which is named.
func RenameEventFields(event object.Map, group string) {
	for from, to := range coreEventNames {
		if group != "" {
			from, to = to, from
		}
		if value, found := event[from]; found {
			event[to] = value
			delete(event, from)
		}
	}
}

// eventField goes to a field under the name that errors give it, which is the core group's.
func eventField(event node, name string) node {
	if coreName, renamed := coreEventNames[name]; renamed && name != "reportingController" {
		return event.at(name).spelled(field.NewPath(coreName))
	}
	return event.at(name)
}

func validateEvent(w *Write, event node) {
	validateEventOrigin(w, event, eventField(event, "regarding"), "reportingController")
	if series := event.at("series"); series.present() && !series.equals(w.Old.Get("series")) {
		if series.at("count").number() < 2 {
			series.at("count").invalid("must be at least 2")
		}
		series.needAll("lastObservedTime")
	}
	deprecated := []string{"deprecatedSource", "deprecatedCount", "deprecatedFirstTimestamp", "deprecatedLastTimestamp"}
	if w.Old != nil {
		for _, name := range append(deprecated, "regarding", "related", "reason", "note", "type", "eventTime", "action", "reportingController", "reportingInstance") {
			eventField(event, name).immutable(w.Old.Get(name))
		}
		return
	}
	event.needAll("eventTime")
	if sort := event.str("type"); sort != "Normal" && sort != "Warning" {
		event.at("type").invalid("must be Normal or Warning")
	}
	for _, name := range deprecated {
		if n := eventField(event, name); !n.zero() {
			n.invalid("must not be set on a new Event")
		}
	}
}

func validateEventOrigin(w *Write, event, subject node, controller string) {
	own, regarded := w.Object.String("metadata", "namespace"), subject.at("namespace")
	timed := event.has("eventTime")
	if regarded.zero() && own != metav1.NamespaceDefault && (!timed || own != metav1.NamespaceSystem) || !timed && !regarded.zero() && regarded.text() != own {
		regarded.invalid("does not match the Event's own namespace")
	}
	if timed {
		event.needAll(controller, "reportingInstance", "action", "reason")
		event.at(controller).qualifiedName()
	}
}
