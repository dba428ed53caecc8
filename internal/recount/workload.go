// Package recount makes traffic for tests and benchmarks, and says what its
// counts must be. So that it can catch the worker's mistakes, it shares no
// decoder, calendar or hash with it, and prefers the plain way to the fast one.
package recount

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// MisnamedField is where a Workload's misnamed events have their item.
const MisnamedField = "article"

// recentViews is how far back a repeat reaches.
const recentViews = 50_000

var kinds = []string{"post", "video", "product"}

// Event is one view or repeat.
type Event struct {
	Kind, Item string
	Viewer     string // empty for none
	Time       time.Time
}

// Record is an event as it is published.
type Record struct {
	Event
	Value    []byte // valid until the next record
	Invalid  bool   // no rule makes it readable
	Misnamed bool   // its item is in MisnamedField
}

// Workload describes traffic. Equal workloads give equal records.
// Shares are from 0 to 1, and only Events is required.
type Workload struct {
	Seed   uint64
	Events int
	Items  int     // default 1,000
	Zipf   float64 // above 1, the exponent of the items' popularity; otherwise uniform
	Viral  float64 // the share that goes to one item besides

	Repeats  float64 // the share that has the viewer and item of a recent event
	NoViewer float64
	Invalid  float64
	Misnamed float64

	Start    time.Time     // default 2026-01-05 00:00 UTC
	Span     time.Duration // event time moves evenly through this; default 3 h
	Late     time.Duration // each time is up to this much earlier, but never before Start
	Shuffled bool          // times come in no order at all

	Size int // if set, a user agent and a referrer pad each event to about so many bytes

	Keyed bool // by item; otherwise round robin, so that repeats cross partitions
	Rate  int  // events a second that Publish keeps to; 0 for no limit
}

// Records yields the workload's records in order.
func (w Workload) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		source := newGenerator(w)
		var record Record
		for i := range w.Events {
			source.fill(&record, i)
			if !yield(&record) {
				return
			}
		}
	}
}

type generator struct {
	Workload
	random  *rand.Rand
	zipf    *rand.Zipf
	recent  []Event
	padding string
}

func newGenerator(w Workload) *generator {
	w.Items, w.Span = cmp.Or(w.Items, 1000), cmp.Or(w.Span, 3*time.Hour)
	if w.Start.IsZero() {
		w.Start = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
	}
	g := &generator{Workload: w, random: rand.New(rand.NewPCG(w.Seed, 0))}
	if w.Zipf > 1 {
		g.zipf = rand.NewZipf(g.random, w.Zipf, 1, uint64(w.Items-1))
	}
	if w.Size > 0 {
		const fixed = 260
		g.padding = `,"user_agent":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"` +
			`,"referrer":"https://example.com/?q=` + strings.Repeat("x", max(0, w.Size-fixed)) + `"`
	}
	return g
}

func (g *generator) chance(share float64) bool {
	return share > 0 && g.random.Float64() < share
}

func (g *generator) fill(record *Record, index int) {
	if len(g.recent) > 0 && g.chance(g.Repeats) {
		record.Event = g.recent[g.random.IntN(len(g.recent))]
		if !g.Shuffled { // a shuffled repeat keeps its time, or it would land in another window
			record.Time = g.time(index)
		}
	} else {
		record.Event = g.newView(index)
	}
	if g.chance(g.NoViewer) {
		record.Viewer = ""
	}
	record.Invalid = g.chance(g.Invalid)
	record.Misnamed = !record.Invalid && g.chance(g.Misnamed)
	record.Value = g.encode(record.Value[:0], record)
}

func (g *generator) newView(index int) Event {
	var item int
	switch {
	case g.chance(g.Viral):
	case g.zipf != nil:
		item = int(g.zipf.Uint64())
	default:
		item = g.random.IntN(g.Items)
	}
	// Multiplying by an odd number scatters the viewers and keeps them distinct, within a seed and across seeds.
	viewer := (g.Seed<<32 + uint64(index)) * 0x9e3779b97f4a7c15
	view := Event{kinds[item%len(kinds)], strconv.Itoa(item), "u" + strconv.FormatUint(viewer, 36), g.time(index)}
	if len(g.recent) < recentViews {
		g.recent = append(g.recent, view)
	} else {
		g.recent[g.random.IntN(recentViews)] = view
	}
	return view
}

func (g *generator) time(index int) time.Time {
	progress := float64(index) / float64(g.Events)
	if g.Shuffled {
		progress = g.random.Float64()
	}
	elapsed := time.Duration(progress*float64(g.Span) - g.random.Float64()*float64(g.Late))
	return time.UnixMilli(g.Start.Add(max(0, elapsed)).UnixMilli()).UTC()
}

func (g *generator) encode(value []byte, record *Record) []byte {
	itemField := "item"
	if record.Misnamed {
		itemField = MisnamedField
	}
	value = appendAll(value, `{"kind":"`, record.Kind, `","`, itemField, `":"`, record.Item)
	if record.Viewer != "" {
		value = appendAll(value, `","viewer":"`, record.Viewer)
	}
	value = record.Time.AppendFormat(append(value, `","time":"`...), time.RFC3339Nano)
	value = appendAll(value, `"`, g.padding, "}")
	if !record.Invalid {
		return value
	}
	switch g.random.IntN(3) {
	case 0:
		return value[:len(value)/2]
	case 1:
		return appendAll(value[:0], `{"viewer":"`, record.Viewer, `"}`)
	default:
		return appendAll(value[:0], `{"item":"`, record.Item, `","time":"teatime"}`)
	}
}

func appendAll(value []byte, parts ...string) []byte {
	for _, part := range parts {
		value = append(value, part...)
	}
	return value
}
