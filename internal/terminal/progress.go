package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	redrawEvery  = 200 * time.Millisecond
	newLineEvery = 5 * time.Second
	barCells     = 20
	eraseLine    = "\r\x1b[K"
)

// Progress shows how far a long job has come, on standard error: a bar on a
// terminal, and a line every few seconds elsewhere. A job that ends quickly
// shows nothing. It is safe for concurrent use, and Set is one atomic store.
type Progress struct {
	label       string
	done, total atomic.Int64
	closed      chan struct{}
	close       sync.Once
	showing     sync.WaitGroup
}

// NewProgress starts showing a job of total steps; 0 or less if that is unknown.
func NewProgress(label string, total int64) *Progress {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width == 0 || os.Getenv("TERM") == "dumb" {
		return startProgress(label, total, os.Stderr, 0, newLineEvery)
	}
	return startProgress(label, total, os.Stderr, width, redrawEvery)
}

// startProgress draws a bar on a terminal that wide, or writes lines if width is 0.
func startProgress(label string, total int64, out io.Writer, width int, every time.Duration) *Progress {
	p := &Progress{label: Text(label), closed: make(chan struct{})}
	p.total.Store(total)
	p.showing.Go(func() { p.show(out, width, every) })
	return p
}

// Set says how many steps are done.
func (p *Progress) Set(done int64) { p.done.Store(done) }

// SetTotal says how many steps there are.
func (p *Progress) SetTotal(total int64) { p.total.Store(total) }

// Close takes the bar off the screen. It may be called more than once.
func (p *Progress) Close() {
	p.close.Do(func() { close(p.closed) })
	p.showing.Wait()
}

func (p *Progress) show(out io.Writer, width int, every time.Duration) {
	started, ticks := time.Now(), time.Tick(every)
	for {
		select {
		case <-p.closed:
			if width > 0 {
				_, _ = io.WriteString(out, eraseLine)
			}
			return
		case now := <-ticks:
			line := p.describe(now.Sub(started), width > 0)
			if width > 0 { // a line that wrapped could not be erased
				_, _ = fmt.Fprintf(out, "%s%.*s", eraseLine, width-1, line)
			} else {
				_, _ = fmt.Fprintln(out, line)
			}
		}
	}
}

func (p *Progress) describe(elapsed time.Duration, bar bool) string {
	done, total := max(p.done.Load(), 0), p.total.Load()
	rate := float64(done) / elapsed.Seconds()
	speed := humanize.Comma(int64(rate)) + "/s"
	if total <= 0 {
		return fmt.Sprintf("%s: %s, %s", p.label, humanize.Comma(done), speed)
	}
	share := min(float64(done)/float64(total), 1)
	amount := fmt.Sprintf("%s of %s", humanize.Comma(done), humanize.Comma(total))
	if bar {
		filled := int(share * barCells)
		amount = strings.Repeat("█", filled) + strings.Repeat("░", barCells-filled)
	}
	line := fmt.Sprintf("%s: %s %d%%, %s", p.label, amount, int(share*100), speed)
	if done > 0 && done < total {
		line += fmt.Sprintf(", %s left", time.Duration(float64(total-done)/rate)*time.Second)
	}
	return line
}
