package admin_test

import (
	"bufio"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/recount"
)

func TestReplayCountsWhatANewNameMakesReadable(t *testing.T) {
	c := newCounter(t)
	traffic := recount.Workload{Seed: 2, Events: 20_000, Items: 100, Repeats: .3, NoViewer: .2, Invalid: .01, Misnamed: .3}
	c.publish(traffic)
	c.work()
	c.equals(recount.Of(recount.Rules{}, traffic))
	assert.Contains(t, c.run("rules", "add", "--item-field", recount.MisnamedField), "Added")
	assert.Contains(t, c.run("rules", "add", "--item-field", recount.MisnamedField), "already")
	c.run("verify")
	c.run("replay", "--from", "0:5000")
	for range 2 {
		assert.Contains(t, c.run("replay", "--from", "earliest"), "Still rejected")
		c.equals(recount.Of(recount.Rules{Misnamed: true}, traffic))
	}
	c.run("verify")
	assert.Contains(t, c.run("status"), "replay --from earliest")
}

func TestSkippedRecordsStayOutUntilAReplay(t *testing.T) {
	c := newCounter(t)
	c.send(view("a", "u", "10:00"), `{"item":"a"}`)
	time.Sleep(5 * time.Millisecond) // Kafka's timestamps are milliseconds
	between := time.Now().Format(time.RFC3339Nano)
	c.send(view("b", "u", "10:00"), `{"item":"b"}`)
	c.work("--start-from", "latest")
	c.count(view("a", "u", "10:30"))
	c.run("rebuild", "--yes")
	c.hasTotals("a 1/1")
	assert.Contains(t, c.run("replay", "--from", between), "2 skipped offsets")
	c.hasTotals("a 1/1", "b 2/2")
	c.run("replay", "--from", "earliest")
	assert.Contains(t, c.run("replay", "--from", "earliest"), "Nothing to replay")
	c.hasTotals("a 2/3", "b 2/2")
}

func TestReplaySaysWhenNoWorkerRuns(t *testing.T) {
	c := newCounter(t)
	c.send(`{"item":"a"}`)
	c.work("--start-from", "latest")()
	c.exec("UPDATE %s.checkpoints SET flushed_at = now() - interval '1 minute'")
	replay := c.command("replay", "--from", "earliest")
	messages, err := replay.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, replay.Start())
	first, _ := bufio.NewReader(messages).ReadString('\n')
	assert.Contains(t, first, "no worker is running")
	assert.Contains(t, c.exits(1, "rebuild", "--yes"), "a replay is under way")
	c.work()
	require.NoError(t, replay.Wait())
	c.hasTotals("a 1/1")
}
