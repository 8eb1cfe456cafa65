package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kubeapply/kubeapply/internal/display"
)

const (
	textFormat     = "text"
	jsonFormat     = "json"
	markdownFormat = "markdown"
	diffFormat     = "diff"

	// progressInterval is also how long a plan runs before its progress shows.
	progressInterval = 200 * time.Millisecond
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func oneOf(allowed ...string) choice { return choice{allowed[0], allowed} }

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use %s", alternatives(c.allowed))
	}
	c.value = value
	return nil
}

func alternatives(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func warn(command *cobra.Command, text string) {
	fmt.Fprintln(command.ErrOrStderr(), "warning:", display.Text(text))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColor(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

// progress keeps one line of a terminal up to date. Elsewhere it writes nothing.
type progress struct {
	w       io.Writer
	enabled bool
	next    time.Time
	shown   bool
}

func newProgress(w io.Writer) *progress {
	return &progress{w: w, enabled: isTerminal(w), next: time.Now().Add(progressInterval)}
}

func (p *progress) update(done, total int) {
	if now := time.Now(); p.enabled && now.After(p.next) {
		p.next, p.shown = now.Add(progressInterval), true
		fmt.Fprintf(p.w, "\r\x1b[Kplanning: %d of %d objects", done, total)
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
