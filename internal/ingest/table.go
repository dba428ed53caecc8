package ingest

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// findSeparator tells whether the line is the wanted header, and under which separator.
func findSeparator(line []byte, format string, wanted func(header []string) bool) (separator rune, ok bool) {
	candidates, widest := ",;\t|", 0
	if format == "tsv" {
		candidates = "\t"
	}
	for _, candidate := range candidates {
		cells := newCSV(bytes.NewReader(line), candidate)
		cells.LazyQuotes = true // a later title may go on in the next line
		if header, err := cells.Read(); err == nil && len(header) > widest && wanted(header) {
			separator, widest = candidate, len(header)
		}
	}
	return separator, widest > 0
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	cells := csv.NewReader(r)
	cells.Comma, cells.FieldsPerRecord, cells.ReuseRecord = separator, -1, true
	cells.TrimLeadingSpace = separator != '\t'
	cells.LazyQuotes = separator == '\t' // databases write TSV with no quoting
	return cells
}

// row is a row that is not empty, with its cells trimmed, or else why it cannot be read.
type row struct {
	number int
	cells  []string // valid until the next row
	fault  LineError
}

// rows calls each for the rows from the given line on.
func (t *text) rows(firstLine int, separator rune, each func(row) error) error {
	for range firstLine - 1 {
		if _, err := t.ReadSlice('\n'); err != nil {
			return err
		}
	}
	source := &meter{Reader: t}
	table := newCSV(source, separator)
	for next := (row{number: firstLine - 1}); ; {
		source.allow(table.InputOffset())
		cells, err := table.Read()
		var malformed *csv.ParseError
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case source.exceeded:
			return readError(next.number+1, errors.New("a row is longer than 1 MiB; look for a quote that is never closed"))
		case errors.As(err, &malformed):
			next = row{number: firstLine - 1 + malformed.StartLine, fault: quoteFault(malformed.Line - malformed.StartLine)}
		case err != nil:
			return readError(next.number+1, err)
		default:
			line, _ := table.FieldPos(0)
			next = row{number: firstLine - 1 + line, cells: cells}
			if !next.tidy(table.LazyQuotes) {
				continue
			}
		}
		if err := each(next); err != nil {
			return err
		}
	}
}

// tidy trims the cells and tells whether any has content.
func (r *row) tidy(lazyQuotes bool) (filled bool) {
	for i, cell := range r.cells {
		if lazyQuotes && strings.Contains(cell, "\n") && strings.Contains(cell, "\t") { // other rows, swallowed
			r.fault = quoteFault(strings.Count(strings.TrimSuffix(cell, "\n"), "\n"))
		}
		r.cells[i] = strings.TrimSpace(cell)
		filled = filled || r.cells[i] != ""
	}
	return filled
}

func quoteFault(swallowed int) LineError {
	if swallowed > 0 {
		return LineError{"a quote is not closed, and takes later lines with it", fmt.Sprintf("%d more", swallowed)}
	}
	return LineError{Cause: `a stray quote; put the whole cell in quotes, and write each one inside it as ""`}
}

// layout is what a header says of the rows below it.
type layout struct {
	width  int // up to the last column with a title
	needed int // up to the last column that is read
}

func newLayout(header []string, read ...[]int) layout {
	width := len(header)
	for width > 0 && header[width-1] == "" {
		width--
	}
	return layout{width: width, needed: slices.Max(slices.Concat(read...)) + 1}
}

// check finds rows whose cells have slipped out of their columns.
func (l layout) check(r row) LineError {
	switch {
	case r.fault.Cause != "":
		return r.fault
	case len(r.cells) < l.needed:
		return LineError{Cause: "fewer cells than the header has; it may be cut short, or a note"}
	case len(r.cells) > l.width && strings.Join(r.cells[l.width:], "") != "":
		return LineError{Cause: "more cells than the header has; put quotes around a cell that holds the separator"}
	}
	return LineError{}
}
