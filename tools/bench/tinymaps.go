//go:build unix

package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
)

// maxRefusalGrowth is how much longer the refusal may take than reading a tenth of its input.
const maxRefusalGrowth = 3

// measureTinyMaps reads the content that takes the most memory for its size. The smaller file must
// be read, and the larger one refused for little more than that costs.
func measureTinyMaps(s settings, out *report) error {
	const mapsPerObject = 1000
	sizes := []int{450_000, 4_500_000} // maps: 3.6 and 36 MB
	for _, format := range []struct{ name, object string }{
		{"tiny-maps/read-yaml", "---\napiVersion: v1\nkind: A\nentries:\n" + strings.Repeat("- a: 10\n", mapsPerObject)},
		{"tiny-maps/read-json", `{"apiVersion":"v1","kind":"A","entries":[` + strings.Repeat(`{"a":1},`, mapsPerObject-1) + `{"a":1}]}`},
	} {
		if !s.only.MatchString(format.name) {
			continue
		}
		operations := make([]operation, len(sizes))
		for i, size := range sizes {
			text := strings.Repeat(format.object, size/mapsPerObject)
			operations[i] = func() error { return readOrRefuse(text, i > 0) }
		}
		costs, err := s.compare(operations...)
		if err != nil {
			return fmt.Errorf("%s: %w", format.name, err)
		}
		out.growth(format.name, sizes, costs, maxRefusalGrowth)
	}
	return nil
}

func readOrRefuse(text string, pastLimit bool) error {
	set, err := manifest.Read("tiny", strings.NewReader(text), manifest.Options{})
	switch {
	case err != nil:
		return err
	case !pastLimit:
		return set.Err()
	case !errors.Is(set.Err(), manifest.ErrLimit):
		return errors.New("the file was not refused by a limit")
	default:
		return nil
	}
}
