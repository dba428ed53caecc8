package recount

import (
	"cmp"
	"crypto/sha256"
	"time"
)

const day = 24 * time.Hour

// These are the two windows that are no length of time.
const (
	Forever time.Duration = -1
	Off     time.Duration = -2
)

// Rules are the counter's rules, as far as they bear on a Workload.
type Rules struct {
	Window   time.Duration  // default 1 h
	Zone     *time.Location // default UTC
	Misnamed bool           // MisnamedField is one of the item's names
}

// Item is what is counted.
type Item struct{ Kind, Item string }

// Tally is an item's count. Hits are views and repeats together.
type Tally struct{ Views, Hits int64 }

// itemAt is an item in the stretch of time that starts at an epoch second.
type itemAt struct {
	Item
	start int64
}

// Counts is the recount. It holds every view, in about 30 bytes.
type Counts struct {
	Totals  map[Item]Tally
	Sum     Tally // over all items
	Rejects int64

	rules Rules
	seen  map[int64]map[[16]byte]struct{} // by window
	hits  map[itemAt]int64                // by hour
	views map[itemAt]int64                // by grain
}

// New starts a recount at zero.
func New(rules Rules) *Counts {
	rules.Window, rules.Zone = cmp.Or(rules.Window, time.Hour), cmp.Or(rules.Zone, time.UTC)
	return &Counts{
		Totals: map[Item]Tally{},
		rules:  rules,
		seen:   map[int64]map[[16]byte]struct{}{},
		hits:   map[itemAt]int64{},
		views:  map[itemAt]int64{},
	}
}

// Of is the recount of workloads.
func Of(rules Rules, workloads ...Workload) *Counts {
	counts := New(rules)
	for _, workload := range workloads {
		counts.AddWorkload(workload)
	}
	return counts
}

// AddWorkload counts a workload's records without reading their JSON.
func (c *Counts) AddWorkload(workload Workload) {
	for record := range workload.Records() {
		if record.Invalid || record.Misnamed && !c.rules.Misnamed {
			c.Rejects++
		} else {
			c.Add(record.Event)
		}
	}
}

// Add counts one valid event.
func (c *Counts) Add(event Event) {
	item := Item{event.Kind, event.Item}
	total := c.Totals[item]
	total.Hits++
	c.Sum.Hits++
	c.hits[itemAt{item, c.slice(event.Time, time.Hour)}]++
	if c.first(event) {
		total.Views++
		c.Sum.Views++
		c.views[itemAt{item, c.grain(event.Time)}]++
	}
	c.Totals[item] = total
}

func (c *Counts) first(event Event) bool {
	if event.Viewer == "" || c.rules.Window == Off {
		return true
	}
	window := c.slice(event.Time, c.rules.Window)
	if c.seen[window] == nil {
		c.seen[window] = map[[16]byte]struct{}{}
	}
	digest := sha256.Sum256([]byte(event.Kind + "\x00" + event.Item + "\x00" + event.Viewer))
	before := len(c.seen[window])
	c.seen[window][[16]byte(digest[:16])] = struct{}{}
	return len(c.seen[window]) > before
}

// grain names the shortest stretch of whole hours and whole windows. Within
// it, the order of arrival may decide which hour a view stands in.
func (c *Counts) grain(t time.Time) int64 {
	switch c.rules.Window {
	case Off:
		return c.slice(t, time.Hour)
	case Forever:
		return 0
	}
	length := c.rules.Window
	for length%time.Hour != 0 {
		length += c.rules.Window
	}
	return c.slice(t, length)
}

// slice is the start of the stretch of the given length that holds t.
func (c *Counts) slice(t time.Time, length time.Duration) int64 {
	if length == Forever {
		return 0
	}
	year, month, date := t.In(c.rules.Zone).Date()
	if length < day {
		midnight := time.Date(year, month, date, 0, 0, 0, 0, c.rules.Zone)
		return midnight.Add(t.Sub(midnight).Truncate(length)).Unix()
	}
	firstMonday := time.Date(1970, time.January, 5, 0, 0, 0, 0, time.UTC)
	daysIn := int(time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Sub(firstMonday) % length / day)
	return time.Date(year, month, date-daysIn, 0, 0, 0, 0, c.rules.Zone).Unix()
}
