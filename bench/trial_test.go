//go:build linux && full

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATrialIsMeasuredAndChecked(t *testing.T) {
	ctx := t.Context()
	r, err := newRig(ctx, settings{Events: 5000, Runs: 1})
	require.NoError(t, err)
	defer r.close()
	w := r.sized(headline)

	standings, err := race{workload: w, contenders: choose(contenders, "viewcount", "setnx"), watchLocks: true}.run(ctx, r)
	require.NoError(t, err)
	for _, s := range standings {
		require.Positive(t, s.results[0].cpu[worker], s.name)
		require.Positive(t, s.results[0].peak[redis], s.name)
	}

	first, err := r.backlog(ctx, w)
	require.NoError(t, err)
	kept, err := r.backlog(ctx, w)
	require.NoError(t, err)
	require.Equal(t, first.topic, kept.topic)

	err = r.try(ctx, viewcount, kept, func(trial *trial) error {
		require.NoError(t, trial.awaitCounts(ctx, nil))
		_, err := trial.pool.Exec(ctx, "UPDATE viewcount.hourly SET views = views + 1 WHERE item = '0'")
		return err
	})
	require.ErrorContains(t, err, "differ from the recount")
}
