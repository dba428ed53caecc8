package admin_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var writeDump = flag.String("write-dump", "", "first write a dump by this version to this file of testdata")

// dumped is the topic that every dump has read. It must never change.
var dumped = []string{
	view("a", "u", "10:00"), view("a", "u", "10:01"), `{"article":"c"}`, view("erased", "u", "10:00"), // an erasure follows
	view("erased", "u", "10:02"), `{"item":"b","ip":"192.0.2.1","time":"2026-01-05T10:00:00Z"}`, `{"item":"b","event_id":"e","time":"2026-01-05T10:00:00Z"}`,
}

const dumpedSchema = "dumped_counter"

// Each dump is a database as a released version wrote it. None may be edited.
func TestEveryDumpGoesOnCountingExactly(t *testing.T) {
	if *writeDump != "" {
		t.Run("writing", func(t *testing.T) { dump(counterOn(t, newTopic(t)), filepath.Join("testdata", *writeDump)) })
	}
	dumps, err := filepath.Glob("testdata/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, dumps)
	for _, path := range dumps {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c := newCounter(t)
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			c.exec(strings.ReplaceAll(string(text), dumpedSchema, c.postgres.Schema))
			c.send(dumped...)
			c.exec("UPDATE %s.counter SET topic = '" + c.topic.Topic + "', cluster_id = NULL, topic_ids = '{}'; UPDATE %s.checkpoints SET leader_epoch = -1")
			c.work("--late-limit", "forever") // the dump grows older every day
			c.hasTotals("a 501/502", "b 2/2", "erased 1/1")

			c.count(append([]string{view("a", "v", "10:00")}, dumped...)...)
			c.run("rules", "add", "--item-field", "article")
			c.run("replay", "--from", "earliest")
			c.hasTotals("a 502/505", "b 2/4", "c 2/2", "erased 1/3")
			c.run("verify")
		})
	}
}

func dump(c *counter, path string) {
	stop := c.work("--timezone", "Asia/Kolkata")
	c.count(dumped[:4]...)
	c.run("erase", "erased", "--yes")
	c.count(dumped[4:]...)
	dir := filepath.Dir(c.file("item,views\na,500\n"))
	importing := c.command("import", "totals.csv")
	importing.Dir = dir
	require.NoError(c, importing.Run())
	stop()
	c.exec("UPDATE %s.checkpoints SET owner = 'worker'")
	text, err := exec.CommandContext(c.Context(), "pg_dump", "--inserts", "--no-owner", "--schema", c.postgres.Schema, c.postgres.URL).Output()
	require.NoError(c, err)
	statements := regexp.MustCompile(`(?m)^(--|\\|SET |SELECT pg_catalog.set_config|$).*\n`).ReplaceAllString(string(text), "")
	statements = strings.NewReplacer(c.postgres.Schema, dumpedSchema, dir+"/", "").Replace(statements)
	require.NoError(c, os.WriteFile(path, []byte(statements), 0o600))
}
