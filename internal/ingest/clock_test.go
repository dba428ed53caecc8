package ingest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/ingest"
)

func timed(cell string) string { return "item;time\na;" + cell + "\n" }

func TestSpellingsOfATime(t *testing.T) {
	for want, cells := range map[string][]string{
		"2026-03-15T21:05:00": {
			"2026-03-15 21:05", "2026/3/15 21:05:00", "2026.03.15 21:05", "15/03/2026 21:05", "3/15/2026 9:05 PM",
			"15.03.2026, 21:05:00", "15-Mar-26 21:05", "Mar 15, 2026 9:05:00\u202fp.m.", "Sunday, March 15th, 2026 at 9:05pm",
			"20260315210500", "2026년 3월 15일 21:05", "2026-03-15 9:05 PM",
		},
		"2026-03-15T00:00:00":    {"2026-03-15", "20260315", "15 March 2026", "3/15/2026 12:00 AM"},
		"2026-03-03T12:30:00":    {"03/03/2026 12:30 PM"},
		"2026-04-03T00:00:00":    {"03.04.2026"},
		"2026-03-15T21:05:00.25": {"2026-03-15 21:05:00,25"},
		"2026-03-15T21:05:00Z": {
			"1773608700", "1773608700000", "2026-03-16 06:05:00+09", "Sun, 15 Mar 2026 21:05:00 GMT", "20260315T210500Z",
			"Mon Mar 16 2026 06:05:00 GMT+0900 (Korean Standard Time)", "15/Mar/2026:16:05:00 -0500",
		},
	} {
		for _, cell := range cells {
			requireLines(t, timed(cell), ingest.Options{}, `{"item":"a","time":"`+want+`"}`)
		}
	}
}

func TestTimesThatCannotBeTrusted(t *testing.T) {
	for _, cell := range []string{"yesterday", "10:15", "31/02/2026", "15/13/2026", "2026-03-15 10:00 EST", "15 March", "2026-03-15 13:00 AM", ":"} {
		requireLines(t, timed(cell), ingest.Options{}, "2 invalid: the time cannot be read")
	}
	for _, cell := range []string{"46096", "46096.878", "46096,878", "1.77361E+12", "1,77361E+12"} {
		requireLines(t, timed(cell), ingest.Options{}, "2 invalid: the time is a spreadsheet's day number")
	}
}

func TestAmbiguousDateIsNeverGuessed(t *testing.T) {
	for _, cell := range []string{"03/04/2026", "3-4-2026 10:00", "15/03/26"} {
		_, err := read(strings.NewReader(timed("25/03/2026")+"b;"+cell), ingest.Options{})
		require.ErrorContains(t, err, "line 3: the date could have its day or its month first; say which with --date-order")
	}
	requireLines(t, timed("03/04/2026"), ingest.Options{DateOrder: "dmy"}, `{"item":"a","time":"2026-04-03T00:00:00"}`)
	requireLines(t, timed("3/4/26"), ingest.Options{DateOrder: "mdy"}, `{"item":"a","time":"2026-03-04T00:00:00"}`)
	requireLines(t, timed("25/03/2026"), ingest.Options{DateOrder: "mdy"}, "2 invalid: the time cannot be read")
}
