package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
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

	mu                    sync.Mutex
	next                  time.Time
	shown                 bool
	done, total, requests int
}

func newProgress(w io.Writer) *progress {
	return &progress{w: w, enabled: isTerminal(w), next: time.Now().Add(progressInterval)}
}

func (p *progress) update(done, total int) { p.change(func() { p.done, p.total = done, total }) }

// requested counts a request to a cluster.
func (p *progress) requested() { p.change(func() { p.requests++ }) }

func (p *progress) change(count func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	count()
	now := time.Now()
	if !p.enabled || !now.After(p.next) {
		return
	}
	p.next, p.shown = now.Add(progressInterval), true
	if p.total == 0 {
		fmt.Fprintf(p.w, "\r\x1b[Kreading the cluster: request %d", p.requests)
	} else {
		fmt.Fprintf(p.w, "\r\x1b[Kplanning: %d of %d objects", p.done, p.total)
	}
}

// clear ends the line for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
	p.enabled, p.shown = false, false
}
