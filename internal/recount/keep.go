package recount

import (
	"encoding/gob"
	"io"
	"iter"
)

// hourRow is what the recount holds for an item under one start time.
type hourRow struct {
	Item  Item
	Start int64
	Tally Tally
}

type savedCounts struct {
	Rows    []hourRow
	Rejects int64
}

// Save writes the counts, so that a large workload is recounted only once.
func (c *Counts) Save(w io.Writer) error {
	saved := savedCounts{Rejects: c.Rejects}
	for row := range c.rows() {
		saved.Rows = append(saved.Rows, row)
	}
	return gob.NewEncoder(w).Encode(saved)
}

// Load reads what Save wrote under the same rules. The result can be compared,
// but not added to: it does not know who viewed.
func Load(r io.Reader, rules Rules) (*Counts, error) {
	var saved savedCounts
	if err := gob.NewDecoder(r).Decode(&saved); err != nil {
		return nil, err
	}
	counts := New(rules)
	counts.Rejects, counts.seen = saved.Rejects, nil
	for _, row := range saved.Rows {
		counts.addRow(row)
	}
	return counts, nil
}

// WithoutKinds returns the counts with "" for every kind, to compare with a counter that keeps none.
func (c *Counts) WithoutKinds() *Counts {
	counts := New(c.rules)
	counts.Rejects, counts.seen = c.Rejects, nil
	for row := range c.rows() {
		row.Item.Kind = ""
		counts.addRow(row)
	}
	return counts
}

func (c *Counts) rows() iter.Seq[hourRow] {
	return func(yield func(hourRow) bool) {
		for key, hits := range c.hits {
			if !yield(hourRow{key.Item, key.start, Tally{Hits: hits}}) {
				return
			}
		}
		for key, views := range c.views {
			if !yield(hourRow{key.Item, key.start, Tally{Views: views}}) {
				return
			}
		}
	}
}

func (c *Counts) addRow(row hourRow) {
	if row.Tally.Hits > 0 {
		c.hits[itemAt{row.Item, row.Start}] += row.Tally.Hits
	} else {
		c.views[itemAt{row.Item, row.Start}] += row.Tally.Views
	}
	total := c.Totals[row.Item]
	c.Totals[row.Item] = Tally{total.Views + row.Tally.Views, total.Hits + row.Tally.Hits}
	c.Sum = Tally{c.Sum.Views + row.Tally.Views, c.Sum.Hits + row.Tally.Hits}
}
