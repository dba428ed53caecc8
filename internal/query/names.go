package query

import (
	"bytes"
	"hash/maphash"
)

// names numbers items from 0. It holds no pointer for each, or the collector would walk a million
// of them again and again while requests wait.
type names struct {
	seed    maphash.Seed
	numbers map[uint64]uint32 // by the name's hash, or if that is taken, the next free one
	text    []byte            // one name after another: the kind, NUL, the item
	starts  []int             // where each name begins, and where the next will
}

func newNames() *names {
	return &names{seed: maphash.MakeSeed(), numbers: map[uint64]uint32{}, starts: []int{0}}
}

func (n *names) count() int { return len(n.starts) - 1 }

func (n *names) number(kind, item []byte) uint32 {
	end := len(n.text)
	n.text = append(append(append(n.text, kind...), 0), item...)
	name := n.text[end:]
	for hash := maphash.Bytes(n.seed, name); ; hash++ {
		number, taken := n.numbers[hash]
		if !taken {
			number = uint32(n.count())
			n.numbers[hash], n.starts = number, append(n.starts, len(n.text))
			return number
		}
		if bytes.Equal(name, n.text[n.starts[number]:n.starts[number+1]]) {
			n.text = n.text[:end]
			return number
		}
	}
}

func (n *names) of(number int) (kind, item []byte) {
	kind, item, _ = bytes.Cut(n.text[n.starts[number]:n.starts[number+1]], []byte{0})
	return kind, item
}
