package admin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/viewcount/viewcount/internal/terminal"
)

const pollEvery = 200 * time.Millisecond

// action is a command at work, as the terminal and the table actions show it.
type action struct {
	name        string
	done, total atomic.Int64
	bar         *terminal.Progress
}

// record runs work as an action. The outcome that work returns is printed, and stored with the action.
func (a *Admin) record(ctx context.Context, name, arguments string, work func(*action) (outcome string, err error)) error {
	id, err := a.Store.BeginAction(ctx, name, arguments)
	if err != nil {
		return err
	}
	running := &action{name: name}
	beating, stop := context.WithCancel(ctx)
	var heart sync.WaitGroup
	heart.Go(func() {
		for sleep(beating, time.Second) == nil {
			_ = a.Store.UpdateAction(beating, id, running.done.Load(), running.total.Load(), "") // the work itself will meet the fault
		}
	})
	outcome, err := work(running)
	running.hideBar()
	stop()
	heart.Wait()
	if outcome != "" {
		a.say(outcome)
	} else {
		outcome = fmt.Sprint("Stopped: ", err)
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return errors.Join(err, a.Store.UpdateAction(ending, id, running.done.Load(), running.total.Load(), outcome))
}

// recordExclusively is record for work beside which no other command may change the counter.
func (a *Admin) recordExclusively(ctx context.Context, name, arguments string, work func(*action) (string, error)) error {
	return a.Store.Exclusively(ctx, func() error { return a.record(ctx, name, arguments, work) })
}

func (r *action) progress(done, total int64) {
	r.done.Store(done)
	r.total.Store(total)
	if r.bar == nil {
		r.bar = terminal.NewProgress(r.name, total)
	}
	r.bar.SetTotal(total)
	r.bar.Set(done)
}

func (r *action) hideBar() {
	if r.bar != nil {
		r.bar.Close()
		r.bar = nil
	}
}

func (a *Admin) say(line string) { _, _ = fmt.Fprintln(a.Out, line) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// some is a number with its noun: "1 view", "2,000 views".
func some(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func moment(t int64, zone *time.Location) string {
	return time.Unix(t, 0).In(zone).Format(time.RFC3339)
}
