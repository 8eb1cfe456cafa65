// Package operator is a small controller-runtime operator whose tests run on package apiserver.
// It keeps a Deployment for each Website, and reports how many replicas are ready.
package operator

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of a Website. Its CRD is in config/crd.
var GroupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

// Website asks for an image to be run.
type Website struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   WebsiteSpec   `json:"spec"`
	Status WebsiteStatus `json:"status,omitzero"`
}

// WebsiteSpec is what a Website asks for.
type WebsiteSpec struct {
	Image string `json:"image"`
	// Replicas defaults to 2. It is not enforced where Autoscaled is set.
	Replicas   int32 `json:"replicas,omitempty"`
	Autoscaled bool  `json:"autoscaled,omitempty"`
}

// WebsiteStatus is what the operator has seen.
type WebsiteStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	ReadyReplicas      int32 `json:"readyReplicas,omitempty"`
}

// WebsiteList is a list of Websites.
type WebsiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Website `json:"items"`
}

// AddToScheme registers both types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Website{}, &WebsiteList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// DeepCopyObject implements runtime.Object.
func (w *Website) DeepCopyObject() runtime.Object {
	other := *w
	w.DeepCopyInto(&other.ObjectMeta)
	return &other
}

// DeepCopyObject implements runtime.Object.
func (l *WebsiteList) DeepCopyObject() runtime.Object {
	other := *l
	l.DeepCopyInto(&other.ListMeta)
	other.Items = slices.Clone(l.Items)
	for i := range l.Items {
		l.Items[i].DeepCopyInto(&other.Items[i].ObjectMeta)
	}
	return &other
}
