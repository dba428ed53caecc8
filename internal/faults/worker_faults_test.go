//go:build full

package faults

import (
	"slices"
	"syscall"

	"github.com/stretchr/testify/require"
)

// Requests of a flush that holds counts, as the taps know them.
var (
	writesTotals  = []string{".totals"}
	commitsTotals = []string{".totals", "commit"}
)

func (r *rig) killWorker() {
	w := r.victim()
	r.crash(w)
	r.start(w)
}

func (r *rig) restartWorker() {
	w := r.victim()
	r.stop(w)
	r.start(w)
}

// killBeforeCommit leaves claims in Redis that no flush explains.
func (r *rig) killBeforeCommit() {
	w, release := r.victim(), make(chan struct{})
	defer close(release)
	r.spring(w.postgres, &trap{marks: writesTotals, release: release})
	r.crash(w)
	r.start(w)
}

// killAfterCommit ends a worker between Postgres's commit and Kafka's.
func (r *rig) killAfterCommit() {
	w := r.victim()
	r.loseCommitReplyOf(w)
	r.crash(w)
	r.start(w)
}

func (r *rig) freezeWorker() { r.freezeUntilReplaced(r.victim()) }

// freezeBeforeCommit leaves a transaction idle with all its locks. Its COMMIT arrives after the thaw.
func (r *rig) freezeBeforeCommit() { r.freezeInFlush(commitsTotals, 0) }

// freezeInStatement leaves Postgres waiting for the rest of a statement, which no time-out ends.
func (r *rig) freezeInStatement() { r.freezeInFlush(writesTotals, 0.9) }

func (r *rig) freezeInFlush(marks []string, part float64) {
	w, release := r.victim(), make(chan struct{})
	defer close(release)
	r.spring(w.postgres, &trap{marks: marks, release: release, part: part})
	r.freezeUntilReplaced(w)
}

// freezeUntilReplaced wakes a worker as a zombie: others have taken its partitions, and flushed.
func (r *rig) freezeUntilReplaced(w *worker) {
	require.Greater(r, len(r.workers), 1)
	w.signal(syscall.SIGSTOP)
	r.until("others to take over", func() bool { return !slices.Contains(r.owners(), w) })
	r.awaitCounting()
	w.signal(syscall.SIGCONT)
}

// scaleOutAndIn goes by way of one worker and of one for each partition.
func (r *rig) scaleOutAndIn() {
	for _, workers := range []int{1, partitions, 1, len(r.workers)} {
		r.scaleTo(workers)
		r.awaitCounting()
	}
}
