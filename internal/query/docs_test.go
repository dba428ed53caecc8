package query_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/query"
	"github.com/viewcount/viewcount/internal/query/querytest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestTheExamplesOfTheSQLPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/sql.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, examples, 5)

	server := testenv.Own(t, localstack.StartPostgres, map[string]string{"fsync": "off"}) // the page's roles are server-wide
	under := rules.Default()
	under.Timezone = "Asia/Kolkata"
	counter := querytest.New(t, connect.Postgres{URL: server.URL(), Schema: "viewcount"}, "views", under)
	counter.Add(time.Date(2026, 6, 1, 18, 29, 0, 0, time.UTC), count("post", "42", 3, 4))
	counter.Add(time.Date(2026, 6, 1, 18, 30, 0, 0, time.UTC), count("post", "42", 2, 2))
	counter.Add(time.Now(), count("post", "43", 7, 9), count("page", "44", 1, 1), count("post", "no number", 1, 1))

	admin, err := connect.Postgres{URL: server.AdminURL()}.Open(t.Context(), 1)
	require.NoError(t, err)
	defer admin.Close()
	_, err = admin.Exec(t.Context(), examples[0][1]+examples[1][1]+`
		CREATE TABLE posts (id integer PRIMARY KEY, title text);
		INSERT INTO posts VALUES (42, 'old'), (43, 'new'), (44, 'unread');
		GRANT SELECT ON posts TO site;
		SET ROLE site`)
	require.NoError(t, err)

	type row struct {
		Name  string
		Views int64
	}
	for i, want := range [][]row{{{"unread", 0}, {"new", 7}, {"old", 5}}, {{"2026-06-01", 3}, {"2026-06-02", 2}}, {{"new", 7}}} {
		rows, _ := admin.Query(t.Context(), examples[2+i][1])
		got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, forbidden := range []string{"UPDATE viewcount.totals SET views = 0", "SELECT hash_key FROM viewcount.counter"} {
		_, err = admin.Exec(t.Context(), forbidden)
		require.ErrorContains(t, err, "permission denied")
	}

	_, err = admin.Exec(t.Context(), "SET ROLE viewcount_reader")
	require.NoError(t, err)
	reader, err := query.Open(t.Context(), admin, "viewcount")
	require.NoError(t, err)
	_, err = reader.Status(t.Context())
	require.NoError(t, err)
	require.NoError(t, query.NewRankings(reader).Refresher()(t.Context()))
}
