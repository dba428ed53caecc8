//go:build full

package faults

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/localstack"
)

// worker is a place in the fleet. Its process changes with each restart, and is nil in between.
type worker struct {
	*process
	name, listen    string
	args            []string
	redis, postgres *tap
}

func (r *rig) addWorker(flags ...string) *worker {
	port, err := localstack.FreePort()
	require.NoError(r, err)
	w := &worker{name: fmt.Sprintf("worker %d", len(r.workers)+1), listen: localstack.Config{Port: port}.Address()}
	w.args = []string{"run", "--listen", w.listen, "--session-timeout=2s", "--flush-interval=250ms"}
	if r.tapped {
		w.redis, w.postgres = newTap(r.T, r.redisURL), newTap(r.T, r.postgresURL)
		w.args = append(w.args, "--redis", w.redis.url, "--postgres", w.postgres.url)
	}
	w.args = slices.Concat(w.args, r.flags, flags)
	r.workers = append(r.workers, w)
	r.start(w)
	return w
}

func (r *rig) start(workers ...*worker) {
	for _, w := range workers {
		w.process = r.launch(w.name, w.args...)
	}
}

// awaitStarted comes before a fault, since a worker that cannot even start is meant to exit.
func (r *rig) awaitStarted(workers ...*worker) {
	r.Helper()
	for _, w := range workers {
		r.until(w.name+" to start", func() bool { return w.output.count("worker started") > 0 })
	}
}

// stop sends SIGTERM, which must end a worker in good order.
func (r *rig) stop(workers ...*worker) {
	r.Helper()
	r.awaitStarted(workers...)
	var stopping []*process
	for _, w := range workers {
		w.signal(syscall.SIGTERM)
		stopping, w.process = append(stopping, w.process), nil
	}
	for _, p := range stopping {
		require.Zero(r, r.exitStatus(p), "the exit status after SIGTERM")
	}
}

// crash sends SIGKILL.
func (r *rig) crash(w *worker) {
	killed := w.process
	w.process = nil
	killed.kill()
	require.Equal(r, "signal: killed", killed.cmd.ProcessState.String())
}

// scaleTo returns once so many workers share the partitions.
func (r *rig) scaleTo(workers int) {
	r.Helper()
	for len(r.workers) < workers {
		r.addWorker()
	}
	r.stop(r.workers[workers:]...)
	r.workers = r.workers[:workers]
	r.awaitShares()
}

func (r *rig) awaitShares() {
	r.Helper()
	r.until("every worker to own a partition", func() bool { return len(r.owners()) == len(r.workers) })
}

// owners are the running workers that the checkpoints name.
func (r *rig) owners() []*worker {
	names := ask[[]string](r, "SELECT ARRAY(SELECT DISTINCT owner FROM counter.checkpoints WHERE owner IS NOT NULL)")
	return slices.DeleteFunc(slices.Clone(r.workers), func(w *worker) bool {
		return w.process == nil || !slices.ContainsFunc(names, func(name string) bool {
			return name == w.name || strings.HasSuffix(name, "/"+strconv.Itoa(w.cmd.Process.Pid))
		})
	})
}

// victim picks a worker that has something to lose.
func (r *rig) victim() *worker {
	r.Helper()
	var owners []*worker
	r.until("a worker to own a partition", func() bool {
		owners = r.owners()
		return len(owners) > 0
	})
	return owners[r.random.IntN(len(owners))]
}

// get returns status 0 if the worker does not answer.
func (w *worker) get(path string) (status int, body string) {
	response, err := (&http.Client{Timeout: patience}).Get("http://" + w.listen + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a body that is cut short fails the caller's check
	return response.StatusCode, string(text)
}

func (r *rig) awaitStatus(w *worker, path string, want int) (body string) {
	r.Helper()
	r.await(w.name+"'s "+path, func() error {
		var status int
		status, body = w.get(path)
		return unless(status == want, "it says %d %s", status, body)
	})
	return body
}

// metric is the value of one series, named with its labels.
func (r *rig) metric(w *worker, series string) float64 {
	r.Helper()
	_, rest, _ := strings.Cut(r.awaitStatus(w, "/metrics", http.StatusOK), "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(r, err, series)
	return value
}

// expectLog returns a function that waits until the workers have logged the text once more.
func (r *rig) expectLog(text string) (await func()) {
	before := r.log.count(text)
	return func() {
		r.Helper()
		r.until("the log to say "+strconv.Quote(text), func() bool { return r.log.count(text) > before })
	}
}
