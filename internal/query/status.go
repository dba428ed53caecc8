package query

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// An owner rewrites its checkpoints, and an action its progress, every few seconds. One that is
// silent for longer than this has died or is stalled.
const silenceLimit = 15 * time.Second

// Status is the state of a counter's pipeline at one moment.
type Status struct {
	Counter
	Totals        Outcomes    `json:"totals"`
	Lag           int64       `json:"lag"`
	Partitions    []Partition `json:"partitions"`
	Reasons       []Reason    `json:"rejects_by_reason"` // the most frequent first
	RecentRejects []Reject    `json:"recent_rejects"`    // the newest first
	PendingReplay int64       `json:"pending_replay"`    // offsets that owners have yet to read again
	Skipped       int64       `json:"skipped"`           // offsets left out by --start-from
	Actions       []Action    `json:"actions"`           // the newest first
}

// Outcomes tallies what became of records.
type Outcomes struct {
	Records  int64 `json:"records"`
	Views    int64 `json:"views"`
	Repeats  int64 `json:"repeats"`
	Bots     int64 `json:"bots"`
	Passed   int64 `json:"passed"`
	Rejects  int64 `json:"rejects"`
	NoViewer int64 `json:"no_viewer"` // hits with neither a viewer nor an ip
}

// Partition is how far one partition has been counted, and by whom.
type Partition struct {
	Partition  int32      `json:"partition"`
	Owner      string     `json:"owner"`
	Stalled    bool       `json:"stalled" db:"-"` // it has no owner, or one that has stopped flushing
	Checkpoint int64      `json:"checkpoint"`
	End        int64      `json:"end"` // as the owner last saw it, unless SetEnds knows better
	Lag        int64      `json:"lag" db:"-"`
	Front      *time.Time `json:"front"` // the event time that the owner has reached
	FlushedAt  *time.Time `json:"flushed_at"`
	CaughtUpAt *time.Time `json:"caught_up_at"`
	Outcomes
}

// Reason is how many records stand rejected for one cause.
type Reason struct {
	Reason  string    `json:"reason"`
	Records int64     `json:"records"`
	LastAt  time.Time `json:"last_at"`
}

// Reject is a run of records rejected for one cause.
type Reject struct {
	Partition   int32     `json:"partition"`
	FirstOffset int64     `json:"first_offset"`
	LastOffset  int64     `json:"last_offset"`
	Records     int64     `json:"records"`
	Reason      string    `json:"reason"`
	NotedAt     time.Time `json:"noted_at"`
}

// Action is a replay, rebuild, import, erase or change of rules.
type Action struct {
	Action     string     `json:"action"`
	Arguments  string     `json:"arguments"`
	StartedAt  time.Time  `json:"started_at"`
	UpdatedAt  time.Time  `json:"updated_at"`
	FinishedAt *time.Time `json:"finished_at"`
	Done       int64      `json:"done"`
	Total      int64      `json:"total"`
	Outcome    string     `json:"outcome"`
	Running    bool       `json:"running" db:"-"` // neither finished nor silent
}

// Status reads the pipeline's state from Postgres alone.
func (r *Reader) Status(ctx context.Context) (s Status, err error) {
	err = r.snapshot(ctx, func(tx pgx.Tx, counter Counter) error {
		s.Counter = counter
		if s.Partitions, err = collect[Partition](ctx, tx, r.sql["partitions"]); err != nil {
			return err
		}
		if s.Reasons, err = collect[Reason](ctx, tx, r.sql["reasons"]); err != nil {
			return err
		}
		if s.RecentRejects, err = collect[Reject](ctx, tx, r.sql["recent_rejects"]); err != nil {
			return err
		}
		if s.Actions, err = collect[Action](ctx, tx, r.sql["actions"]); err != nil {
			return err
		}
		return tx.QueryRow(ctx, r.sql["unsettled"]).Scan(&s.PendingReplay, &s.Skipped)
	})
	for i, p := range s.Partitions {
		s.Partitions[i].Stalled = p.Owner == "" || p.FlushedAt == nil || s.AsOf.Sub(*p.FlushedAt) > silenceLimit
		s.Totals.add(p.Outcomes)
	}
	for i, a := range s.Actions {
		s.Actions[i].Running = a.FinishedAt == nil && s.AsOf.Sub(a.UpdatedAt) <= silenceLimit
	}
	s.SetEnds(nil)
	return s, err
}

// SetEnds works out the lag from the partitions' ends as Kafka gives them, which go on growing when no worker runs.
func (s *Status) SetEnds(ends map[int32]int64) {
	s.Lag = 0
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if end, known := ends[p.Partition]; known {
			p.End = end
		}
		p.Lag = max(p.End-p.Checkpoint, 0)
		s.Lag += p.Lag
	}
}

func (o *Outcomes) add(more Outcomes) {
	o.Records += more.Records
	o.Views += more.Views
	o.Repeats += more.Repeats
	o.Bots += more.Bots
	o.Passed += more.Passed
	o.Rejects += more.Rejects
	o.NoViewer += more.NoViewer
}
