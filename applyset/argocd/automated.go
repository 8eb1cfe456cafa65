package argocd

import (
	"errors"
	"slices"

	"github.com/kubeapply/kubeapply/applyset"
)

// This file has what an automated sync asks before it starts. differences are those before the sync.

func (s *syncer) refusalToEmpty(all []*resource, differences []Difference) error {
	stays := func(r *resource) bool { return r.target != nil && !isHook(r.target) }
	if !s.Automated || !s.Prune || s.AllowEmpty || len(differences) == 0 || slices.ContainsFunc(all, stays) {
		return nil
	}
	return errors.New("the manifests are empty, and an automated sync does not prune every object without spec.syncPolicy.automated.allowEmpty")
}

func (s *syncer) warnIfNotStarted(all []*resource, differences []Difference) {
	leaves := map[Resource]bool{}
	for _, r := range all {
		leaves[r.Resource] = r.target == nil
	}
	starts := func(d Difference) bool { return s.Prune || !leaves[d.Resource] }
	acts := func(result applyset.Result) bool { return result.Action != applyset.Unchanged }
	if s.Automated && !slices.ContainsFunc(differences, starts) && slices.ContainsFunc(s.report.Results, acts) {
		s.report.Warnings = append(s.report.Warnings, "Argo CD sees nothing to sync in these manifests, so no automated sync starts yet: this is what the next sync does")
	}
}
