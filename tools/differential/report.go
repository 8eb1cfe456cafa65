package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kubeapply/kubeapply/internal/display"
)

const (
	maxDifferencesShown = 3
	maxMessageBytes     = 400
)

type tally struct{ verdicts [verdicts]int }

func (t *tally) accepted() int {
	return t.verdicts[agrees] + t.verdicts[differs] + t.verdicts[unsteady]
}

func (t *tally) steps() int {
	return t.accepted() + t.verdicts[sameCauses] + t.verdicts[otherCauses] + t.verdicts[weAccept]
}

func (t *tally) row(name string) string {
	row := fmt.Sprintf("%s\t%d\t%d", name, t.steps(), t.accepted())
	for _, count := range t.verdicts[differs:] {
		row += fmt.Sprint("\t", count)
	}
	return row
}

func (h *hunt) printResult(kind string, r result, scenario string) {
	lines := []string{strings.TrimSpace(fmt.Sprintf("%s: %s: %s  %s", r.verdict, kind, r.ours.Command, scenario))}
	if !r.theirs.OK {
		lines = append(lines, "server: "+refusalsOf(r.theirs), "    "+cut(r.theirs.Message))
	}
	if !r.ours.OK {
		lines = append(lines, "ours:   "+refusalsOf(r.ours), "    "+cut(r.ours.Message))
	}
	if r.theirs.OK == r.ours.OK && r.verdict != otherCauses {
		for _, difference := range r.differences[:min(len(r.differences), maxDifferencesShown)] {
			difference.Step = 0
			lines = append(lines, difference.String())
		}
	}
	fmt.Fprintln(h.report, strings.ReplaceAll(display.Lines(strings.Join(lines, "\n")), "\n", "\n  "))
}

func cut(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
}

func (h *hunt) printSummary() {
	plane := "bare"
	if h.stock {
		plane = "stock"
	}
	fmt.Fprintf(h.report, "\nKubernetes %s, %s, seed %d\n", h.version, plane, h.seed)
	table := tabwriter.NewWriter(h.report, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kind\tsteps\taccepted\tdifferent\tunsteady\trefused: same causes\tother causes\twe accept")
	for _, kind := range slices.Sorted(maps.Keys(h.byKind)) {
		fmt.Fprintln(table, h.byKind[kind].row(kind))
	}
	fmt.Fprintln(table, h.total.row("total"))
	fmt.Fprintln(table, "\non the server\trefused\tchanged")
	for _, g := range governors {
		if h.stock || !g.stock {
			fmt.Fprintf(table, "%s\t%d\t%d\n", g.name, h.met[g.name].refused, h.met[g.name].changed)
		}
	}
	table.Flush()

	total, missing := h.generator.Coverage()
	fmt.Fprintf(h.report, "accepted steps had %d of the %d fields of the built-in types\n", total-len(missing), total)
	if h.uncovered {
		fmt.Fprintln(h.report, strings.Join(missing, "\n"))
	}
}
