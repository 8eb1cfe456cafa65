package helm

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// installCRDs writes what a chart has in its crds folder. Helm does so before it reads the
// templates, and neither marks nor records these objects.
func (x *run) installCRDs(ctx context.Context, set *manifest.Set, serverSide bool) error {
	if set == nil || len(set.CRDs) == 0 || len(set.Errors) > 0 {
		return nil
	}
	var targets []*resource
	for _, entry := range set.CRDs {
		res, err := x.resolve(entry)
		if err != nil {
			x.finish(res, res.result(), err)
			return errInResults
		}
		targets = append(targets, res)
	}
	err := x.each(ctx, targets, func(ctx context.Context, res *resource) bool {
		result := res.result()
		var err error
		// A create leaves one that exists alone, and an apply does not.
		if result.Before, err = x.find(ctx, res); err == nil && result.Before != nil && !serverSide {
			return true
		}
		if err == nil {
			err = x.create(ctx, res, writeMode{serverSide: serverSide, force: x.ForceConflicts}, &result)
		}
		if result.Before != nil {
			result.Action = applyset.Configured
		}
		x.finish(res, result, err)
		return err == nil
	})
	if err != nil {
		return err
	}
	return x.readCatalog(ctx)
}

// warnOfStaleCRDs names the definitions that an upgrade leaves otherwise than the chart has them.
func (x *run) warnOfStaleCRDs(ctx context.Context, set *manifest.Set) {
	if set == nil {
		return
	}
	var stale []string
	for _, entry := range set.CRDs {
		res, err := x.resolve(entry)
		if err != nil {
			continue
		}
		if live, err := x.find(ctx, res); err == nil && (live == nil || !sameSchemas(live.Object, res.object.Object)) {
			stale = append(stale, res.key.Name)
		}
	}
	if len(stale) > 0 {
		x.report.Warnings = append(x.report.Warnings, display.Text(fmt.Sprintf("an upgrade does not write the chart's crds folder, and %s is "+
			"missing or has another schema there (%d in all); if the chart needs the new one, apply it first", stale[0], len(stale))))
	}
}

func sameSchemas(a, b object.Map) bool {
	return slices.EqualFunc(a.Maps("spec", "versions"), b.Maps("spec", "versions"), func(a, b object.Map) bool {
		return a.String("name") == b.String("name") && object.Equal(a["schema"], b["schema"])
	})
}
