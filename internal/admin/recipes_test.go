//go:build full

package admin_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/testenv"
)

// cook runs the next block of docs/recipes.md, word for word but for the schema's name.
type cook struct {
	*counter
	folder string
	blocks [][]string
}

func (c *cook) next(starting string) *exec.Cmd {
	script := c.blocks[0][1]
	c.blocks = c.blocks[1:]
	require.True(c, strings.HasPrefix(script, starting), "the next recipe is %q", script)
	script = strings.NewReplacer("--schema viewcount", "--schema "+c.postgres.Schema, "--schema daily", "--schema "+c.postgres.Schema+"_daily").Replace(script)
	shell := exec.CommandContext(c.Context(), "bash", "-ec", script)
	shell.Dir = c.folder
	shell.Env = c.command().Env
	shell.Env = append(shell.Env, "VIEWCOUNT_YES=true", "PATH="+filepath.Dir(testenv.Binary(c))+":"+os.Getenv("PATH"))
	return shell
}

func (c *cook) follow(starting string) {
	output, err := c.next(starting).CombinedOutput()
	require.NoError(c, err, "%s", output)
}

func TestTheRecipesWork(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)
	c := &cook{newCounter(t), t.TempDir(), regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1)}
	stop := c.work("--bots", "count")
	c.count(`{"article":"7"}`, view("42", "u", "10:00"), view("42", "u", "10:30"), view("42", "u", "11:00"), `{"item":"42","user_agent":"Googlebot/2.1"}`)
	c.hasTotals("42 3/4")

	c.follow("viewcount rules add")
	c.hasTotals("42 3/4", "7 1/1")
	c.follow("viewcount rebuild --window")
	c.hasTotals("42 4/4", "7 1/1")
	c.follow("viewcount rebuild --since")
	c.hasTotals("42 3/3", "7 1/1")
	c.follow("viewcount erase")
	c.hasTotals("42 1/1", "7 1/1")
	require.NoError(t, os.WriteFile(filepath.Join(c.folder, "totals.csv"), []byte("kind,item,views\npage,42,500\n"), 0o600))
	c.follow("viewcount import")
	c.follow("pg_dump")
	c.count(view("42", "u", "11:01"), view("42", "v", "11:01"))
	stop()
	c.follow("pg_restore")
	c.hasTotals("42 501/501", "7 1/1")
	c.work()
	c.hasTotals("42 502/503", "7 1/1")

	second := c.next("viewcount run --schema daily")
	require.NoError(t, second.Start())
	t.Cleanup(func() { _ = second.Wait() })
	c.postgres.Schema += "_daily"
	c.settle()
	c.hasTotals("42 2/5")
	assert.Empty(t, c.blocks)
}
