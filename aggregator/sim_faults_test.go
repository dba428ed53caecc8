package aggregator

import (
	"maps"
	"slices"
	"time"
)

// happening is a fault, an operation, or a rare turn in the worker. The simulation fails unless each happens.
type happening string

// Faults that wait for a call to strike.
const (
	lostRedisReply    happening = "Redis's reply lost"
	lostPostgresReply happening = "Postgres's reply lost"
	lostCommitReply   happening = "a flush's commit reply lost"
	partitionOffline  happening = "a partition offline"
)

// What follows from faults.
const (
	kafkaDown          happening = "a call met Kafka down"
	redisDown          happening = "a call met Redis down"
	postgresDown       happening = "a call met Postgres down"
	redisFull          happening = "a call met Redis full"
	loadLost           happening = "part of a load lost"
	loadEnded          happening = "a load's transaction ended"
	journalLoaded      happening = "a journal loaded"
	flushFenced        happening = "a flush fenced"
	flushStale         happening = "a flush stale"
	earlyRound         happening = "a batch of several rounds"
	nextPage           happening = "another page of pending ranges"
	sought             happening = "a seek to a pending range"
	lateRejected       happening = "a late event rejected"
	newTopicRepaired   happening = "a new topic noticed"
	expiryRepaired     happening = "an expiry noticed"
	truncationRepaired happening = "a truncation noticed"
	pendingWithdrawn   happening = "pending ranges withdrawn"
	viewExcused        happening = "a dropped or late record took its view with it"
)

var consequences = []happening{
	lostRedisReply, lostPostgresReply, lostCommitReply, partitionOffline, kafkaDown, redisDown, postgresDown, redisFull,
	loadLost, loadEnded, journalLoaded, flushFenced, flushStale, earlyRound, nextPage, sought, lateRejected,
	newTopicRepaired, expiryRepaired, truncationRepaired, pendingWithdrawn, startedLate,
	rebuiltWhole, rebuiltSince, rebuildResumed, recountLost,
}

// mishap is something done to a running system. It tells whether it found anything to act on.
type mishap struct {
	name happening
	do   func(*world) bool
}

var faults = []mishap{
	{"crash", (*world).crash},
	{"zombie", (*world).zombie},
	{"rebalance", (*world).rebalance},
	{"lose replies", (*world).arm},
	{"outage", (*world).outage},
	{"evict a shard", (*world).evict},
	{"FLUSHALL", (*world).flushAll},
	{"roll Redis back", (*world).rollBackRedis},
	{"fill Redis", (*world).fillRedis},
	{"restore Postgres", (*world).restorePostgres},
	{"close a window", (*world).closeWindow},
	{"abort a transaction", func(w *world) bool { w.publishTransaction(true); return true }},
	{"commit a transaction", func(w *world) bool { w.publishTransaction(false); return true }},
	{"add a partition", (*world).addPartition},
	{"change a leader", (*world).changeLeader},
	{"compact", (*world).compact},
	{"expire", (*world).expire},
	{"truncate", (*world).truncate},
	{"make the topic anew", (*world).remakeTopic},
}

func (w *world) crash() bool {
	victim := pick(&w.scheduler, w.processes...)
	victim.kill()
	w.replace(victim)
	return true
}

// zombie freezes a worker until it has a successor. It then works on, and even starts new sessions, for a while.
func (w *world) zombie() bool {
	victim := pick(&w.scheduler, w.processes...)
	victim.frozenUntil = w.now.Add(w.upTo(4 * time.Second))
	w.replace(victim)
	w.after(2*time.Second, func() {
		if !victim.awake() {
			victim.db.endLoads(victim)
		}
	})
	if !victim.worker.Recount {
		w.after(8*time.Second, func() { victim.stopping = true })
	}
	return true
}

func (w *world) replace(old *process) {
	if at := slices.Index(w.members, old); at >= 0 {
		w.members[at] = w.start(w.live, old.partitions)
	}
}

