package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/ingest"
)

func readTotals(file string) (rows []string, err error) {
	err = ingest.ReadTotals(strings.NewReader(file), func(_ int, kind, item string, views int64) error {
		rows = append(rows, fmt.Sprint(kind, " ", item, " ", views))
		return nil
	})
	return rows, err
}

func TestTotalsAsSpreadsheetsSaveThem(t *testing.T) {
	for _, file := range []string{
		"kind,item,views\npage,007,1500\npage,Total,5000000000\n",
		"page,007,1500\n,Total,5000000000",
		"\uFEFFAll time;\r\n;\r\nViews;Path\r\n1.500;007\r\n;\r\n5.000.000.000,00;Total\r\n",
		"item,Page views\n007,\"1,500\"\nTotal,5 000 000 000\nTotal,5000001500\n",
		"kind\titem\tviews\n\t007\t1500.0\nkind\titem\tviews\n\tTotal\t5'000'000'000\nGrand total\t\t5000001500\n",
	} {
		rows, err := readTotals(file)
		require.NoError(t, err, file)
		assert.Equal(t, []string{"page 007 1500", "page Total 5000000000"}, rows, file)
	}
}

func TestInvalidTotalsNameLineAndCause(t *testing.T) {
	for row, want := range map[string]string{
		"a,1.500":                        "decimal mark or a thousands separator",
		"a,1.5":                          "not a whole number",
		"a,-1":                           "not a whole number",
		"a,":                             "not a whole number",
		"a,1,500":                        "more cells",
		"a,1.23E+15":                     "rounded the views",
		"1.23E+15,1":                     "rounded the item",
		"a,9223372036854775808":          "64 bits",
		",1":                             "no item",
		"a\x00b,1":                       "NUL",
		strings.Repeat("x", 2049) + ",1": "2,048 bytes",
	} {
		_, err := readTotals("item,views\nfine,1\n\n" + row)
		require.ErrorContains(t, err, "line 4: ", row)
		require.ErrorContains(t, err, want)
	}
	_, err := readTotals("item,views,27\" screen\na,1,\n")
	require.ErrorContains(t, err, "line 1: a stray quote")
	for _, file := range []string{"", "type,url,total\npost,a,1\n"} {
		_, err := readTotals(file)
		require.ErrorContains(t, err, "kind,item,views")
	}
}
