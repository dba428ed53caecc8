//go:build full

package faults

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/stretchr/testify/require"
)

func (r *rig) crashPostgres() {
	const started = "SELECT pg_postmaster_start_time()"
	before := ask[time.Time](r, started)
	r.postgres.Kill()
	require.NoError(r, r.postgres.Start(r.Context()))
	require.True(r, ask[time.Time](r, started).After(before))
}

// crashPostgresInFlush takes the server away from a transaction that has written its counts.
func (r *rig) crashPostgresInFlush() {
	release := make(chan struct{})
	defer close(release)
	r.spring(r.victim().postgres, &trap{marks: commitsTotals, release: release})
	r.crashPostgres()
}

func (r *rig) loseCommitReply() { r.loseCommitReplyOf(r.victim()) }

// loseCommitReplyOf tries again if the flush that it caught was rolled back.
func (r *rig) loseCommitReplyOf(w *worker) {
	r.await("a commit", func() error {
		trap := &trap{marks: commitsTotals}
		r.spring(w.postgres, trap)
		return unless(bytes.Contains(trap.reply, []byte("COMMIT")), "Postgres said %q", trap.reply)
	})
}

// restorePostgres goes back to a copy of the files, while the workers, Kafka and Redis keep what came after.
func (r *rig) restorePostgres() {
	data, backup := r.postgres.DataDir(), r.postgres.DataDir()+".backup"
	r.postgres.Stop()
	output, err := exec.Command("cp", "-a", data, backup).CombinedOutput()
	require.NoError(r, err, "%s", output)
	require.NoError(r, r.postgres.Start(r.Context()))

	r.countOn()
	_, err = r.pool.Exec(r.Context(), "CREATE TABLE after_the_backup ()")
	require.NoError(r, err)

	r.postgres.Kill()
	require.NoError(r, errors.Join(os.RemoveAll(data), os.Rename(backup, data)))
	require.NoError(r, r.postgres.Start(r.Context()))
	require.True(r, ask[bool](r, "SELECT to_regclass('after_the_backup') IS NULL"))
}
