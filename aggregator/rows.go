package aggregator

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"
)

// rows counts by kind, item and hour. It is a flat hash table with no pointers,
// since a Go map of strings costs several times as much in cache misses and garbage collection.
type rows struct {
	slots []uint64 // the high half of a key's hash, and its row's number plus one
	rows  []row
	text  []byte
}

type row struct {
	hour             int64
	text             uint32 // where the item starts, with the kind behind it
	itemLen, kindLen uint16
	hits, views      uint32
}

// rowSize is a row's share of memory: itself, its slots, and what claiming and sorting add.
const rowSize = 24 + 24 + 24

var rowSeed = maphash.MakeSeed()

// newRows makes room for a few more rows than an earlier table had.
func newRows(like *rows) rows {
	return rows{
		slots: make([]uint64, max(len(like.slots), 16)),
		rows:  make([]row, 0, len(like.rows)*9/8),
		text:  make([]byte, 0, len(like.text)*9/8),
	}
}

func (t *rows) len() int { return len(t.rows) }

func (t *rows) size() int64 { return int64(len(t.rows)*rowSize + len(t.text)) }

// find returns a row, made if need be. The pointer is valid until the next call.
func (t *rows) find(kind, item []byte, hour int64) (uint32, *row) {
	hash := (maphash.Bytes(rowSeed, item) ^ maphash.Bytes(rowSeed, kind)<<1 ^ uint64(hour)*0x9e3779b97f4a7c15) >> 32
	mask := uint64(len(t.slots) - 1)
	at := hash & mask
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; slot>>32 == hash {
			number := uint32(slot) - 1
			if r := &t.rows[number]; r.hour == hour && bytes.Equal(t.item(r), item) && bytes.Equal(t.kind(r), kind) {
				return number, r
			}
		}
	}
	number := uint32(len(t.rows))
	t.rows = append(t.rows, row{hour: hour, text: uint32(len(t.text)), itemLen: uint16(len(item)), kindLen: uint16(len(kind))})
	t.text = append(append(t.text, item...), kind...)
	t.slots[at] = hash<<32 | uint64(number+1)
	if len(t.rows) > len(t.slots)/2 {
		t.grow()
	}
	return number, &t.rows[number]
}

func (t *rows) grow() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			at := slot >> 32 & mask
			for t.slots[at] != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = slot
		}
	}
}

func (t *rows) item(r *row) []byte { return t.text[r.text:][:r.itemLen] }

func (t *rows) kind(r *row) []byte { return t.text[r.text+uint32(r.itemLen):][:r.kindLen] }

// sortKey holds the first bytes of an item that can differ, so that most comparisons touch no row.
type sortKey struct {
	head   uint64
	number uint32
}

// sorted lists the rows by item, kind and hour.
func (t *rows) sorted() []sortKey {
	shared := t.sharedPrefix()
	keys := make([]sortKey, len(t.rows))
	for i := range t.rows {
		var head [8]byte
		copy(head[:], t.item(&t.rows[i])[shared:])
		keys[i] = sortKey{binary.BigEndian.Uint64(head[:]), uint32(i)}
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		x, y := &t.rows[a.number], &t.rows[b.number]
		return cmp.Or(bytes.Compare(t.item(x), t.item(y)), bytes.Compare(t.kind(x), t.kind(y)), cmp.Compare(x.hour, y.hour))
	})
	return keys
}

func (t *rows) sharedPrefix() int {
	if len(t.rows) == 0 {
		return 0
	}
	prefix := t.item(&t.rows[0])
	for i := range t.rows {
		for !bytes.HasPrefix(t.item(&t.rows[i]), prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return len(prefix)
}
