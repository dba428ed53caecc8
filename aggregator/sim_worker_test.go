package aggregator

import (
	"context"
	"errors"
	"slices"
	"time"
)

var (
	errKilled = errors.New("the process was killed")
	errDown   = errors.New("the server is down")
	errLost   = errors.New("the reply was lost")
)

type server int

const (
	kafkaServer server = iota
	redisServer
	postgresServer
)

// process is a worker that counts one assignment.
type process struct {
	*world
	db         *database
	worker     *Worker
	partitions []int32

	frozenUntil        time.Time
	dead, stopping     bool
	ended              bool
	err                error
	readLive, again    []*logged // what its session was given and has not flushed
	takenOver, flushed []Checkpoint
}

func (w *world) start(db *database, partitions []int32) *process {
	p := &process{world: w, db: db, partitions: partitions}
	p.worker = &Worker{
		Log: logClient{p}, Store: storeClient{p}, Claims: redisClient{p}, Committer: p, Observer: simObserver{process: p},
		FlushInterval: pick(&w.scheduler, 50*time.Millisecond, 200*time.Millisecond, time.Second),
		Memory:        pick[int64](&w.scheduler, 1<<10, 8<<10, 32<<10, 1<<20),
		Recount:       db != w.live,
		Now:           func() time.Time { return w.now },
		Random:        func() int64 { return 1 + w.Int64N(1<<62) },
	}
	w.processes = append(w.processes, p)
	w.spawn(p.count)
	return p
}

// count stands in for Worker.Count, which sleeps on the real clock.
func (p *process) count() {
	for !p.ended {
		p.err = p.runSession()
		if p.ended = p.err == nil || p.dead || p.stopping || errors.Is(p.err, ErrRecountLost); !p.ended {
			p.worker.caution.Store(min(p.worker.caution.Load()+2, maxCaution))
			p.sleep(4 * firstBackOff)
		}
	}
	p.processes = slices.DeleteFunc(p.processes, func(other *process) bool { return other == p })
}

// runSession stands in for session.run, with coroutines in place of goroutines.
func (p *process) runSession() error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	p.readLive, p.again = nil, nil
	s, err := p.worker.openSession(ctx, p.partitions)
	if err != nil {
		return err
	}
	defer s.close()
	rounds, batches := &handOver[round]{scheduler: &p.scheduler}, &handOver[batch]{scheduler: &p.scheduler}
	running := 0
	for _, stage := range []func() error{
		func() error { return p.read(ctx, s, rounds) },
		func() error { return claimAll(ctx, s, rounds, batches) },
		func() error { return batches.each(func(b *batch) error { return s.flusher.flush(ctx, b) }) },
	} {
		running++
		p.spawn(func() {
			if err := stage(); err != nil {
				cancel(err)
			}
			running--
		})
	}
	p.await(func() bool { return running == 0 })
	return context.Cause(ctx)
}

func (p *process) read(ctx context.Context, s *session, rounds *handOver[round]) error {
	defer rounds.close()
	for !p.stopping && !s.reader.exhausted() {
		full, err := s.reader.step(ctx)
		if full != nil {
			if !full.last {
				p.note(earlyRound)
			}
			err = rounds.send(ctx, full)
		}
		if err != nil {
			return err
		}
	}
	return rounds.send(ctx, s.reader.cut(true))
}

func claimAll(ctx context.Context, s *session, rounds *handOver[round], batches *handOver[batch]) error {
	defer batches.close()
	return rounds.each(func(r *round) error {
		complete, err := s.claimer.claim(ctx, r)
		if complete != nil {
			err = batches.send(ctx, complete)
		}
		return err
	})
}

// handOver is a channel with no buffer.
type handOver[T any] struct {
	*scheduler
	work   *T
	closed bool
}

func (h *handOver[T]) send(ctx context.Context, work *T) error {
	h.work = work
	h.await(func() bool { return h.work == nil || ctx.Err() != nil })
	if h.work == nil {
		return nil
	}
	h.work = nil
	return ctx.Err()
}

func (h *handOver[T]) each(do func(*T) error) error {
	for {
		h.await(func() bool { return h.work != nil || h.closed })
		work := h.work
		if h.work = nil; work == nil {
			return nil
		}
		if err := do(work); err != nil {
			return err
		}
	}
}

func (h *handOver[T]) close() { h.closed = true }

func (p *process) awake() bool { return !p.now.Before(p.frozenUntil) }

func (p *process) kill() {
	p.dead = true
	p.db.endLoads(p)
}

// call is a round trip. Others run before the server does the work, and before its reply arrives.
func (p *process) call(ctx context.Context, to server, work func() error) error {
	if err := p.reach(ctx, to); err != nil {
		return err
	}
	err := work()
	if to == redisServer && p.strikes(lostRedisReply) || to == postgresServer && p.strikes(lostPostgresReply) {
		err = errLost
	}
	p.await(p.awake)
	return err
}

func (p *process) reach(ctx context.Context, to server) error {
	p.await(p.awake)
	switch {
	case p.dead:
		return errKilled
	case p.now.Before(p.downUntil[to]):
		p.note([]happening{kafkaDown, redisDown, postgresDown}[to])
		return errDown
	case ctx.Err() != nil && p.oneIn(2): // else the request was already under way
		return ctx.Err()
	}
	return nil
}
