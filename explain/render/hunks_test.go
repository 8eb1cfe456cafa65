package render

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestHunksTurnOneSideIntoTheOther(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		size, kinds := []int{4, 30, 1500}[seed%3], 2+random.IntN(200)
		var a, b []string
		for range random.IntN(size) {
			item := strconv.Itoa(random.IntN(kinds))
			if random.IntN(8) > 0 {
				a = append(a, item)
			}
			if random.IntN(8) > 0 {
				b = append(b, item)
			}
		}
		var got []string
		at := 0
		for _, h := range hunks(a, b, 3) {
			if got = append(got, a[at:h.Start]...); len(got) != h.ReplStart {
				t.Fatalf("seed %d: a hunk says that it starts at %d, and starts at %d", seed, h.ReplStart, len(got))
			}
			h.walk(a, b, func(item string) { got = append(got, item) }, func(_, come []string) { got = append(got, come...) })
			if at = h.End; len(got) != h.ReplEnd {
				t.Fatalf("seed %d: a hunk says that it ends at %d, and ends at %d", seed, h.ReplEnd, len(got))
			}
		}
		if got = append(got, a[at:]...); !slices.Equal(got, b) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, b)
		}
	}
}

// These lines are all on both sides, so only a search can tell which ones moved.
func TestManyEditsAreNotCalledOne(t *testing.T) {
	var a, b []string
	for i := range 500 {
		n := strconv.Itoa(i)
		a, b = append(a, "a"+n, "b"+n, "c"+n, "d"+n), append(b, "b"+n, "a"+n, "c"+n, "d"+n)
	}
	changed := 0
	for _, edit := range edits(a, b) {
		changed += edit.End - edit.Start
	}
	if changed > 550 {
		t.Errorf("500 lines move, and %d are said to", changed)
	}
}
