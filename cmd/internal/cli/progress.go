package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	barWidth     = 24
	barInterval  = 100 * time.Millisecond
	lineInterval = 2 * time.Second
)

// Progress shows how far a job has come: as a bar on a terminal, and otherwise
// as a plain line every few seconds. It is safe for concurrent use.
type Progress struct {
	out     io.Writer
	label   string
	total   int
	columns int // zero off a terminal

	mu    sync.Mutex
	shown time.Time
	bar   string // what is on the screen now
}

// Progress starts showing a job of total steps on standard error. A total of
// zero means that the end is not known.
func (c *Console) Progress(label string, total int) *Progress {
	columns, _ := terminalWidth(c.Err)
	return &Progress{out: c.Err, label: label, total: total, columns: columns}
}

// Set records that done steps are complete, with a short note about the job.
// It may be called at any rate.
func (p *Progress) Set(done int, note string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	interval := lineInterval
	if p.columns > 0 {
		interval = barInterval
	}
	if time.Since(p.shown) < interval {
		return
	}
	p.shown = time.Now()
	text := p.format(done, note)
	if p.columns == 0 {
		fmt.Fprintln(p.out, text)
		return
	}
	// A line that wrapped could not be redrawn.
	runes := []rune(text)
	p.draw(string(runes[:min(len(runes), p.columns-1)]))
}

func (p *Progress) format(done int, note string) string {
	text := fmt.Sprintf("%s %d", p.label, done)
	if p.total > 0 {
		bar := ""
		if p.columns > 0 {
			filled := int(int64(min(max(done, 0), p.total)) * barWidth / int64(p.total))
			bar = strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " "
		}
		text = fmt.Sprintf("%s %s%d/%d", p.label, bar, done, p.total)
	}
	return strings.Join(strings.Fields(Printable(text+" "+note)), " ")
}

// Done takes the bar off the screen. Call it before reporting the result.
func (p *Progress) Done() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("")
}

// draw replaces the bar. It blanks with spaces, which every console understands.
func (p *Progress) draw(bar string) {
	if bar != p.bar {
		fmt.Fprintf(p.out, "\r%*s\r%s", len([]rune(p.bar)), "", bar)
		p.bar = bar
	}
}
