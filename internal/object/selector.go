package object

import "k8s.io/apimachinery/pkg/labels"

// Selected reports whether an object's labels match a selector. None match one that cannot be read.
func (m Map) Selected(selector string) bool {
	own := labels.Set{}
	for key, value := range m.Map("metadata", "labels") {
		own[key], _ = value.(string) // kubectl reads null as the empty string
	}
	parsed, err := labels.Parse(selector)
	return err == nil && parsed.Matches(own)
}
