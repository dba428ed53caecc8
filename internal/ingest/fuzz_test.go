package ingest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/ingest"
	"github.com/viewcount/viewcount/internal/rules"
)

// Whatever the file, what is sent is nothing that a worker would reject.
func FuzzRead(f *testing.F) {
	for _, file := range []string{
		"Title\nkind;item;views;time\npost;\"a\";1.500;Mar 15, 2026 9:05 pm GMT+0900\n;b;2;15/Mar/2026:16:05:00 -0500\n",
		"item\tviews\ttime\n=\"7\"\t1 500\t20260315T210500Z\n",
		"{\"item\":1,\"time\":[2026,3,1]}\n", "[\n{\"item\":\"a\"},{\"item\":2}\n]",
		"::1 - - [15/Mar/2026:19:00:00 +0900] \"GET /a HTTP/1.1\" 200 5 \"-\" \"A\\\"\"\n",
	} {
		f.Add(file)
	}
	worker, err := decode.New(rules.Default())
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, file string) {
		_ = ingest.Read(strings.NewReader(file), ingest.Options{}, func(line *ingest.Line) error {
			if record, err := line.View.Record(); err == nil {
				require.Empty(t, worker.Read(record.Value, new(decode.Values)), "%s", record.Value)
			}
			return nil
		})
		_ = ingest.ReadTotals(strings.NewReader(file), func(_ int, kind, item string, views int64) error {
			require.Empty(t, decode.CheckID(rules.Kind, []byte(kind))+decode.CheckID(rules.Item, []byte(item)))
			require.GreaterOrEqual(t, views, int64(0))
			return nil
		})
	})
}
