package ingest

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/terminal"
)

const (
	listedLines = 10
	// No zone is this far ahead of another, so such a time is in the future wherever the counter is.
	farFuture = 26 * time.Hour
)

var year1990 = time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC)

// Tally counts what became of one file's lines.
type Tally struct {
	Name string
	// Live logs each cause of invalid lines when it first occurs, for a pipe that may never end.
	Live bool
	// DryRun words the report for views that were only read.
	DryRun bool

	Sent, Passed, Invalid int64

	views, anonymous, timeless int64
	passed, invalid            []group
}

// group is the lines that share a cause.
type group struct {
	first LineError
	count int64
	lines []string // the first few
}

// Note counts a line, and returns its record if it is a view.
func (t *Tally) Note(line *Line, now time.Time) (_ event.Record, isView bool) {
	if line.Passed != "" {
		t.Passed++
		addToGroup(&t.passed, LineError{Cause: line.Passed}, line.Number)
		return event.Record{}, false
	}
	if line.Invalid.Cause == "" {
		record, err := t.encode(&line.View, now)
		if err == nil {
			return record, true
		}
		line.Invalid.Cause = err.Error()
	}
	t.Invalid++
	if addToGroup(&t.invalid, line.Invalid, line.Number) == 1 && t.Live {
		slog.Warn("invalid line; later ones with this cause are only counted", "line", line.Number, "cause", line.Invalid.Error())
	}
	return event.Record{}, false
}

func (t *Tally) encode(view *event.View, now time.Time) (event.Record, error) {
	if view.Time.Before(year1990) || view.Time.Unix()-now.Unix() > int64(farFuture/time.Second) {
		view.Time = time.Time{} // a worker would put the Kafka timestamp in its place
	}
	record, err := view.Record()
	if err != nil {
		return event.Record{}, err
	}
	t.views++
	if view.Viewer == "" && view.IP == "" {
		t.anonymous++
	}
	if view.Time.IsZero() {
		t.timeless++
	}
	return record, nil
}

func addToGroup(groups *[]group, fault LineError, line int) (count int64) {
	i := slices.IndexFunc(*groups, func(g group) bool { return g.first.Cause == fault.Cause })
	if i < 0 {
		i, *groups = len(*groups), append(*groups, group{first: fault})
	}
	g := &(*groups)[i]
	if g.count++; g.count <= listedLines {
		g.lines = append(g.lines, strconv.Itoa(line))
	}
	return g.count
}

// Report writes the totals and their causes, and logs what may not be what the user meant.
func (t *Tally) Report(w io.Writer) error {
	var report strings.Builder
	sent := "sent"
	if t.DryRun {
		sent = "would be sent"
	}
	fmt.Fprintf(&report, "%s: %s %s, %s passed over, %s invalid\n",
		terminal.Text(t.Name), humanize.Comma(t.Sent), sent, humanize.Comma(t.Passed), humanize.Comma(t.Invalid))
	for _, g := range t.passed {
		fmt.Fprintf(&report, "  %s passed over: %s\n", humanize.Comma(g.count), g.first.Cause)
	}
	for _, g := range t.invalid {
		fmt.Fprintf(&report, "  %s: %s\n", g.where(), g.first.Error())
	}
	_, err := io.WriteString(w, report.String())
	if t.Sent > 0 {
		t.warn()
	}
	return err
}

func (g group) where() string {
	lines := strings.Join(g.lines, ", ")
	switch {
	case g.count == 1:
		return "line " + lines
	case g.count > listedLines:
		lines += " and " + humanize.Comma(g.count-listedLines) + " more"
	}
	return "lines " + lines
}

// warn logs views that will count, but perhaps not as the user expects.
func (t *Tally) warn() {
	if t.anonymous > 0 {
		slog.Warn("lines with no viewer and no ip are never repeats, unless they share an event id; --viewer-field names the column",
			"file", t.Name, "lines", t.anonymous, "of", t.views)
	}
	if t.timeless > 0 {
		slog.Warn("lines with no time, or one before 1990 or in the future, count as of now; --time-field names the column",
			"file", t.Name, "lines", t.timeless, "of", t.views)
	}
}
