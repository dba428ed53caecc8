package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImportSetsStartingTotals(t *testing.T) {
	c := newCounter(t)
	c.work()
	file := c.file("\ufeffKind;Item;Views\r\npage;a;500\r\n;;\r\npage;big;5000000000\r\n")
	assert.Contains(t, c.run("import", file), "2 new")
	assert.Contains(t, c.run("import", file), "2 unchanged")
	c.count(view("a", "u", "10:00"))
	c.hasTotals("a 501/501", "big 5000000000/5000000000")
	c.run("verify")
	c.run("rebuild", "--yes")
	c.hasTotals("a 501/501", "big 5000000000/5000000000")

	for content, cause := range map[string]string{
		"kind,item,views\npage,a,1\npage,b,many\n":                "line 3",
		"kind,item,views\npage,a,1\npage,b,2\npage,a,3\n":         "lines 2 and 4",
		"kind,item,views\npage,a,1\npage,b,9223372036854775807\n": "line 3",
	} {
		assert.Contains(t, c.exits(1, "import", c.file(content)), cause)
	}
	assert.Contains(t, c.run("import", c.file("kind,item,views\npage,a,7\n")), "1 replaced")
	c.hasTotals("a 8/8", "big 5000000000/5000000000")
	assert.Equal(t, []string{"1"}, c.rows("SELECT sum(views)::text FROM %s.hourly"))
}

func TestErasedViewsNeverComeBack(t *testing.T) {
	c := newCounter(t)
	stop := c.work()
	c.run("import", c.file("item,views\na,500\n"))
	c.count(view("a", "u", "10:00"), `{"article":"a"}`, view("b", "u", "10:00"))
	stop()
	c.send(view("a", "v", "10:00")) // in the log, but not counted yet
	assert.Contains(t, c.exits(1, "erase", "a"), "--yes")
	assert.Contains(t, c.run("erase", "a", "--yes"), "Erased 501 views")
	c.work()
	c.run("rules", "add", "--item-field", "article")
	c.run("replay", "--from", "earliest")
	c.hasTotals("b 1/1")

	c.count(view("a", "u", "10:05"), view("a", "u", "10:06"))
	c.hasTotals("a 1/2", "b 1/1")
	c.run("verify")
	c.run("rebuild", "--window", "1d", "--yes")
	c.hasTotals("a 1/2", "b 1/1")
}

func TestEraseTakesOutAStretch(t *testing.T) {
	c := newCounter(t)
	c.work()
	c.run("import", c.file("item,views\na,500\n"))
	c.count(view("a", "u", "09:00"), view("a", "u", "10:00"), view("a", "v", "10:59"), view("a", "u", "11:00"))
	assert.Contains(t, c.exits(2, "erase", "a", "--from", "2026-01-05T10:30:00Z"), "give 2026-01-05T10:00:00Z or 2026-01-05T11:00:00Z")
	assert.Contains(t, c.exits(2, "erase", "a", "--from", "2026-01-06", "--to", "2026-01-05"), "before --to")
	assert.Contains(t, c.run("erase", "a", "--from", "2026-01-05T10:00:00Z", "--to", "2026-01-05T11:00:00Z", "--yes"), "Erased 2 views")
	c.count(view("a", "u", "09:30"), view("a", "u", "10:30"))
	c.hasTotals("a 503/504")
	c.run("verify")
	assert.Contains(t, c.run("rebuild", "--yes"), "No total changes")
}
