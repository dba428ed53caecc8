package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/rules"
)

var viewsNames = []string{"views", "viewcount", "pageviews", "count"} // folded

var errNoTotalsHeader = errors.New("found no header with columns for the item and its views; start the file with the line kind,item,views")

// ReadTotals reads a table with the columns item, views and perhaps kind, and
// stops at the first line that is invalid. A table with no header must be
// kind,item,views. An item that stands on two lines is passed on twice.
func ReadTotals(r io.Reader, each func(line int, kind, item string, views int64) error) error {
	in, err := openText(r)
	if err != nil {
		return err
	}
	table, firstLine, err := findTotals(in)
	if err != nil {
		return err
	}
	return in.rows(firstLine, table.separator, func(next row) error {
		if next.fault.Cause != "" {
			return readError(next.number, next.fault)
		}
		if table.header == nil {
			return table.setHeader(next.cells)
		}
		if slices.Equal(next.cells, table.header) || table.isSum(next) {
			return nil
		}
		kind, item, views, fault := table.read(next)
		if fault.Cause != "" {
			return readError(next.number, fault)
		}
		table.rows++
		table.sum += views
		return each(next.number, cmp.Or(kind, event.DefaultKind), item, views)
	})
}

// totals is a table of starting totals.
type totals struct {
	layout
	separator         rune
	header            []string
	kind, item, views []int // columns
	rows, sum         int64 // so far
}

func findTotals(in *text) (table *totals, firstLine int, err error) {
	table = &totals{}
	first, err := in.lookAhead(func(number int, line []byte) (ok bool) {
		table.separator, ok = findSeparator(line, "", func(header []string) bool {
			return len(rules.Default().Fields.Columns(rules.Item, header)) > 0 && viewsColumn(header) != nil
		})
		if ok {
			firstLine = number
		}
		return ok
	})
	if err != nil || firstLine > 0 {
		return table, firstLine, err
	}
	var bare bool
	table.separator, bare = findSeparator(bytes.TrimSpace([]byte(first)), "", func(cells []string) bool {
		return len(cells) == 3 && groupedNumber.MatchString(cells[2])
	})
	if !bare {
		return nil, 0, errNoTotalsHeader
	}
	return table, 1, table.setHeader([]string{"kind", "item", "views"})
}

func viewsColumn(header []string) []int {
	for _, name := range viewsNames {
		if column := slices.IndexFunc(header, func(title string) bool { return rules.Fold(title) == name }); column >= 0 {
			return []int{column}
		}
	}
	return nil
}

func (t *totals) setHeader(header []string) error {
	names := rules.Default().Fields
	t.header = slices.Clone(header)
	t.kind, t.item, t.views = names.Columns(rules.Kind, header), names.Columns(rules.Item, header), viewsColumn(header)
	if t.item == nil || t.views == nil {
		return errNoTotalsHeader
	}
	t.layout = newLayout(header, t.kind, t.item, t.views)
	return nil
}

// isSum knows a closing row of sums by its label and by its number.
func (t *totals) isSum(next row) bool {
	if t.rows == 0 || t.check(next).Cause != "" {
		return false
	}
	views, fault := readCount(next.cells[t.views[0]], t.separator)
	return fault.Cause == "" && views == t.sum && slices.ContainsFunc(next.cells, isSumLabel)
}

func (t *totals) read(next row) (kind, item string, views int64, fault LineError) {
	if fault = t.check(next); fault.Cause != "" {
		return "", "", 0, fault
	}
	kind, kindFault := readID(rules.Kind, next.cells, t.kind)
	item, itemFault := readID(rules.Item, next.cells, t.item)
	views, fault = readCount(next.cells[t.views[0]], t.separator)
	return kind, item, views, cmp.Or(kindFault, itemFault, fault)
}

// groupedNumber matches 1234, 1,234, 1.234, 1 234, 1'234 and 1,23,456, perhaps with .0 or ,00 after it.
var groupedNumber = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[,.'’ \x{a0}\x{202f}]\d{2,3})*[,.'’ \x{a0}\x{202f}]\d{3})(?:[.,]00?)?$`)

func readCount(cell string, separator rune) (int64, LineError) {
	if views, err := strconv.ParseUint(cell, 10, 63); err == nil {
		return int64(views), LineError{}
	}
	if isRounded(cell) {
		return 0, LineError{"a spreadsheet has rounded the views; format that column as a whole number", cell}
	}
	// Spreadsheets separate cells with ";" where the decimal mark is a comma.
	decimalMark := "."
	if separator == ';' {
		decimalMark = ","
	}
	var whole string
	if parts := groupedNumber.FindStringSubmatch(cell); parts != nil {
		whole = parts[1]
	}
	groups := strings.FieldsFunc(whole, func(r rune) bool { return r < '0' || r > '9' })
	if len(groups) == 0 {
		return 0, LineError{"the views are not a whole number of 0 or more", cell}
	}
	if whole == cell && strings.Count(whole, decimalMark) == 1 {
		return 0, LineError{"the mark in the views could be a decimal mark or a thousands separator; write digits alone", cell}
	}
	views, err := strconv.ParseInt(strings.Join(groups, ""), 10, 64)
	if err != nil {
		return 0, LineError{"the views do not fit in 64 bits", cell}
	}
	return views, LineError{}
}
