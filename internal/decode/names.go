package decode

import (
	"bytes"
	"slices"
	"strings"

	"github.com/viewcount/viewcount/internal/rules"
)

// place is a spot in an event's JSON that some name leads to or through.
type place struct {
	uses    []use             // who wants the value here
	members map[string]*place // by folded key; nil if no name leads further in
	recent  *[recentKeys]recentKey
}

// use says that a slot takes the value at a place, unless a name of lower rank has one.
type use struct {
	slot int
	rank int32
	// A longer name of the same slot leads through here (item.id through item),
	// so an object is not the value.
	passedThrough bool
}

// add makes the places along a dotted name, and returns them, the outermost
// first. Flattened events have dots in their keys, so any run of the name's
// parts is a key too.
func (p *place) add(name string) []*place {
	parts, path := strings.Split(rules.Fold(name), "."), []*place{p}
	for end := range parts {
		next := path[end].members[parts[end]]
		if next == nil {
			next = &place{}
		}
		for start, outer := range path {
			if outer.members == nil {
				outer.members, outer.recent = map[string]*place{}, new([recentKeys]recentKey)
			}
			outer.members[strings.Join(parts[start:end+1], ".")] = next
		}
		path = append(path, next)
	}
	return path[1:]
}

// want asks for the first of these names that has a value, and returns the slot
// in which every scan will leave it.
func (s *scanner) want(names ...string) (slot int) {
	slot, s.found = len(s.found), append(s.found, found{})
	var paths [][]*place
	var passed []*place
	for _, name := range names {
		path := s.root.add(name)
		paths, passed = append(paths, path), append(passed, path[:len(path)-1]...)
	}
	for rank, path := range paths {
		end := path[len(path)-1]
		end.uses = append(end.uses, use{slot: slot, rank: int32(rank), passedThrough: slices.Contains(passed, end)})
	}
	return slot
}

const (
	recentKeyBits    = 8
	recentKeys       = 1 << recentKeyBits
	longestRecentKey = 64
)

// recentKey remembers where a key leads as it was spelled. A topic's records use
// the same few keys, and folding each would cost more than the rest of the scan.
type recentKey struct {
	head  uint64 // its first eight bytes, which hold no zero but as padding
	tail  []byte
	leads *place
}

// member returns the place that the key data[start:end] leads to from p, or nil.
func (s *scanner) member(p *place, data []byte, start, end int) *place {
	length, head := end-start, word(data, start)
	if length < 8 {
		head &= 1<<(8*uint(length)&63) - 1
	}
	hash, tail := head, []byte(nil)
	if length > 8 {
		hash, tail = head+word(data, end-8)>>1, data[start+8:end]
	}
	const scatter = 0x9e3779b97f4a7c15
	recent := &p.recent[hash*scatter>>(64-recentKeyBits)]
	if recent.head == head && len(recent.tail) == len(tail) && (len(tail) == 0 || bytes.Equal(recent.tail, tail)) {
		return recent.leads
	}
	s.key = appendUnescaped(s.key[:0], data[start:end])
	s.foldedKey = rules.AppendFolded(s.foldedKey[:0], s.key)
	leads := p.members[string(s.foldedKey)]
	if length <= longestRecentKey {
		*recent = recentKey{head: head, tail: append(recent.tail[:0], tail...), leads: leads}
	}
	return leads
}
