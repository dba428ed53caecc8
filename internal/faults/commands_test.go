//go:build full

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/recount"
)

// Requests of commands, as the taps know them.
var (
	strikesPending = []string{"WITH struck"}
	pollsReplay    = []string{"WHERE pending"}
	flushesRecount = []string{`"fingerprints" ) from stdin`, "commit"}
	swapsCounts    = []string{"d.views IS NULL THEN DELETE", "DELETE FROM"}
)

func (r *rig) succeeds(p *process) {
	r.Helper()
	require.Zero(r, r.exitStatus(p), "%s", p.output.tail())
}

func (r *rig) command(args ...string) {
	r.Helper()
	r.succeeds(r.launch(args[0], args...))
}

// interrupt holds a command up at a request to Postgres, does something meanwhile, and lets the request go on.
func (r *rig) interrupt(marks []string, meanwhile func(*process), args ...string) *process {
	r.Helper()
	tap, trap := newTap(r.T, r.postgresURL), &trap{marks: marks, release: make(chan struct{})}
	defer close(trap.release)
	tap.trap.Store(trap)
	p := r.launch(args[0], append(args, "--postgres", tap.url)...)
	r.until("the command to come so far", func() bool { return trap.sprung.Load() || p.ended() })
	require.True(r, trap.sprung.Load(), "%s", p.output.tail())
	meanwhile(p)
	return p
}

// killCommand returns once Postgres has let go of the command's lock.
func (r *rig) killCommand(marks []string, args ...string) {
	r.Helper()
	r.interrupt(marks, (*process).kill, args...)
	r.until("the command's lock to go", func() bool {
		return ask[bool](r, "SELECT pg_try_advisory_xact_lock(hashtext('viewcount command'), hashtext($1))", r.schema)
	})
}

// requireExactSoFar compares, and lets the traffic go on.
func (r *rig) requireExactSoFar() {
	r.Helper()
	r.requireExact()
	r.traffic.start()
	r.countOn()
}

func TestThreeReplaysAndARebuild(t *testing.T) {
	t.Parallel()
	workload := mixedEvents(2_000_000, 40_000)
	workload.Misnamed = 0.05
	r := running(t, 3, setup{tapped: true, workload: workload})
	r.traffic.rushTo(*events)
	r.requireExactSoFar()

	replay := []string{"replay", "--from", "earliest"}
	r.command("rules", "add", "--item-field", recount.MisnamedField)
	r.rules.Misnamed = true
	w, trap := r.victim(), &trap{marks: strikesPending, release: make(chan struct{})}
	w.postgres.trap.Store(trap)
	first := r.launch("replay", replay...)
	r.awaitSprung(trap)
	r.crash(w)
	close(trap.release)
	r.start(w)
	r.succeeds(first)
	r.requireExactSoFar()

	r.killCommand(pollsReplay, replay...)
	r.command(replay...)
	r.requireExactSoFar()

	r.command(replay...)
	r.requireExactSoFar()

	r.succeeds(r.interrupt(flushesRecount, func(*process) { r.killWorker() }, "rebuild", "--window", "10m", "--yes"))
	r.rules.Window = 10 * time.Minute
	r.countOn()
	r.requireExact()
}

func TestARebuildIsKilledAndResumed(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{redis: ownRedis(t)})
	r.traffic.rushTo(30_000)
	rebuild := []string{"rebuild", "--window", "10m", "--yes"}
	r.killCommand(flushesRecount, rebuild...)
	r.command("rebuild", "--discard")
	r.killCommand(flushesRecount, rebuild...)
	r.killCommand(swapsCounts, rebuild...)
	r.requireExactSoFar()

	resumed := r.interrupt(flushesRecount, func(*process) { r.flushRedis() }, rebuild...)
	r.succeeds(resumed)
	require.Equal(t, 1, resumed.output.count("resuming"))
	r.rules.Window = 10 * time.Minute
	r.survive(r.flushRedis)
}

func TestVerifyRaisesNoFalseAlarmAndCatchesAChange(t *testing.T) {
	t.Parallel()
	r := running(t, 3, setup{tapped: true})
	r.traffic.rushTo(20_000)
	r.killCommand(flushesRecount, "verify")

	// The claims of a killed worker hold up views whose repeats the others flush.
	w, release := r.victim(), make(chan struct{})
	r.spring(w.postgres, &trap{marks: writesTotals, release: release})
	r.crash(w)
	close(release)
	r.command("verify")
	r.start(w)
	r.succeeds(r.interrupt(flushesRecount, func(*process) { r.killBeforeCommit() }, "verify"))

	const change = "UPDATE counter.totals SET views = views + $1 WHERE (kind, item) = ('post', '0') RETURNING true"
	ask[bool](r, change, 1)
	alarmed := r.launch("verify", "verify")
	require.Equal(t, 1, r.exitStatus(alarmed))
	require.Equal(t, 1, alarmed.output.count("differ for 1 item"), alarmed.output.tail())
	ask[bool](r, change, -1)
	r.requireExact()
}

// publishSpike returns the events: 200 viewers of an item that the traffic lacks.
func (r *rig) publishSpike() (spike []recount.Event) {
	var records []*kgo.Record
	for i := range 200 {
		event := recount.Event{Kind: "page", Item: "spike", Viewer: fmt.Sprint("v", i), Time: time.Date(2026, time.January, 5, 0, 30, 0, 0, time.UTC)}
		value := fmt.Appendf(nil, `{"item":%q,"viewer":%q,"time":%d}`, event.Item, event.Viewer, event.Time.Unix())
		spike, records = append(spike, event), append(records, &kgo.Record{Key: []byte(event.Viewer), Value: value})
	}
	r.publish(records)
	return spike
}

func TestWhatIsErasedStaysAway(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{tapped: true})
	erase := []string{"erase", "spike", "--yes"}
	r.publishSpike()
	r.catchUp()
	r.killCommand([]string{"WITH import"}, erase...)
	require.EqualValues(t, 200, ask[int64](r, "SELECT views FROM counter.totals WHERE item = 'spike'"))

	// One worker has records of the item in a flush that is yet to commit.
	w, trap := r.victim(), &trap{marks: []string{"spike"}, release: make(chan struct{})}
	w.postgres.trap.Store(trap)
	r.publishSpike()
	r.awaitSprung(trap)
	r.command(erase...)
	close(trap.release)
	r.killWorker()
	r.requireExactSoFar()

	r.traffic.besides = r.publishSpike()
	r.command("replay", "--from", "earliest")
	r.command("rebuild", "--yes")
	r.countOn()
	r.requireExact()
}

func TestAnImportIsAllOrNothingAndOutlastsARebuild(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{})
	file := filepath.Join(t.TempDir(), "totals.csv")
	require.NoError(t, os.WriteFile(file, []byte("kind,item,views\npost,0,500\npage,old,5000000000\n"), 0o600))
	r.killCommand([]string{"ORDER BY item, kind) AS f"}, "import", file)
	r.requireExactSoFar()

	r.succeeds(r.interrupt([]string{"MERGE INTO"}, func(*process) { r.killWorker() }, "import", file))
	r.imported = map[recount.Item]int64{{Kind: "post", Item: "0"}: 500, {Kind: "page", Item: "old"}: 5_000_000_000}
	r.command("import", file)
	r.requireExactSoFar()

	r.command("rebuild", "--yes")
	r.countOn()
	r.requireExact()
}
