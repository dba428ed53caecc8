package dedup

import "encoding/binary"

const offsetBits = 48

// MaxPartitions is how many partitions a position can tell apart.
const MaxPartitions = 1<<(64-offsetBits) - 1

// Position names a record. Positions sort by partition, then by offset.
type Position uint64

// Journaled holds every field that was loaded from the journal. No record has this position.
const Journaled = ^Position(0)

// At is the position of a record.
func At(partition int32, offset int64) Position {
	return Position(partition)<<offsetBits | Position(offset)
}

// Partition is the record's partition.
func (p Position) Partition() int32 { return int32(p >> offsetBits) }

// Offset is the record's offset.
func (p Position) Offset() int64 { return int64(p & (1<<offsetBits - 1)) }

// fieldValue is a position as Redis holds it.
type fieldValue [8]byte

func (v *fieldValue) MarshalBinary() ([]byte, error) { return v[:], nil }

func (v *fieldValue) set(p Position) { binary.BigEndian.PutUint64(v[:], uint64(p)) }

func holderOf(reply any) Position {
	if value, _ := reply.(string); len(value) == len(fieldValue{}) {
		return Position(binary.BigEndian.Uint64([]byte(value)))
	}
	return Journaled
}
