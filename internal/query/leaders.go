package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// keptDepth is how many items a kept ranking holds for each kind.
const keptDepth = 100

// leaders gathers the keptDepth most viewed items of those offered, in any order.
type leaders struct {
	counts []Count
	floor  int64 // an item with fewer views cannot be among them
}

func (l *leaders) offer(count Count) {
	if count.Views < max(l.floor, 1) {
		return
	}
	if l.counts = append(l.counts, count); len(l.counts) == 2*keptDepth {
		l.settle()
	}
}

// settle leaves only the leaders, in order.
func (l *leaders) settle() {
	slices.SortFunc(l.counts, byRank)
	if len(l.counts) >= keptDepth {
		l.counts = l.counts[:keptDepth]
		l.floor = l.counts[keptDepth-1].Views
	}
}

// byRank is the order of top.sql.
func byRank(a, b Count) int {
	if a.Views != b.Views {
		return cmp.Compare(b.Views, a.Views)
	}
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Item, b.Item))
}

// board holds one period's leaders by kind. Once settled it also holds those of all kinds together, under "".
type board map[string]*leaders

func (b board) offer(count Count) {
	if b[count.Kind] == nil {
		b[count.Kind] = &leaders{}
	}
	b[count.Kind].offer(count)
}

func (b board) settle() {
	overall := &leaders{}
	for _, ofKind := range b {
		ofKind.settle()
		for _, count := range ofKind.counts {
			overall.offer(count)
		}
	}
	overall.settle()
	b[""] = overall
}

func (b board) top(kind string, limit int) []Count {
	if b[kind] == nil {
		return []Count{}
	}
	counts := b[kind].counts
	return append([]Count{}, counts[:min(limit, len(counts))]...)
}

func (b board) kinds() []string {
	return slices.Sorted(maps.Keys(b))[1:]
}