// rebalance deals the partitions anew. A new owner may start before the old one has flushed.
func (w *world) rebalance() bool {
	shares := make([][]int32, 1+w.IntN(3))
	for partition := range w.topic.partitions {
		share := &shares[w.IntN(len(shares))]
		*share = append(*share, int32(partition))
	}
	var members []*process
	for _, share := range shares {
		if at := slices.IndexFunc(w.members, func(p *process) bool { return slices.Equal(p.partitions, share) }); at >= 0 {
			members, w.members = append(members, w.members[at]), slices.Delete(w.members, at, at+1)
		} else if len(share) > 0 {
			members = append(members, w.start(w.live, share))
		}
	}
	for _, old := range w.members {
		old.stopping = true
	}
	w.members = members
	return true
}

func (w *world) arm() bool {
	w.armed[pick(&w.scheduler, lostRedisReply, lostPostgresReply, lostCommitReply, partitionOffline)] = true
	return true
}

func (w *world) strikes(fault happening) bool {
	armed := w.armed[fault]
	delete(w.armed, fault)
	w.noteIf(armed, fault)
	return armed
}

func (w *world) outage() bool {
	down := pick(&w.scheduler, kafkaServer, redisServer, postgresServer)
	if w.downUntil[down] = w.now.Add(w.upTo(time.Second)); down == postgresServer {
		w.live.endLoads(nil)
	}
	return true
}

func (w *world) evict() bool {
	generations := slices.Sorted(maps.Keys(w.redis.hashes))
	if len(generations) > 0 {
		delete(w.redis.hashes, pick(&w.scheduler, generations...))
	}
	return len(generations) > 0
}

func (w *world) flushAll() bool {
	held := len(w.redis.hashes) > 0
	clear(w.redis.hashes)
	return held
}

// rollBackRedis is a restart from an old snapshot, or a failover to a stale replica.
func (w *world) rollBackRedis() bool {
	snapshot := w.redis.snapshot()
	w.after(3*time.Second, func() { w.redis.hashes, w.redis.replID = snapshot, w.redis.replID+1 })
	return len(snapshot) > 0
}

func (w *world) fillRedis() bool {
	w.redis.full = true
	w.after(time.Second, func() { w.redis.full = false })
	return true
}

// restorePostgres is over so soon that a session may not notice it.
func (w *world) restorePostgres() bool {
	backup := w.live.clone()
	w.after(4*time.Second, func() {
		w.live.endLoads(nil)
		w.live.tables = backup
	})
	return true
}

// closeWindow is bolder than the real thing, which waits until a window has long had no event.
func (w *world) closeWindow() bool {
	starts := slices.Sorted(maps.Keys(w.live.windows))
	if len(starts) == 0 || !w.live.unlocked() || w.live.hasPending() {
		return false
	}
	window := w.live.windows[pick(&w.scheduler, starts...)]
	if window.Closed || window.Finish > w.now.Unix() {
		return false
	}
	w.live.closeWindow(window)
	w.everClosed[window.Start] = true
	return true
}

func (w *world) addPartition() bool {
	w.topic.addPartition()
	w.after(time.Second, func() { w.rebalance() })
	return true
}

func (w *world) somePartition() (int32, *modelPartition) {
	partition := w.IntN(len(w.topic.partitions))
	return int32(partition), w.topic.partitions[partition]
}

func (w *world) changeLeader() bool {
	partition, p := w.somePartition()
	w.topic.Elect(partition, p.end)
	return true
}

// compact spares markers and the last record, as Kafka does.
func (w *world) compact() bool {
	_, p := w.somePartition()
	before := len(p.records)
	w.topic.drop(p, func(l *logged) bool { return !l.Marker && l.Offset < p.end-1 && w.oneIn(6) })
	w.compacted = true
	return len(p.records) < before
}

func (w *world) expire() bool {
	partition, p := w.somePartition()
	if len(p.records) == 0 {
		return false
	}
	w.topic.Expire(partition, pick(&w.scheduler, p.records...).Offset+1)
	return true
}

func (w *world) truncate() bool {
	partition, p := w.somePartition()
	if len(p.records) == 0 {
		return false
	}
	last := pick(&w.scheduler, p.records[max(0, len(p.records)-12):]...)
	if last.aborted || last.Offset+1 == p.end {
		return false
	}
	w.topic.Elect(partition, last.Offset+1)
	return true
}

func (w *world) remakeTopic() bool {
	if !w.oneIn(3) {
		return false
	}
	w.topic.Remake(1 + w.IntN(3))
	w.after(time.Second, func() { w.rebalance() })
	return true
}
