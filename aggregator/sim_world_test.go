package aggregator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/viewcount/viewcount/internal/rules"
)

const (
	troubledSteps = 1500
	settlingSteps = 50_000 // at most
)

// world is one run: workers and models of their servers, first under faults and then left in peace.
type world struct {
	scheduler
	topic     *ModelTopic
	redis     *modelRedis
	live      *database
	processes []*process // zombies too
	members   []*process // of the group
	timers    int        // faults that have yet to end
	downUntil [3]time.Time
	armed     map[happening]bool

	rebuilding, compacted bool

	shardBits     uint8
	events        []ModelEvent
	eventTime     int64
	everClosed    map[int64]bool // windows, by their start
	everyRules    []rules.Rules
	longestWindow int64 // and an hour at least

	story    []happening
	failures []string
}

func simulate(seed uint64) *world {
	began := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	w := &world{
		scheduler:  scheduler{Rand: rand.New(rand.NewPCG(seed, 0)), now: began},
		redis:      &modelRedis{hashes: map[int64]*modelHash{}, replID: 1},
		armed:      map[happening]bool{},
		everClosed: map[int64]bool{},
		eventTime:  began.Unix() - 13*3600, // so a day ends on the way
	}
	w.topic, w.shardBits = NewModelTopic(1+w.IntN(3)), uint8(w.IntN(3))
	for range w.IntN(20) {
		w.publish()
	}
	w.createCounter()
	w.rebalance()
	w.trouble()
	w.settle()
	if w.replayAll() {
		w.settle()
	}
	w.end()
	return w
}

// trouble draws a few kinds of mishap for the run. With all at once, the rough ones would hide the subtle.
func (w *world) trouble() {
	rarity := pick(&w.scheduler, 2, 3, 6)
	mishaps := slices.DeleteFunc(slices.Concat(faults, operations), func(mishap) bool { return !w.oneIn(rarity) })
	pace := pick(&w.scheduler, 15, 40, 100)
	for range troubledSteps {
		if w.oneIn(35) {
			w.publish()
		}
		if len(mishaps) > 0 && w.oneIn(pace) {
			mishap := pick(&w.scheduler, mishaps...)
			w.noteIf(mishap.do(w), mishap.name)
		}
		w.step()
	}
}

// settle lets the workers read everything, and then checks their counts.
func (w *world) settle() {
	for steps := 0; steps%16 != 0 || !w.settled(); steps++ {
		if steps == settlingSteps {
			w.fail("the workers do not catch up: checkpoints %v, log %v", w.live.checkpoints, w.survey())
			for _, p := range w.processes {
				w.fail("the worker of %v last met: %v", p.partitions, p.err)
			}
			return
		}
		w.step()
	}
	w.compare(w.live.tables)
}

func (w *world) settled() bool {
	t := w.live.tables
	return w.timers == 0 && w.fitsLog(t) && !t.hasPending() && w.live.unlocked() &&
		!slices.ContainsFunc(t.checkpoints, func(c checkpointRow) bool { return c.Next != w.topic.partitions[c.Partition].end })
}

func (w *world) end() {
	for _, p := range w.processes {
		p.kill()
	}
	for len(w.tasks) > 0 {
		w.step()
	}
}

func (w *world) after(most time.Duration, do func()) {
	w.timers++
	w.spawn(func() {
		w.sleep(most)
		do()
		w.timers--
	})
}

func (w *world) newRules() rules.Rules {
	r := rules.Default()
	r.Window = pick[rules.Span](&w.scheduler, 1800, 3600, 3600, 3600, 24*3600, rules.Forever, rules.Off)
	r.Bots = pick(&w.scheduler, rules.DropBots, rules.CountBots, rules.CountBots)
	if w.oneIn(4) {
		r.Fields.Item = append(r.Fields.Item, MisnamedField)
	}
	w.everyRules, w.longestWindow = append(w.everyRules, r), max(w.longestWindow, windowSpan(r), 3600)
	return r
}

func (w *world) survey() Survey {
	survey, _ := w.topic.Survey(context.Background(), nil) // the model's never fails
	return survey
}

func (w *world) note(what happening) { w.story = append(w.story, what) }

func (w *world) noteIf(happened bool, what happening) {
	if happened {
		w.note(what)
	}
}

func (w *world) fail(format string, args ...any) {
	w.failures = append(w.failures, fmt.Sprintf(format, args...))
}
