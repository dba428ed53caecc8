package aggregator

import (
	"context"
	"slices"
	"time"
)

// Log is the topic.
type Log interface {
	// Survey describes the topic as it is now, and checks the given checkpoints against it.
	Survey(ctx context.Context, checkpoints []Checkpoint) (Survey, error)
	// Compacted tells whether Kafka may take records out of the middle of the log.
	Compacted(ctx context.Context) (bool, error)
	// Read starts to read each checkpoint's partition there. It fails rather than read another topic ID.
	Read(topicID string, from []Checkpoint) (Reader, error)
}

// Survey is the topic at one moment.
type Survey struct {
	ClusterID, TopicID string
	Partitions         []Extent // by partition
}

// CheckpointAt places a checkpoint where no record has been read. It takes the leader's epoch,
// without which a log that is cut below it and grows again would pass for the same.
func (s Survey) CheckpointAt(partition int32, offset int64) Checkpoint {
	if offset == 0 {
		return Checkpoint{Partition: partition, Epoch: -1}
	}
	return Checkpoint{Partition: partition, Epoch: s.Partitions[partition].Epoch, Next: offset}
}

func (s Survey) truncated() bool {
	return slices.ContainsFunc(s.Partitions, func(e Extent) bool { return e.Truncated })
}

// Extent is what a partition holds.
type Extent struct {
	Offline    bool  // nothing else is known
	Start, End int64 // what can be read
	Written    int64 // the end, with open transactions
	Epoch      int32 // of the leader that told these
	// Truncated says that the log parts from what its checkpoint has read, at offset Fork.
	Truncated bool
	Fork      int64
}

// Reader delivers the committed records of some partitions, in order.
type Reader interface {
	// Poll calls each for what has arrived, or arrives within wait. A chunk is valid until each returns.
	Poll(ctx context.Context, wait time.Duration, each func(Chunk) error) error
	Seek(partition int32, offset int64)
	Pause(partition int32, paused bool)
	Close()
}

// Chunk is successive records of one partition.
type Chunk struct {
	Partition  int32
	Start, End int64 // of the log
	Records    []Record
}

// Record is an entry of the log.
type Record struct {
	Offset  int64
	Stamped time.Time
	Value   []byte
	Epoch   int32
	Marker  bool // ends a transaction
	// Oversized stands in for a record whose batch is too large to unpack.
	Oversized bool
}

// Committer tells Kafka how far the flushes have come. No count depends on it.
type Committer interface {
	Commit(ctx context.Context, checkpoints []Checkpoint)
}
