package terminal

import (
	"bufio"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
)

// widestColumn keeps one very long cell from pushing every row off the screen.
// Such a cell is still written whole.
const widestColumn = 80

type column struct {
	width   int
	numbers bool
}

// Table writes rows in aligned columns, under a header unless that is empty.
// Integers get thousands separators and align their column to the right. A nil
// cell is blank.
func Table(w io.Writer, header []string, rows [][]any) error {
	if len(header) > 0 {
		titles := make([]any, len(header))
		for i, title := range header {
			titles[i] = title
		}
		rows = append([][]any{titles}, rows...)
	}
	lines, columns := layOut(rows)
	out := bufio.NewWriter(w)
	for _, cells := range lines {
		for i, cell := range cells {
			cells[i] = columns[i].pad(cell)
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n") // Flush reports it
	}
	return out.Flush()
}

func layOut(rows [][]any) (lines [][]string, columns []column) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			if i == len(columns) {
				columns = append(columns, column{})
			}
			text, number := format(value)
			cells[i] = text
			columns[i].width = min(max(columns[i].width, uniseg.StringWidth(text)), widestColumn)
			columns[i].numbers = columns[i].numbers || number
		}
		lines = append(lines, cells)
	}
	return lines, columns
}

func format(value any) (text string, number bool) {
	switch value.(type) {
	case nil:
		return "", false
	case int, int16, int32, int64:
		return humanize.Comma(reflect.ValueOf(value).Int()), true
	}
	return Text(fmt.Sprint(value)), false
}

func (c column) pad(cell string) string {
	padding := strings.Repeat(" ", max(c.width-uniseg.StringWidth(cell), 0))
	if c.numbers {
		return padding + cell
	}
	return cell + padding
}
