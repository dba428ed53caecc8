// Package ingest reads the files that users already have: views as JSON, CSV or
// access logs for `viewcount send`, and starting totals for `viewcount import`.
package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/rules"
)

// Options say how to read a file of views. The zero value tells the format itself.
type Options struct {
	Format    string `enum:"auto,json,jsonl,csv,tsv,log" default:"auto" help:"Overrule the detected format: jsonl, csv, tsv or log."`
	Kind      string `placeholder:"page" help:"The kind of lines that name none."`
	DateOrder string `enum:",dmy,mdy" default:"" placeholder:"dmy|mdy" help:"Whether the day or the month comes first in a date such as 03/04/2027."`
	AllPaths  bool   `help:"In a log, count images, scripts, styles and fonts too."`
	FromLine  int    `placeholder:"N" env:"-" help:"Skip the lines before this one, to go on after a failure."`

	rules.FieldFlags `embed:"" group:"Columns and fields"`
}

// Line is what became of one line, or of the several that a row or object spans.
type Line struct {
	Number  int        // of the first line, from 1
	View    event.View // set unless the line was passed over or is invalid
	Passed  string     // why a sound line is no view
	Invalid LineError

	mayShare bool // the next one may start on the same line, as in a JSON array
}

// LineError is what is wrong with a line. Causes are few, so that lines group by them.
type LineError struct {
	Cause  string
	Detail string // the offending value, unless it could name a viewer
}

func (f LineError) Error() string {
	if f.Detail == "" {
		return f.Cause
	}
	return fmt.Sprintf("%s (%.60q)", f.Cause, f.Detail)
}

// Read calls each for every line that is not blank, until each returns an error
// or the input cannot be read further. The Line is valid during the call.
func Read(r io.Reader, options Options, each func(*Line) error) error {
	named, err := options.Apply(rules.Default())
	if err != nil {
		return err
	}
	in, err := openText(r)
	if err != nil {
		return err
	}
	times, err := newClock(options.DateOrder)
	if err != nil {
		return err
	}
	reader := reader{Options: options, named: named, text: in, times: times, each: each}
	return reader.read()
}

// reader reads one file of views.
type reader struct {
	Options
	named rules.Rules // the default rules, with the names that the flags give
	text  *text
	times *clock
	each  func(*Line) error
}

// emit hands on a line that its format has read.
func (r *reader) emit(line *Line) error {
	if line.Number < r.FromLine {
		return nil
	}
	if line.View.Kind == "" {
		line.View.Kind = r.Kind
	}
	return r.each(line)
}

var (
	// jsonDocument matches the start of an array, or of an object laid out over several lines.
	jsonDocument = regexp.MustCompile(`^(\{$|\[\s*($|[{\]]))`)
	// jsonLine allows for Schema Registry's prefix, which a dump of a topic has.
	jsonLine = regexp.MustCompile(`^(\x00.{1,4})?\{`)
)

// read finds the first line that shows the format, and reads the file as that.
func (r *reader) read() error {
	var read func() error
	var seen []int
	allows := func(formats string) bool {
		return r.Format == "" || r.Format == "auto" || strings.Contains(formats, r.Format)
	}
	found, err := r.text.lookAhead(func(number int, line []byte) bool {
		line, seen = bytes.TrimSpace(line), append(seen, number)
		_, isRequest := parseRequest(string(line))
		switch {
		case allows("jsonl") && jsonDocument.Match(line):
			read = r.readJSONDocument
		case allows("jsonl") && jsonLine.Match(line), r.Format == "json", r.Format == "jsonl":
			read = r.readJSONLines
		case allows("log") && isRequest, r.Format == "log":
			read = r.readLog
		case allows("csv tsv"):
			if separator, ok := findSeparator(line, r.Format, r.namesItem); ok {
				read = func() error { return r.readTable(seen[:len(seen)-1], number, separator) }
			}
		}
		return read != nil
	})
	switch {
	case err != nil:
		return err
	case read != nil:
		return read()
	case found == "":
		return nil
	}
	return errors.New("found no JSON object, no access log line and no header with a column for the item (" +
		strings.Join(r.named.Fields.Item, ", ") + "); name that column with --item-field, or the format with --format")
}
