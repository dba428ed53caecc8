package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/viewcount/viewcount/sink"
)

// workerPatience outlasts the default session time-out, after which a dead worker's partitions move.
const workerPatience = 45 * time.Second

var errNoWorker = errors.New("no worker is running to do the reading: the replay stays queued, and `viewcount run` will take it up")

// Replay has the workers read again what was never counted, from an origin on, and waits until they have.
func (a *Admin) Replay(ctx context.Context, origin Origin) error {
	v, err := a.look(ctx)
	if err != nil {
		return err
	}
	zone, err := v.Rules.Location()
	if err != nil {
		return err
	}
	from, err := a.resolve(ctx, origin, v.survey, zone, logWritten)
	if err != nil {
		return err
	}
	return a.record(ctx, "replay", "--from "+origin.String(), func(running *action) (string, error) {
		if err := a.Store.Exclusively(ctx, func() error { return a.Store.MarkPending(ctx, from) }); err != nil {
			return "", err
		}
		found, err := a.awaitReplay(ctx, running)
		if err != nil {
			return "", err
		}
		return a.describeReplay(ctx, v, from, found)
	})
}

// awaitReplay returns what was pending at first.
func (a *Admin) awaitReplay(ctx context.Context, running *action) (found sink.Backlog, err error) {
	lastAttended, told := time.Now(), false
	for {
		left, err := a.Store.Backlog(ctx)
		if err != nil {
			return found, err
		}
		if left.Offsets > found.Offsets {
			found = left
		}
		if running.progress(found.Offsets-left.Offsets, found.Offsets); left.Offsets == 0 {
			return found, nil
		}
		switch {
		case !left.Unowned:
			lastAttended = time.Now()
		case time.Since(lastAttended) > workerPatience:
			return found, errNoWorker
		case !told:
			told = true
			slog.Warn("no worker is running to do the reading; start `viewcount run`", "waiting", workerPatience)
		}
		if sleep(ctx, pollEvery) != nil {
			return found, errors.New("interrupted; the workers go on with the replay")
		}
	}
}

func (a *Admin) describeReplay(ctx context.Context, v view, from []int64, found sink.Backlog) (string, error) {
	if found.Offsets == 0 {
		return "Nothing to replay: the topic holds no rejected or skipped record from there on.", nil
	}
	to := make([]int64, len(from))
	for _, checkpoint := range v.checkpoints {
		to[checkpoint.Partition] = checkpoint.Next
	}
	rejected, err := a.Store.RejectsBetween(ctx, from, to)
	if err != nil {
		return "", err
	}
	outcome := fmt.Sprintf("Read %s and %s again. ", some(found.Rejected, "rejected record"), some(found.Skipped, "skipped offset"))
	if rejected == 0 {
		return outcome + "None is rejected now.", nil
	}
	return outcome + fmt.Sprintf("Still rejected: %s; see `viewcount rejects`.", some(rejected, "record")), nil
}
