package main

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/viewcount/viewcount/internal/query/querytest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestReadCommands(t *testing.T) {
	under := rules.Default()
	under.Timezone = "Asia/Kolkata"
	counter := querytest.New(t, testenv.Postgres(t), "views", under)
	counter.Add(time.Now(), querytest.Count("page", "a,b", 1200, 1500), querytest.Count("post", "\x1b[2J", 2, 2))
	counter.Add(time.Date(2026, 6, 1, 19, 0, 0, 0, time.UTC), querytest.Count("post", "old", 7, 9))
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"get", "a,b", "new"}, 0, "KIND  ITEM  VIEWS   HITS\npage  a,b   1,200  1,500\npage  new       0      0\n"},
		{[]string{"get", "old", "--kind", "post", "--json"}, 0, `"views": 7,`},
		{[]string{"top", "--limit", "2"}, 0, "page  a,b   1,200  1,500\npost  old       7      9\n"},
		{[]string{"top", "--since", "7d", "--kind", "post"}, 0, "HITS\npost  \\x1b[2J      2     2\n"},
		{[]string{"top", "--kind", "video", "--json"}, 0, `"counts": [],`},
		{[]string{"history", "old", "--kind", "post", "--from", "2026-06-01", "--to", "2026-06-03"}, 0,
			"DAY (Asia/Kolkata)  VIEWS  HITS\n2026-06-01              0     0\n2026-06-02              7     9\n"},
		{[]string{"top", "--since", "week"}, 2, "such as 1h"},
		{[]string{"history", "old", "--from", "soon"}, 2, "from: "},
		{[]string{"get", "old", "--schema", "nowhere"}, 1, "holds no counter"},
		{[]string{"serve", "--listen", "0.0.0.0:0"}, 2, "needs --token"},
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t), c.args...)
		cmd.Env = []string{"VIEWCOUNT_POSTGRES=" + counter.Postgres.URL, "VIEWCOUNT_SCHEMA=" + counter.Postgres.Schema}
		output, _ := cmd.CombinedOutput()
		assert.Equal(t, c.status, cmd.ProcessState.ExitCode(), c.args)
		assert.Contains(t, string(output), c.output, c.args)
	}
}
