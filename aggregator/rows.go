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
	rowList
	touched uint64 // keeps the compiler from dropping the reads of preload
}

// rowList is rows, and the text that they point into.
type rowList struct {
	rows []row
	text []byte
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
		slots:   make([]uint64, max(len(like.slots), 16)),
		rowList: rowList{rows: make([]row, 0, len(like.rows)*9/8), text: make([]byte, 0, len(like.text)*9/8)},
	}
}

func (l *rowList) len() int { return len(l.rows) }

func (l *rowList) size() int64 { return int64(len(l.rows)*rowSize + 2*len(l.text)) }

// add appends an empty row. It sets the fields in place, which is faster than copying a row just made.
func (l *rowList) add(kind, item []byte, hour int64) *row {
	l.rows = append(l.rows, row{})
	r := &l.rows[len(l.rows)-1]
	r.hour, r.text, r.itemLen, r.kindLen = hour, uint32(len(l.text)), uint16(len(item)), uint16(len(kind))
	l.text = append(append(l.text, item...), kind...)
	return r
}

func (l *rowList) reset() { l.rows, l.text = l.rows[:0], l.text[:0] }

func (l *rowList) name(r *row) []byte { return l.text[r.text:][:r.itemLen+r.kindLen] }

func (l *rowList) item(r *row) []byte { return l.name(r)[:r.itemLen] }

func (l *rowList) kind(r *row) []byte { return l.name(r)[r.itemLen:] }

// merge adds up the given rows, and returns where each has gone, in the memory of spare.
func (t *rows) merge(more *rowList, spare []uint32) []uint32 {
	hashes := spare[:0]
	for i := range more.rows {
		r := &more.rows[i]
		hashes = append(hashes, uint32((maphash.Bytes(rowSeed, more.name(r))^uint64(r.hour)*0x9e3779b97f4a7c15)>>32))
	}
	t.preload(hashes)
	numbers := hashes // each takes the place of its hash
	for i, hash := range hashes {
		r := &more.rows[i]
		number := t.find(hash, r, more.name(r))
		t.rows[number].hits += r.hits
		t.rows[number].views += r.views
		numbers[i] = number
	}
	return numbers
}

// preload reads what find is about to. In a loop this short the cache misses overlap; in find each would wait for the last.
func (t *rows) preload(hashes []uint32) {
	if len(t.rows) == 0 {
		return
	}
	mask, sum := uint32(len(t.slots)-1), uint64(0)
	likely := func(hash uint32) *row { return &t.rows[max(uint32(t.slots[hash&mask]), 1)-1] }
	for _, hash := range hashes {
		sum += t.slots[hash&mask]
	}
	for _, hash := range hashes {
		sum += uint64(likely(hash).hour)
	}
	for _, hash := range hashes {
		sum += uint64(t.text[likely(hash).text])
	}
	t.touched = sum
}

// find returns the number of the row with the same key as like, made if need be.
func (t *rows) find(hash uint32, like *row, name []byte) uint32 {
	mask := uint32(len(t.slots) - 1)
	at := hash & mask
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; uint32(slot>>32) == hash {
			number := uint32(slot) - 1
			if r := &t.rows[number]; r.hour == like.hour && r.itemLen == like.itemLen && bytes.Equal(t.name(r), name) {
				return number
			}
		}
	}
	t.add(name[like.itemLen:], name[:like.itemLen], like.hour)
	t.slots[at] = uint64(hash)<<32 | uint64(len(t.rows))
	if len(t.rows) > len(t.slots)/2 {
		t.grow()
	}
	return uint32(len(t.rows) - 1)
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

// sortKey holds the first bytes of an item that can differ, so that most comparisons touch no row.
type sortKey struct {
	head   uint64
	number uint32
}

// sorted copies the rows in the order of item, kind and hour.
func (l *rowList) sorted() rowList {
	sorted := rowList{rows: make([]row, len(l.rows)), text: make([]byte, 0, len(l.text))}
	for i, key := range l.order() {
		sorted.rows[i] = l.rows[key.number]
	}
	for i := range sorted.rows {
		r := &sorted.rows[i]
		name := l.name(r)
		r.text, sorted.text = uint32(len(sorted.text)), append(sorted.text, name...)
	}
	return sorted
}

func (l *rowList) order() []sortKey {
	shared := l.sharedPrefix()
	keys := make([]sortKey, len(l.rows))
	for i := range l.rows {
		var head [8]byte
		copy(head[:], l.item(&l.rows[i])[shared:])
		keys[i] = sortKey{binary.BigEndian.Uint64(head[:]), uint32(i)}
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		x, y := &l.rows[a.number], &l.rows[b.number]
		return cmp.Or(bytes.Compare(l.item(x), l.item(y)), bytes.Compare(l.kind(x), l.kind(y)), cmp.Compare(x.hour, y.hour))
	})
	return keys
}

func (l *rowList) sharedPrefix() int {
	if len(l.rows) == 0 {
		return 0
	}
	prefix := l.item(&l.rows[0])
	for i := range l.rows {
		for !bytes.HasPrefix(l.item(&l.rows[i]), prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return len(prefix)
}
