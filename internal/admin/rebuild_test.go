package admin_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/internal/recount"
)

func TestRebuildChangesTheWindowUnderARunningWorker(t *testing.T) {
	c := newCounter(t)
	traffic := recount.Workload{Seed: 3, Events: 20_000, Items: 100, Repeats: .4, NoViewer: .1, Invalid: .01, Late: 20 * time.Minute}
	c.publish(traffic)
	c.work()
	c.exec("CREATE VIEW %s.mine AS SELECT sum(views)::text FROM %s.totals")
	before := c.rows("TABLE %s.mine")

	unanswered := c.exits(1, "rebuild", "--window", "10m")
	assert.Contains(t, unanswered, "--window changes from 1h to 10m")
	assert.Contains(t, unanswered, "RECOUNTED")
	c.equals(recount.Of(recount.Rules{}, traffic))

	c.publish(traffic)
	assert.Contains(t, c.run("rebuild", "--window", "10m", "--yes"), "resuming")
	c.publish(traffic) // repeats of what the rebuild has journaled
	c.equals(recount.Of(recount.Rules{Window: 10 * time.Minute}, traffic, traffic, traffic))
	assert.NotEqual(t, before, c.rows("TABLE %s.mine"))
	assert.Contains(t, c.run("rebuild", "--discard"), "no stopped rebuild")
	c.exits(1, "rebuild")
	assert.Contains(t, c.run("rebuild", "--discard"), "Discarded")
}

func TestRebuildSinceMendsOnlyLaterHours(t *testing.T) {
	c := newCounter(t)
	traffic := recount.Workload{Seed: 4, Events: 10_000, Items: 20, Repeats: .4, NoViewer: .1, Invalid: .02, Late: 20 * time.Minute}
	c.publish(traffic)
	c.work()
	c.exec("UPDATE %s.hourly SET views = views + 1, hits = hits + 1 WHERE hour = '2026-01-05 02:00Z'; UPDATE %s.checkpoints SET views = views + 10, repeats = repeats - 10")
	assert.Contains(t, c.run("rebuild", "--since", "2026-01-05T01:30:00Z", "--yes"), "before 2026-01-05T01:00:00Z is kept.")
	c.publish(traffic) // the earlier windows are still open
	c.equals(recount.Of(recount.Rules{}, traffic, traffic))
}

func TestRebuildSinceClosesHistoryUnderOtherRules(t *testing.T) {
	c := newCounter(t)
	c.work("--bots", "count")
	bot := func(clock string) string {
		return `{"item":"b","user_agent":"Googlebot/2.1","time":"2026-01-05T` + clock + `:00Z"}`
	}
	c.count(view("a", "u", "09:00"), view("a", "u", "09:30"), bot("09:00"), view("a", "u", "10:00"), view("a", "u", "10:30"), bot("10:00"))
	assert.Contains(t, c.exits(2, "rebuild", "--since", "2026-01-05T10:00:00Z", "--timezone", "Asia/Kolkata"), "leave out --since")
	assert.Contains(t, c.exits(2, "rebuild", "--since", "2026-01-05T10:00:00Z", "--window", "forever"), "leave out --since")
	c.run("rebuild", "--since", "2026-01-05T10:00:00Z", "--window", "10m", "--bots", "drop", "--yes")
	c.count(view("a", "u", "09:45"), view("a", "u", "10:31"))
	c.hasTotals("a 3/5", "b 1/1")
	assert.Regexp(t, `REJECTS\n +8 +4 +2 +1 +0 +1\n`, c.run("status"))
	assert.Contains(t, c.run("verify"), "from 2026-01-05T10:00:00Z on")
	assert.Contains(t, c.exits(1, "rebuild", "--since", "2026-01-05T09:00:00Z"), "--since 2026-01-05T10:00:00Z")
	c.run("rebuild", "--yes")
	c.count(view("a", "u", "09:55"))
	c.hasTotals("a 6/7")
}

func TestAKeptEventThatNewRulesMakeLaterIsNeverCountedAgain(t *testing.T) {
	for _, change := range [][]string{{"--time-field", "at"}, {"--timezone", "Atlantic/Cape_Verde"}} {
		t.Run(change[0], func(t *testing.T) {
			c := newCounter(t)
			c.work()
			c.count(`{"item":"a","time":"2026-01-05 09:30","at":"2026-01-05T10:30:00Z"}`, view("b", "u", "11:00"))
			c.run(append([]string{"rebuild", "--since", "2026-01-05T10:00:00Z", "--yes"}, change...)...)
			c.run("verify")
			assert.Regexp(t, "the earliest that works is --since 2026-01-05T(11:00:00Z|10:00:00-01:00)", c.exits(1, "rebuild", "--since", "2026-01-05T10:00:00Z", "--yes"))
			c.run("rebuild", "--since", "2026-01-05T11:00:00Z", "--yes")
			c.hasTotals("a 1/1", "b 1/1")
			c.run("rebuild", "--yes")
			assert.NotContains(t, c.run("verify"), "2026")
		})
	}
}

func TestRebuildRefusesWhatKafkaNoLongerHolds(t *testing.T) {
	c := newCounter(t)
	c.work()
	c.count(view("a", "u", "09:00"), view("a", "u", "10:59"))
	c.expire()
	c.count(view("a", "u", "11:00"), view("a", "u", "12:00"), view("a", "u", "12:30"))
	for _, call := range [][]string{{"rebuild", "--yes"}, {"verify"}, {"rebuild", "--since", "2026-01-05T10:59:00Z", "--yes"}} {
		assert.Contains(t, c.exits(1, call...), "the earliest that works is --since 2026-01-05T11:00:00Z")
	}
	assert.Contains(t, c.exits(1, "rebuild", "--window", "1d"), "--since 2026-01-06T00:00:00Z")
	c.run("rebuild", "--since", "2026-01-05T11:00:00Z", "--window", "10m", "--yes")
	c.hasTotals("a 5/5")

	policy := "compact"
	_, err := kadm.NewClient(c.client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: &policy}}, c.topic.Topic)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return c.command("verify").Run() != nil }, time.Minute, 50*time.Millisecond)
	assert.Contains(t, c.exits(1, "verify"), "compacted")
}

func TestVerifyCatchesCountsChangedByHand(t *testing.T) {
	c := newCounter(t)
	c.work()
	c.count(view("a", "u", "10:00"), view("a", "u", "10:01"), view("b", "u", "10:00"))
	for _, change := range []string{
		"UPDATE %s.totals SET views = views + 1 WHERE item = 'a'",
		"UPDATE %s.totals SET views = 0 WHERE item = 'a'; UPDATE %s.hourly SET views = 0 WHERE item = 'a'",
		"UPDATE %s.hourly SET hour = hour + interval '1 hour' WHERE item = 'a'",
		"DELETE FROM %s.totals WHERE item = 'a'",
	} {
		c.exec(change)
		report := c.exits(1, "verify")
		assert.Regexp(t, `page +a `, report, change)
		assert.Contains(t, report, "differ for 1 item", change)
		c.run("rebuild", "--yes")
		c.hasTotals("a 1/2", "b 1/1")
	}
	c.run("verify")
}

// The state is the one that a worker leaves when it is killed between its claim and its flush.
func TestVerifyExcusesAWinnerThatIsNotFlushedYet(t *testing.T) {
	c := newCounter(t)
	stop := c.work()
	c.count(view("a", "u", "10:00"))
	stop()
	c.exec("UPDATE %s.totals SET views = 0; UPDATE %s.hourly SET views = 0")
	c.exits(1, "verify")
	c.send(view("a", "u", "10:01"))
	c.run("verify")
}
