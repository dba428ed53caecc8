package aggregator

import (
	"iter"
	"slices"
	"sync"
)

const (
	entrySize    = 24
	looseSize    = 2 * entrySize // with the room that a growing slice keeps
	mostLoose    = 1 << 15
	blockEntries = 170
	blockSize    = 4 << 10
)

// pile is one window's entries in a round. A few lie loose. Many lie in lanes, one for each of the most shards
// that a window can have, so that they need no sorting and their memory can be freed a shard at a time.
type pile struct {
	entries int
	loose   []entry
	lanes   *[1 << mostShardBits]lane
}

type lane struct {
	tail   []entry // what the last block holds
	blocks []*block
}

type block [blockEntries]entry

var spareBlocks = sync.Pool{New: func() any { return new(block) }}

// add returns the pile's copy of the entry, and by how many bytes the pile has grown.
func (p *pile) add(e *entry) (_ *entry, grown int64) {
	p.entries++
	if p.lanes == nil && len(p.loose) < mostLoose {
		p.loose = append(p.loose, *e)
		return &p.loose[len(p.loose)-1], looseSize
	}
	if p.lanes == nil {
		grown = p.spread()
	}
	l := &p.lanes[e.fingerprint.Shard(mostShardBits)]
	if len(l.tail) == cap(l.tail) {
		fresh, _ := spareBlocks.Get().(*block)
		l.tail, l.blocks, grown = fresh[:0], append(l.blocks, fresh), grown+blockSize
	}
	l.tail = append(l.tail, *e)
	return &l.tail[len(l.tail)-1], grown
}

func (p *pile) spread() (grown int64) {
	loose := p.loose
	p.entries, p.loose, p.lanes = p.entries-len(loose), nil, new([1 << mostShardBits]lane)
	for i := range loose {
		_, size := p.add(&loose[i])
		grown += size - looseSize
	}
	return grown
}

// drain empties the pile shard by shard, in pieces that are valid until the next. A view's entries keep their order.
func (p *pile) drain(shardBits uint8, sorter *sorter, free func(size int64)) iter.Seq2[int, []entry] {
	return func(yield func(int, []entry) bool) {
		if p.lanes == nil {
			sorter.byShard(p.loose, shardBits)(yield)
			free(int64(len(p.loose)) * looseSize)
			p.loose = nil
			return
		}
		for number, l := range p.lanes {
			for i, b := range l.blocks {
				piece := b[:]
				if i == len(l.blocks)-1 {
					piece = l.tail
				}
				if !yield(number>>(mostShardBits-shardBits), piece) {
					return
				}
				spareBlocks.Put(b)
			}
			p.lanes[number] = lane{}
			free(int64(len(l.blocks)) * blockSize)
		}
	}
}

// sorter keeps the memory of a counting sort.
type sorter struct {
	next   []int
	sorted []entry
}

func (s *sorter) byShard(entries []entry, shardBits uint8) iter.Seq2[int, []entry] {
	s.next = append(s.next[:0], make([]int, 1<<shardBits+1)...)
	s.sorted = slices.Grow(s.sorted[:0], len(entries))[:len(entries)]
	for i := range entries {
		s.next[entries[i].fingerprint.Shard(shardBits)+1]++
	}
	for shard := 1; shard < len(s.next); shard++ {
		s.next[shard] += s.next[shard-1]
	}
	for i := range entries {
		next := &s.next[entries[i].fingerprint.Shard(shardBits)]
		s.sorted[*next] = entries[i]
		*next++
	}
	return func(yield func(int, []entry) bool) {
		start := 0
		for shard, end := range s.next[:1<<shardBits] {
			if end > start && !yield(shard, s.sorted[start:end]) {
				return
			}
			start = end
		}
	}
}
