package manifest

import "iter"

// Most of the time of reading goes into parsing YAML, so the next few documents are parsed on other
// cores. All the rest is done in order by the caller's goroutine, which keeps the result the same
// on any number of cores.

const (
	// aheadBytes bounds the text whose syntax trees wait in memory.
	aheadBytes = 1 << 20
	// smallestShare of aheadBytes bounds the number of goroutines.
	smallestShare = 4 << 10
)

// lookAhead yields the numbers below count, in order. Before it yields one, it has called start for
// that one and for about aheadBytes of those after it. start returns the size of its text.
func lookAhead(count int, start func(i int) (size int)) iter.Seq[int] {
	return func(yield func(int) bool) {
		sizes, started, waiting := make([]int, count), 0, 0
		for i := range count {
			for ; started < count && waiting < aheadBytes; started++ {
				sizes[started] = max(start(started), smallestShare)
				waiting += sizes[started]
			}
			if waiting -= sizes[i]; !yield(i) {
				return
			}
		}
	}
}

// parsingAhead yields each of sources, while the next ones are being parsed.
func (c *collector) parsingAhead(sources []source) iter.Seq2[int, source] {
	return func(yield func(int, source) bool) {
		for i := range lookAhead(len(sources), func(i int) int { return c.startParsing(&sources[i]) }) {
			if !yield(i, sources[i]) {
				return
			}
		}
	}
}

// startParsing returns the size of s. It leaves a large text alone, which may be a long list.
func (c *collector) startParsing(s *source) int {
	if s.ahead == nil && len(s.text) < aheadBytes {
		s.ahead = make(chan syntaxTree, 1)
		c.parsing.Add(1)
		go func(s source) {
			defer c.parsing.Done()
			s.ahead <- parseSyntax(s)
		}(*s)
	}
	return len(s.text)
}
