package render

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

const (
	// commentBytes leaves a caller some room below GitHub's 65,536 characters, for a title or a link.
	commentBytes = 64_000
	// frameBytes is the most that a section needs for its heading and for the count of what is cut.
	frameBytes = 250
)

// Markdown writes a report for a comment on a pull request. It is never longer than GitHub allows.
// Plain changes are folded into <details>, and are the first to be cut. Refusals, surprises and
// what was not checked are the last.
func Markdown(w io.Writer, report *explain.Report, options Options) error {
	report = orEmpty(report)
	sections := sectionsOf(report)
	text := headline(markdown{}, report) + "\n"
	room := commentBytes - len(text) - frameBytes*len(sections)
	for _, peers := range groupBy(sections, func(s section) weight { return s.weight }) {
		var bodies []string
		bodies, room = fit(peers, options, room)
		for i, s := range peers {
			switch {
			case bodies[i] == "":
			case s.weight == ordinary:
				text += "\n<details>\n<summary>" + s.title + "</summary>\n\n" + bodies[i] + "\n</details>\n"
			default:
				text += "\n### " + s.title + "\n\n" + bodies[i]
			}
		}
	}
	return write(w, text)
}

// fit writes sections of equal weight in the most detail that has room. It returns the room that is
// left, which is none if an urgent section had to give way.
func fit(sections []section, options Options, room int) (bodies []string, left int) {
	p := newPage(markdown{}, options)
	details := slices.Compact([]detail{max(p.detail, everyItem), everyItem, brief})
	items, sizes := make([][]string, len(sections)), make([]int, len(sections))
	for _, p.detail = range details {
		left = room
		for i, s := range sections {
			items[i] = markdownItems(p.draw(s.show))
			sizes[i] = len(strings.Join(items[i], ""))
			left -= sizes[i]
		}
		if left >= 0 {
			break
		}
	}
	if left < 0 || p.detail == brief && sections[0].weight == urgent {
		left = 0
	}
	for i, share := range shares(sizes, room) {
		bodies = append(bodies, firstItems(items[i], share))
	}
	if p.detail == brief && sections[0].weight == urgent {
		first := slices.IndexFunc(bodies, func(body string) bool { return body != "" })
		bodies[first] += "\nTo fit a comment, entries are shortened, and only the first few have reasons and remedies (-o text).\n"
	}
	return bodies, left
}

// shares divides room evenly, and passes on what the smaller ones do not need.
func shares(sizes []int, room int) []int {
	order, given := make([]int, len(sizes)), make([]int, len(sizes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	for served, i := range order {
		given[i] = min(sizes[i], room/(len(order)-served))
		room -= given[i]
	}
	return given
}

// firstItems joins the items that have room, and counts the lines of the others.
func firstItems(items []string, room int) string {
	for i, item := range items {
		if room -= len(item); room < 0 {
			lines := strings.Count(strings.Join(items[i:], ""), "\n")
			return strings.Join(items[:i], "") + "- left out to fit a comment: " + count(lines, "more line") + " (-o text " + showAllFlag + ")\n"
		}
	}
	return strings.Join(items, "")
}

// markdownItems returns list items and whole code blocks, so the text may end after any of them.
// Each line of a listing starts with a mark, so none can close its block.
func markdownItems(lines []line) (items []string) {
	for len(lines) > 0 {
		indent := strings.Repeat("  ", lines[0].depth)
		if !lines[0].listed {
			items, lines = append(items, indent+"- "+opensNoBlock(lines[0].text)+"\n"), lines[1:]
			continue
		}
		var block strings.Builder
		for ; len(lines) > 0 && lines[0].listed; lines = lines[1:] {
			block.WriteString(indent + lines[0].text + "\n")
		}
		items = append(items, indent+"```diff\n"+block.String()+indent+"```\n")
	}
	return items
}

// opensNoBlock escapes what would open a block of its own at the start of a list item.
func opensNoBlock(text string) string {
	rest := strings.TrimLeft(text, "0123456789")
	if rest != "" && strings.ContainsRune("-+.)=", rune(rest[0])) {
		return text[:len(text)-len(rest)] + `\` + rest
	}
	return text
}
