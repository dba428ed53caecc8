package aggregator

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// scheduler runs tasks one at a time, in an order and on a clock that follow from a seed alone.
type scheduler struct {
	*rand.Rand
	now     time.Time
	tasks   []*task
	current *task
	ready   []*task
}

// task is a coroutine. It runs until it next waits.
type task struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	until  func() bool
	weight int // some tasks are much slower than others, or every run would interleave alike
}

func always() bool { return true }

func (s *scheduler) spawn(run func()) {
	t := &task{until: always, weight: 1 << s.IntN(5)}
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		run()
	})
	s.tasks = append(s.tasks, t)
}

// await lets other tasks run, and returns at a moment when the condition holds.
func (s *scheduler) await(until func() bool) {
	s.current.until = until
	s.current.yield(struct{}{})
}

func (s *scheduler) sleep(most time.Duration) {
	wake := s.now.Add(s.upTo(most))
	s.await(func() bool { return !s.now.Before(wake) })
}

func (s *scheduler) step() {
	s.ready = s.ready[:0]
	total := 0
	for _, t := range s.tasks {
		if t.until() {
			s.ready, total = append(s.ready, t), total+t.weight
		}
	}
	if total == 0 {
		s.now = s.now.Add(100 * time.Millisecond)
		return
	}
	s.now = s.now.Add(s.upTo(20 * time.Millisecond))
	lot := s.IntN(total)
	for _, s.current = range s.ready {
		if lot -= s.current.weight; lot < 0 {
			break
		}
	}
	if _, alive := s.current.resume(); !alive {
		s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool { return t == s.current })
	}
}

func (s *scheduler) upTo(most time.Duration) time.Duration {
	return time.Duration(s.Int64N(int64(most)))
}

func (s *scheduler) oneIn(n int) bool { return s.IntN(n) == 0 }

func pick[T any](s *scheduler, from ...T) T { return from[s.IntN(len(from))] }
