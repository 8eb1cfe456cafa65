package argocd

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// settings is what a sync needs of argocd-cm.
type settings struct {
	tracking               argorules.Tracking
	ignored                []IgnoreRule
	ignoresAggregatedRoles bool
	exclusions, inclusions []kindFilter
	unmodelled             []string
}

// kindFilter is an item of resource.exclusions or resource.inclusions. An empty list matches all.
type kindFilter struct {
	APIGroups []string `json:"apiGroups"`
	Kinds     []string `json:"kinds"`
	Clusters  []string `json:"clusters"`
}

const customizations = "resource.customizations"

func readSettings(options Options) (*settings, error) {
	data := options.Settings
	s := &settings{tracking: argorules.TrackingOf(options.Name, options.Settings)}
	var failure error
	decode := func(key, text string, into any) {
		if err := yaml.Unmarshal([]byte(text), into); err != nil && failure == nil {
			failure = fmt.Errorf("argocd-cm: %s cannot be read: %w", key, err)
		}
	}
	s.readCustomizations(data, decode)

	var comparing struct {
		IgnoreAggregatedRoles bool `json:"ignoreAggregatedRoles"`
		// IgnoreResourceStatusField is "false" where YAML has read off as a boolean.
		IgnoreResourceStatusField string `json:"ignoreResourceStatusField"`
	}
	decode("resource.compareoptions", data["resource.compareoptions"], &comparing)
	s.ignoresAggregatedRoles = comparing.IgnoreAggregatedRoles
	switch status := []string{"/status"}; comparing.IgnoreResourceStatusField {
	case "none", "off", "false":
	case "crd":
		s.ignored = append(s.ignored, IgnoreRule{Group: wellknown.DefinitionKind().Group, Kind: wellknown.DefinitionKind().Kind, JSONPointers: status})
	default:
		s.ignored = append(s.ignored, IgnoreRule{Group: "*", Kind: "*", JSONPointers: status})
	}

	for key, filters := range map[string]*[]kindFilter{"resource.exclusions": &s.exclusions, "resource.inclusions": &s.inclusions} {
		decode(key, data[key], filters)
		// Which URL Argo CD knows the destination by is not known here.
		*filters = slices.DeleteFunc(*filters, func(f kindFilter) bool {
			forSome := len(f.Clusters) > 0 && !slices.Contains(f.Clusters, "*")
			if forSome {
				s.unmodelled = append(s.unmodelled, key)
			}
			return forSome
		})
	}
	s.exclusions = append(s.exclusions,
		kindFilter{APIGroups: []string{"events.k8s.io", "metrics.k8s.io"}},
		kindFilter{APIGroups: []string{""}, Kinds: []string{"Event"}},
		kindFilter{APIGroups: []string{"coordination.k8s.io"}, Kinds: []string{"Lease"}})
	if data["application.sync.impersonation.enabled"] == "true" {
		s.unmodelled = append(s.unmodelled, "application.sync.impersonation.enabled")
	}
	slices.Sort(s.unmodelled)
	s.unmodelled = slices.Compact(s.unmodelled)
	return s, failure
}

// readCustomizations reads both spellings: one key for all kinds, and a key for each, which wins.
func (s *settings) readCustomizations(data map[string]string, decode func(key, text string, into any)) {
	var whole map[string]struct {
		IgnoreDifferences string `json:"ignoreDifferences"`
		KnownTypeFields   []any  `json:"knownTypeFields"`
	}
	decode(customizations, data[customizations], &whole)
	rules := map[string]IgnoreRule{}
	add := func(key, kind, text string) {
		var rule IgnoreRule
		decode(key, text, &rule)
		rule.Group, rule.Name, rule.Namespace = strings.TrimSuffix(path.Dir(kind), "."), "", ""
		rule.Kind = path.Base(kind)
		rules[kind] = rule
	}
	for kind, customization := range whole {
		add(customizations, kind, customization.IgnoreDifferences)
		if len(customization.KnownTypeFields) > 0 {
			s.unmodelled = append(s.unmodelled, customizations+".knownTypeFields")
		}
	}
	for key, text := range data {
		if kind, found := strings.CutPrefix(key, customizations+".ignoreDifferences."); found {
			if kind == "all" {
				kind = "*_*"
			}
			add(key, strings.Replace(kind, "_", "/", 1), text)
		} else if strings.HasPrefix(key, customizations+".knownTypeFields.") {
			s.unmodelled = append(s.unmodelled, key)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[kind]
		// Argo CD looks managers up by GROUP/KIND or */*, so it never finds those of a core kind or a glob.
		if kind != "*/*" && (!strings.Contains(kind, "/") || strings.Contains(kind, "*")) {
			rule.ManagedFieldsManagers = nil
		}
		s.ignored = append(s.ignored, rule)
	}
}

// excludes reports whether Argo CD neither sees nor writes a kind.
func (s *settings) excludes(kind schema.GroupKind) bool {
	matches := func(f kindFilter) bool {
		inGroup := slices.ContainsFunc(f.APIGroups, func(glob string) bool { return matchesGlob(glob, kind.Group) })
		return (inGroup || len(f.APIGroups) == 0) && (len(f.Kinds) == 0 || slices.Contains(f.Kinds, "*") || slices.Contains(f.Kinds, kind.Kind))
	}
	return slices.ContainsFunc(s.exclusions, matches) || len(s.inclusions) > 0 && !slices.ContainsFunc(s.inclusions, matches)
}

// matchesGlob knows *, ?, [a-z], [!a-z] and {a,b}. A glob that is malformed matches nothing.
func matchesGlob(glob, text string) bool {
	const mostBraces = 8 // each one multiplies the work
	head, rest, opens := strings.Cut(glob, "{")
	choices, tail, closes := strings.Cut(rest, "}")
	if opens && closes && strings.Count(glob, "{") <= mostBraces {
		return slices.ContainsFunc(strings.Split(choices, ","), func(choice string) bool { return matchesGlob(head+choice+tail, text) })
	}
	matched, _ := path.Match(strings.ReplaceAll(glob, "[!", "[^"), text)
	return matched
}
