package manifest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

// The files are more than is parsed ahead at once, and use up the limit on aliases, which they share.
func TestTheResultIsTheSameOnAnyNumberOfCores(t *testing.T) {
	const count = 300
	files := fstest.MapFS{}
	for i := range count {
		text := named(fmt.Sprint("a", i)) + "data: {on: a}\n---\n" + named(fmt.Sprint("b", i)) +
			"a: &a " + strings.Repeat("x", 4<<10) + "\nb: [" + strings.Repeat("*a, ", 64) + "]\n---\n\tbroken\n---\n" + named("unread")
		files[fmt.Sprintf("%03d.yaml", i)] = &fstest.MapFile{Data: []byte(text)}
	}
	readOn := func(cores int) (*Set, string) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		set, err := ReadFS(files, ".", Options{})
		if err != nil {
			t.Fatal(err)
		}
		return set, fmt.Sprint(summary(set), set.Warnings, set.Errors)
	}
	set, want := readOn(1)
	if _, got := readOn(8); got != want {
		t.Errorf("on eight cores:\n%s\non one:\n%s", got, want)
	}
	const withinLimit = maxAliasBytes / (64 * 4 << 10)
	if len(set.Objects) != count+withinLimit || len(set.Warnings) != count || len(set.Errors) != count {
		t.Errorf("got %d objects, %d warnings and %d errors", len(set.Objects), len(set.Warnings), len(set.Errors))
	}
}

func TestLookAheadIsBounded(t *testing.T) {
	const size = aheadBytes / 10
	started, most := 0, 0
	for i := range lookAhead(100, func(int) int { started++; return size }) {
		most = max(most, started-i)
	}
	if started != 100 || most < 10 || most > 11 {
		t.Errorf("started %d, and at most %d ahead", started, most)
	}
}
