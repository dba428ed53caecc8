package aggregator

import (
	"context"
	"errors"

	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/rules"
)

// Errors after which a session only has to start again.
var (
	ErrFenced     = errors.New("another worker or a command has taken over the checkpoints")
	ErrStale      = errors.New("a shard was loaded again or closed before its claims were flushed")
	ErrLogChanged = errors.New("the topic no longer holds the records at a checkpoint")
)

// ErrRecountLost ends a recount for good.
var ErrRecountLost = errors.New("records that the recount needs have left the topic since it began")

// Store is the counter in Postgres. Each call is one transaction.
// A call that takes a lease fails with ErrFenced unless its snapshot shows that the lease holds.
type Store interface {
	// TakeOver writes the lease's version to its partitions, and reads the counter in that state.
	TakeOver(ctx context.Context, lease Lease) (State, error)
	// Repair makes the checkpoints fit the log, unless the counter has changed since it was read.
	Repair(ctx context.Context, lease Lease, repair Repair) error
	// Pending lists the first ranges from an offset on that a partition's owner is to read again.
	Pending(ctx context.Context, lease Lease, partition int32, from int64, limit int) ([]Range, error)
	// OpenWindows creates the windows that are new, and returns them all as they are stored.
	OpenWindows(ctx context.Context, lease Lease, wanted []Window) ([]Window, error)
	// LoadShards locks the shards, and passes to the loader the journals of those that [Reload.Decide] gives a fresh generation.
	LoadShards(ctx context.Context, lease Lease, shards []Reload, loader Loader) ([]Loaded, error)
	// JournalSize is the number of fingerprints stored for the windows that start at the given times.
	JournalSize(ctx context.Context, windows []int64) (int64, error)
	// Flush stores all or nothing, and returns the least front of all partitions.
	Flush(ctx context.Context, flush *Flush) (rear int64, err error)
}

// Lease is a session's hold on its partitions. It lasts until someone else writes their version.
type Lease struct {
	Partitions []int32
	Version    int64 // starts at random, and grows by one a flush
}

// Holds tells whether a stored version is the lease's, or that of one of its later flushes.
func (l Lease) Holds(stored int64) bool {
	return uint64(stored-l.Version) < 1<<30
}

// State is what a session starts from.
type State struct {
	Revision     int64
	Rules        rules.Rules
	Key          dedup.Key
	ClusterID    string
	TopicIDs     []string // every ID that the topic has had, the present one last
	Partitions   int      // how many have a checkpoint
	Checkpoints  []Checkpoint
	Erasures     []Erasure
	ClosedBefore int64 // earlier events are too late
	// KeptRules is set in a recount that keeps the history before ClosedBefore, made under these rules.
	KeptRules *rules.Rules
}

// Checkpoint is where a partition's next record is.
type Checkpoint struct {
	Partition int32
	Epoch     int32 // of a leader that held the record before, or -1
	Next      int64
}

// Range is offsets below a checkpoint that were never counted.
type Range struct {
	First, Last int64
	Rejected    bool // their records stand in the tally of rejects
}

// Repair is what has happened to the log behind the counter's back.
type Repair struct {
	Revision  int64 // of the state that was compared with the log
	Survey    Survey
	NewTopic  bool
	Expired   []Move  // records left the log before they were read
	Truncated []Move  // records left the log after they were read
	Withdrawn []int32 // partitions whose pending ranges have left the log
}

// Move takes a checkpoint to another offset.
type Move struct {
	Partition int32
	From, To  int64
}

// Window is a stretch of event time, in epoch seconds, within which a viewer counts once.
type Window struct {
	Start, Finish int64
	ShardBits     uint8
	Closed        bool
	Generations   []int64 // by shard; 0 for one that needs a load
}

// Shard is the part of a window that one Redis hash holds.
type Shard struct {
	Window     int64
	Index      int
	Generation int64
}

// Reload asks that a shard's generation be replaced by a fresh one.
type Reload struct {
	Shard
	Fresh int64
}

// Loaded is what became of a Reload.
type Loaded struct {
	Generation int64
	Replaced   int64 // 0 if none was
}

// Decide settles a reload, given what is stored under the shard's lock.
// If another worker has loaded the shard meanwhile, its generation stands, or the two would fence each other for ever.
func (r Reload) Decide(stored int64, valid bool) Loaded {
	if valid && stored != r.Generation {
		return Loaded{Generation: stored}
	}
	return Loaded{Generation: r.Fresh, Replaced: stored}
}

// Loader receives journals while their shards are locked.
type Loader interface {
	Fill(ctx context.Context, parts []dedup.Won) error
	// Seal is called once, after the last Fill, with the fresh generations that are to be stored.
	Seal(ctx context.Context, fresh []int64) error
}

// Claims is Redis.
type Claims interface {
	Claim(ctx context.Context, bundles []*dedup.Bundle) error
	Fill(ctx context.Context, parts []dedup.Won) (added map[int64]int64, err error)
	Seal(ctx context.Context, sizes map[int64]int64) error
	Drop(ctx context.Context, generations []int64) error
}
