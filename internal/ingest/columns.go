package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/rules"
)

// columns says where a table of views has each field.
type columns struct {
	layout
	of     [rules.FieldCount][]int
	titles []string
}

func (r *reader) namesItem(header []string) bool {
	return len(r.named.Fields.Columns(rules.Item, header)) > 0
}

func (r *reader) readTable(titleLines []int, headerLine int, separator rune) error {
	for _, number := range titleLines {
		if err := r.emit(&Line{Number: number, Passed: "above the header"}); err != nil {
			return err
		}
	}
	var table *columns
	var line Line
	return r.text.rows(headerLine, separator, func(next row) (err error) {
		if table == nil || r.isNewHeader(table, next) {
			if table, err = r.findColumns(next); err != nil {
				return readError(next.number, err)
			}
			return nil
		}
		if next.number < r.FromLine {
			return nil
		}
		line = Line{Number: next.number}
		if line.Invalid = table.check(next); line.Invalid.Cause == "" {
			r.readCells(table, next.cells, &line)
		}
		if line.Invalid.Cause == ambiguousDate { // so are many more, and sending the rest would leave a patchwork
			return readError(next.number, line.Invalid)
		}
		return r.emit(&line)
	})
}

// isNewHeader finds where a second file has been joined to the first.
func (r *reader) isNewHeader(table *columns, next row) bool {
	item := table.of[rules.Item][0]
	if item >= len(next.cells) || !slices.Contains(table.titles, strings.TrimPrefix(next.cells[item], "\uFEFF")) {
		return false
	}
	next.cells[0] = strings.TrimPrefix(next.cells[0], "\uFEFF")
	shared := 0
	for _, cell := range next.cells {
		if cell != "" && slices.Contains(table.titles, cell) {
			shared++
		}
	}
	return shared >= min(2, table.width) && r.namesItem(next.cells)
}

func (r *reader) findColumns(header row) (*columns, error) {
	if header.fault.Cause != "" {
		return nil, header.fault
	}
	table := &columns{titles: slices.Clone(header.cells)}
	for field := range rules.FieldCount {
		table.of[field] = r.named.Fields.Columns(field, header.cells)
		if given := r.Given(field); len(table.of[field]) == 0 && (len(given) > 0 || field == rules.Item) {
			return nil, fmt.Errorf("%s: no column is named %s; the header has %.200q", field.Flag(), strings.Join(given, " or "), header.cells)
		}
	}
	table.layout = newLayout(header.cells, table.of[:]...)
	return table, nil
}

func (r *reader) readCells(table *columns, cells []string, line *Line) {
	var ids [rules.FieldCount]string
	for field := range rules.FieldCount {
		if field == rules.Time || len(table.of[field]) == 0 {
			continue
		}
		if ids[field], line.Invalid = readID(field, cells, table.of[field]); line.Invalid.Cause != "" {
			return
		}
	}
	when := firstValue(rules.Time, cells, table.of[rules.Time])
	if when == "" && len(table.of[rules.Time]) > 0 && isSumLabel(cells[0]) {
		line.Invalid = LineError{"a row of sums, not a view; delete it", cells[0]}
		return
	}
	line.View = event.View{
		Item: ids[rules.Item], Kind: ids[rules.Kind], Viewer: ids[rules.Viewer],
		IP: ids[rules.IP], UserAgent: ids[rules.UserAgent], EventID: ids[rules.EventID],
	}
	line.View.Time, line.Invalid = r.times.read(when)
}
