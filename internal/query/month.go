package query

import (
	"encoding/binary"
	"maps"
	"slices"
)

// month mirrors the recent rows of the hourly table at about five bytes a row, so that ranking them
// again costs Postgres only the hours that have changed.
type month struct {
	hours map[int64][]byte // by start: each row's item number, views and hits, as varints
	names *names
}

func newMonth() *month {
	return &month{hours: map[int64][]byte{}, names: newNames()}
}

func (m *month) add(hour int64, kind, item []byte, views, hits int64) {
	rows := binary.AppendUvarint(m.hours[hour], uint64(m.names.number(kind, item)))
	m.hours[hour] = binary.AppendVarint(binary.AppendVarint(rows, views), hits)
}

type sum struct{ views, hits int64 }

// rank returns a board for each start, of the hours from it up to now. The starts go back in time,
// so each period's sums build on the one before. It forgets what is older than the last.
func (m *month) rank(starts []int64, now int64) []board {
	maps.DeleteFunc(m.hours, func(hour int64, _ []byte) bool { return hour < starts[len(starts)-1] })
	sums := make([]sum, m.names.count())
	var boards []board
	end := now + 1
	for _, start := range starts {
		for hour, rows := range m.hours {
			if start <= hour && hour < end {
				addRows(sums, rows)
			}
		}
		boards, end = append(boards, m.board(sums)), start
	}
	return boards
}

func addRows(sums []sum, rows []byte) {
	for len(rows) > 0 {
		number, a := binary.Uvarint(rows)
		views, b := binary.Varint(rows[a:])
		hits, c := binary.Varint(rows[a+b:])
		sums[number].views += views
		sums[number].hits += hits
		rows = rows[a+b+c:]
	}
}

func (m *month) board(sums []sum) board {
	b := board{}
	for number, s := range sums {
		if s.views == 0 {
			continue
		}
		kind, item := m.names.of(number)
		if ofKind := b[string(kind)]; ofKind == nil || s.views >= ofKind.floor { // spares most items their strings
			b.offer(Count{string(kind), string(item), s.views, s.hits})
		}
	}
	b.settle()
	return b
}

// trim gives back the room that append left at the end of each hour.
func (m *month) trim() {
	for hour, rows := range m.hours {
		m.hours[hour] = slices.Clone(rows)
	}
}
