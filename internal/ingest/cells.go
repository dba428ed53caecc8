package ingest

import (
	"regexp"
	"strings"

	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

// rounded matches a long number as a spreadsheet saves it, with most digits gone.
var rounded = regexp.MustCompile(`^\d([.,]\d+)?[Ee]\+\d\d+$`)

func isRounded(cell string) bool {
	return strings.IndexByte(cell, '+') > 0 && rounded.MatchString(cell)
}

// isMissing knows how databases, data frames and spreadsheets write "no value".
// Taken as text, it would make one viewer of everybody who is not signed in.
func isMissing(field rules.Field, cell string) bool {
	switch cell {
	case "", "NULL", `\N`, "#N/A", "#REF!", "#VALUE!", "#NAME?":
		return true
	case "null", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "None", "-":
		return field != rules.Item && field != rules.Kind // these could be real names
	}
	return false
}

// firstValue returns the first of the columns' cells that has a value.
func firstValue(field rules.Field, cells []string, columns []int) string {
	for _, column := range columns {
		if !isMissing(field, cells[column]) {
			return cells[column]
		}
	}
	return ""
}

// readID reads a field that is text, and checks it as a worker would.
func readID(field rules.Field, cells []string, columns []int) (string, LineError) {
	id := firstValue(field, cells, columns)
	if isRounded(id) {
		fault := LineError{Cause: "a spreadsheet has rounded the " + field.String() + " to a number like 1.23E+15; export again with that column as text"}
		if field == rules.Item {
			fault.Detail = id
		}
		return "", fault
	}
	if len(id) > len(`=""`) && strings.HasPrefix(id, `="`) && strings.HasSuffix(id, `"`) {
		id = id[2 : len(id)-1] // how exports keep a spreadsheet from doing that
	}
	cause := decode.CheckID(field, []byte(id))
	if strings.Contains(cause, "UTF-8") {
		cause += "; save the file as CSV UTF-8"
	}
	return id, LineError{Cause: cause}
}

// isSumLabel tells whether a cell reads like the label of a closing row of sums.
func isSumLabel(cell string) bool {
	if len(cell) > len("Grand total:") {
		return false
	}
	switch rules.Fold(strings.TrimSuffix(cell, ":")) {
	case "total", "totals", "grandtotal", "sum":
		return true
	}
	return false
}
