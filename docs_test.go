package kubeapply_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The README quotes two examples, whose own tests hold them to what they print.
func TestTheReadmeQuotesTheExamples(t *testing.T) {
	readme := read(t, "README.md")
	for _, c := range []struct{ opening, example string }{
		{"```console\n$ go run ./examples/replicas\n", "examples/replicas/main_test.go"},
		{"```go\n", "example_test.go"},
	} {
		_, rest, _ := strings.Cut(readme, c.opening)
		quoted, _, _ := strings.Cut(rest, "```")
		words := func(text string) string {
			return strings.Join(strings.Fields(strings.ReplaceAll(text, "//", "")), " ")
		}
		if quoted == "" || !strings.Contains(words(read(t, c.example)), words(quoted)) {
			t.Errorf("%s does not have what the README quotes:\n%s", c.example, quoted)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(pages, "README.md") {
		for _, found := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := "# " + strings.ReplaceAll(found[2], "-", "[ ,-]+") + "\n"; found[2] != "" && !regexp.MustCompile("(?i)"+heading).MatchString(read(t, target)) {
				t.Errorf("%s: %s has no heading #%s", page, target, found[2])
			}
		}
	}
}
