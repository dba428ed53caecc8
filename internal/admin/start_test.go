package admin_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/recount"
)

func TestEachWindowEqualsTheRecount(t *testing.T) {
	kolkata, err := time.LoadLocation("Asia/Kolkata")
	require.NoError(t, err)
	first := newCounter(t)
	traffic := recount.Workload{Seed: 1, Events: 5000, Items: 50, Repeats: .4, NoViewer: .1, Invalid: .02, Span: 50 * time.Hour, Late: time.Hour}
	first.publish(traffic)
	for window, length := range map[string]time.Duration{"1h": time.Hour, "1d": 24 * time.Hour, "forever": recount.Forever, "off": recount.Off} {
		t.Run(window, func(t *testing.T) { // counters on one topic are independent
			c := counterOn(t, first.topic)
			c.work("--window", window, "--timezone", "Asia/Kolkata")
			c.equals(recount.Of(recount.Rules{Window: length, Zone: kolkata}, traffic))
			assert.Contains(t, c.run("verify"), "Every count equals the recount")
		})
	}
}

func TestAWorkerKeepsToTheStoredCounter(t *testing.T) {
	c := newCounter(t)
	assert.Contains(t, c.exits(1, "status"), "holds no counter")
	assert.Contains(t, c.exits(2, "run", "--start-from", "7:0"), "no partition 7")
	assert.Contains(t, c.exits(2, "run", "--start-from", "yesterday"), "PARTITION:OFFSET")
	assert.Contains(t, c.exits(2, "run", "--memory", "1MiB"), "64MiB")
	assert.Contains(t, c.exits(2, "run", "--flush-interval", "0s"), "10ms")
	c.work("--window", "1d")()
	assert.Regexp(t, `--window +1d`, c.run("rules"))
	assert.Contains(t, c.exits(1, "run", "--window", "10m"), "`viewcount rebuild --window 10m`")
	assert.Contains(t, c.exits(1, "run", "--topic", "other"), "correct --topic")
	assert.Contains(t, c.exits(1, "run", "--group", "other"), "leave out --group")

	c.run("rebuild", "--window", "10m", "--yes")
	stop := c.work("--window", "1d")
	c.count(view("a", "u", "10:00"), view("a", "u", "10:10"))
	c.hasTotals("a 2/2")
	assert.Contains(t, stop(), "rules that this counter no longer has")
}

func TestStatusAndRejectsTellWhatHappened(t *testing.T) {
	c := newCounter(t)
	stop := c.work()
	assert.Contains(t, c.run("rejects"), "No record is rejected")
	c.count(view("a", "u", "10:00"), view("a", "u", "10:01"), `{"item":"a"}`, `{"item":"a","user_agent":"Googlebot/2.1"}`)
	for range 3 { // over several flushes
		c.count("{\"title\":\"\u009b2J\"}", `{"title":"x"}`)
	}
	assert.Equal(t, []string{"2-4", "2-4"}, c.rows("SELECT first_offset || '-' || last_offset FROM %s.rejects"))
	stop()
	c.send(view("b", "u", "10:00"))

	status := c.run("status")
	assert.Regexp(t, `Lag +1 record\n`, status)
	assert.Regexp(t, `No viewer +33.3% of hits`, status)
	assert.Regexp(t, `REJECTS\n +10 +2 +1 +1 +0 +6\n`, status)
	assert.Contains(t, c.run("status", "--brokers", "127.0.0.1:1"), "as the workers last saw it")
	assert.NotContains(t, c.run("rejects"), "\u009b")
	var listed struct {
		Rejects []struct {
			Records int
			Example string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(c.run("rejects", "--json")), &listed))
	require.Len(t, listed.Rejects, 1)
	assert.Equal(t, 6, listed.Rejects[0].Records)
	assert.Contains(t, listed.Rejects[0].Example, `{"title":`)
}

func TestAClosedWindowRejectsAndLosesItsJournal(t *testing.T) {
	c := newCounter(t)
	c.work("--late-limit", "1s")
	c.count(view("a", "u", "10:00"))
	require.Eventually(t, func() bool { return len(c.rows("SELECT 'row' FROM %s.journal")) == 0 }, time.Minute, 50*time.Millisecond)
	c.count(view("a", "u", "10:01"), view("a", "v", "10:02"))
	c.hasTotals("a 1/1")
	assert.Regexp(t, `2 +too late`, c.run("rejects"))
	c.run("verify")
	c.run("rebuild", "--yes")
	c.hasTotals("a 2/3")
}

func TestAMisspeltTopicCanBeCorrected(t *testing.T) {
	c := newCounter(t)
	misspelt := c.command("run", "--topic", "veiws")
	require.NoError(t, misspelt.Start())
	require.Eventually(t, func() bool { return c.command("rules").Run() == nil }, time.Minute, 20*time.Millisecond)
	require.NoError(t, misspelt.Process.Kill())
	require.Error(t, misspelt.Wait())
	c.send(view("skipped", "u", "10:00"))
	c.work("--start-from", "latest")
	c.count(view("a", "u", "10:00"))
	c.hasTotals("a 1/1")
}
