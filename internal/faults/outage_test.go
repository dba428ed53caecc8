//go:build full

package faults

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

// An outage's worker has the default time-outs, and little memory.
var outageFlags = []string{"--session-timeout=30s", "--flush-interval=1s", "--memory=64MiB"}

const outageMemory = 64 << 20

func TestRedisOutage(t *testing.T) {
	t.Parallel()
	r := running(t, 1, setup{redis: ownRedis(t), flags: outageFlags})
	r.outlast("redis", r.redis)
}

func TestPostgresOutage(t *testing.T) {
	t.Parallel()
	r := running(t, 1, setup{postgres: ownPostgres(t), flags: outageFlags})
	r.outlast("postgres", r.postgres)
}

func TestRedisIsCutOff(t *testing.T) {
	t.Parallel()
	r := running(t, 1, setup{tapped: true, flags: outageFlags})
	r.outage("redis", "cut off", r.workers[0].redis.cutOrMend, r.workers[0].redis.cutOrMend)
	r.requireExact()
}

func TestPostgresIsCutOff(t *testing.T) {
	t.Parallel()
	r := running(t, 1, setup{tapped: true, flags: outageFlags, workload: oneWindow}) // a new window would bring an error
	tap := r.workers[0].postgres
	r.outage("postgres", "cut off", func() {
		release := make(chan struct{})
		defer close(release)
		r.spring(tap, &trap{marks: writesTotals, release: release}) // so that a flush waits for a reply
		tap.cutOrMend()
	}, tap.cutOrMend)
	r.requireExact()
}

func TestKafkaOutage(t *testing.T) {
	t.Parallel()
	r := running(t, 1, setup{kafka: ownKafka(t), flags: outageFlags})
	r.outlast("kafka", r.kafka)
}

// outlast takes a server away twice: dead, and then frozen with its connections open.
func (r *rig) outlast(name string, server localstack.Server) {
	r.outage(name, "dead", server.Kill, func() { require.NoError(r, server.Start(r.Context())) })
	r.outage(name, "frozen", func() { r.signalFamily(server.PID(), syscall.SIGSTOP) }, func() { r.signalFamily(server.PID(), syscall.SIGCONT) })
	r.requireExact()
}

func (r *rig) outage(name, how string, begin, end func()) {
	w := r.workers[0]
	said, recovered := r.expectLog("level=WARN msg=\"not counting"), r.expectLog("counting again")
	linesBefore, began := w.output.count(""), time.Now()
	begin()
	r.traffic.owed.Store(r.traffic.sent.Load() + 50_000)
	said()
	assert.Contains(r, r.awaitStatus(w, "/readyz", http.StatusServiceUnavailable), name+":")
	for noticed := time.Now(); time.Since(noticed) < *outageTime; time.Sleep(500 * time.Millisecond) {
		status, _ := w.get("/healthz")
		require.Equal(r, http.StatusOK, status, "/healthz")
		require.Equal(r, 1.0, r.metric(w, "viewcount_stalled"))
	}
	// The first flush tells of its rejects only after it shows in Postgres, and so perhaps after the outage began.
	lines := slices.DeleteFunc(w.output.with("")[linesBefore:], func(line string) bool { return strings.Contains(line, "rejecting records") })
	warnings := strings.Count(strings.Join(lines, "\n"), `level=WARN msg="not counting; trying again until this is mended" cause="`+name)
	assert.Equal(r, 1, warnings, "warnings about %s", name)
	assert.LessOrEqual(r, len(lines), 3, "lines in the log")

	end()
	returned := time.Now()
	r.awaitCounting()
	took, peak := time.Since(returned), r.peakMemory(w.process)
	r.Logf("%s %s for %s: %d lines logged, counting again after %s, peak memory %s",
		name, how, returned.Sub(began).Round(time.Second), len(lines), took.Round(10*time.Millisecond), humanize.IBytes(peak))
	assert.Less(r, took, *returnTime)
	assert.Less(r, peak, uint64(outageMemory))
	r.awaitStatus(w, "/readyz", http.StatusOK)
	recovered()
	r.catchUp()
}

func TestARedisThatIsTooSmallIsNamedWithTheSizeNeeded(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"noeviction", "allkeys-lru", "volatile-lru"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			r := running(t, 1, setup{redis: ownRedis(t), workload: oneWindow})
			client := r.clientOf(r.redis)
			r.traffic.rushTo(100_000)
			r.catchUp()
			said := r.expectLog(namesTheSize)
			others := r.infoNumber(client, "used_memory_startup") + 1<<20
			r.limitRedis(client, policy, others+1<<20)
			said()
			r.awaitStatus(r.workers[0], "/readyz", http.StatusServiceUnavailable)

			_, rest, _ := strings.Cut(r.log.with(namesTheSize)[0], namesTheSize)
			size, _, _ := strings.Cut(rest, " more")
			needed, err := humanize.ParseBytes(strings.TrimSpace(size))
			require.NoError(t, err)
			r.traffic.stop()
			r.limitRedis(client, policy, others+int64(needed)*3/2) // traffic has gone on meanwhile
			r.requireExact()
			assert.LessOrEqual(t, r.log.count("not counting"), 3)
		})
	}
}

func TestWrongCredentialsFailAtOnce(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-password"
	guarded := testenv.Own(t, localstack.StartRedis, map[string]string{"requirepass": "sesame"})
	r := newRig(t, setup{})
	for server, flag := range map[string]string{
		"Redis":    "--redis=redis://:" + wrong + "@" + guarded.Address(),
		"Postgres": "--postgres=" + strings.Replace(r.postgresURL, "viewcount@", "postgres:"+wrong+"@", 1),
	} {
		worker := r.launch(server, "run", flag)
		assert.Equal(t, 1, r.exitStatus(worker))
		assert.Equal(t, 1, worker.output.count("cannot use "+server))
		assert.Zero(t, worker.output.count("waiting for "+server))
		assert.Zero(t, worker.output.count(wrong))
	}
}

func TestAnUnreachableServerIsNamedAfter30Seconds(t *testing.T) {
	t.Parallel()
	gone := ownRedis(t)
	gone.Kill()
	r := newRig(t, setup{redis: gone})
	began := time.Now()
	worker := r.launch("worker", "run")
	assert.Equal(t, 1, r.exitStatus(worker))
	assert.GreaterOrEqual(t, time.Since(began), 30*time.Second)
	assert.Equal(t, 1, worker.output.count("waiting for Redis"))
	assert.Equal(t, 1, worker.output.count("cannot reach Redis at "+gone.Address()))
}
