// Package dedup decides which record of a view was first, by set-if-absent claims in Redis.
//
// Redis holds nothing that Postgres cannot give back: a shard that Redis has lost
// or rolled back refuses claims until it is loaded again under a new generation.
package dedup

import (
	"encoding/binary"

	"github.com/dchest/siphash"
)

// FingerprintSize is the length of a fingerprint in Redis and in the journal.
const FingerprintSize = 12

// Fingerprint stands for one view: a kind, an item, a viewer and a window.
type Fingerprint [FingerprintSize]byte

// Shard is the fingerprint's place among the 2^bits shards of its window, for up to 8 bits.
func (f *Fingerprint) Shard(bits uint8) int { return int(f[0] >> (8 - bits)) }

// MarshalBinary lets go-redis send a fingerprint without a copy.
func (f *Fingerprint) MarshalBinary() ([]byte, error) { return f[:], nil }

// Key is a counter's secret. Without it, nobody can test a guess of who viewed what.
type Key [16]byte

// Hasher makes fingerprints. It is not safe for concurrent use.
type Hasher struct {
	k0, k1 uint64
	input  []byte
}

// NewHasher returns a Hasher for a counter's key.
func NewHasher(key Key) *Hasher {
	return &Hasher{k0: binary.LittleEndian.Uint64(key[:8]), k1: binary.LittleEndian.Uint64(key[8:])}
}

// Sum is the fingerprint of a view. A different salt makes the same view a new one.
// Journals store the result, so the layout of the input can never change.
func (h *Hasher) Sum(window, salt int64, kind, item, who []byte) (fingerprint Fingerprint) {
	in := binary.LittleEndian.AppendUint64(h.input[:0], uint64(window))
	in = binary.AppendUvarint(in, uint64(salt))
	in = append(binary.AppendUvarint(in, uint64(len(kind))), kind...)
	in = append(binary.AppendUvarint(in, uint64(len(item))), item...)
	in = append(in, who...)
	h.input = in
	low, high := siphash.Hash128(h.k0, h.k1, h.input)
	binary.LittleEndian.PutUint64(fingerprint[:8], low)
	binary.LittleEndian.PutUint32(fingerprint[8:], uint32(high))
	return fingerprint
}
