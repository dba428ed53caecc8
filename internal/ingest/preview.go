package ingest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/viewcount/viewcount/internal/terminal"
)

const previewedLines = 10

// Preview reads r as Send would and publishes nothing. It writes how the first
// lines and views are read, and goes on through the file so that tally holds every
// invalid line.
func Preview(ctx context.Context, w io.Writer, r io.Reader, options Options, tally *Tally) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	now := time.Now()
	return Read(interruptible(ctx, r), options, func(line *Line) error {
		record, isView := tally.Note(line, now)
		if isView {
			tally.Sent++
		}
		if tally.Sent+tally.Passed+tally.Invalid > previewedLines && (!isView || tally.Sent > previewedLines) {
			return nil
		}
		reading := cmp.Or(terminal.Text(string(record.Value)), "passed over: "+line.Passed)
		if line.Invalid.Cause != "" {
			reading = "invalid: " + line.Invalid.Error()
		}
		_, err := fmt.Fprintf(w, "line %d: %s\n", line.Number, reading)
		return err
	})
}
