package aggregator

import (
	"fmt"
)

// ModelEvent is an event before it is written as JSON. Its time is the record's timestamp.
type ModelEvent struct {
	Kind, Item, Viewer, ID string
	Time                   int64
	Flaw                   Flaw
}

// Flaw is why an event may not count.
type Flaw int

// The flaws.
const (
	Sound    Flaw = iota
	Misnamed      // its item stands under MisnamedField
	Garbled
	Crawled
	Tombstone
)

// MisnamedField is not among the default names for the item.
const MisnamedField = "article"

func (e ModelEvent) encode() []byte {
	field, agent := "item", ""
	switch e.Flaw {
	case Tombstone:
		return nil
	case Garbled:
		return []byte("{")
	case Misnamed:
		field = MisnamedField
	case Crawled:
		agent = "Googlebot/2.1"
	}
	return fmt.Appendf(nil, `{"kind":%q,%q:%q,"viewer":%q,"event_id":%q,"user_agent":%q}`, e.Kind, field, e.Item, e.Viewer, e.ID, agent)
}

// publish adds a few records to some partition. They are drawn from so few views that most are repeats.
func (w *world) publish() {
	partition := int32(w.IntN(len(w.topic.partitions)))
	if w.oneIn(12) { // as compaction leaves it, and far enough to seek over
		w.topic.partitions[partition].end += 2 * seekDistance
	}
	for range 1 + w.IntN(4) {
		w.topic.Append(partition, w.newEvent())
	}
}

func (w *world) publishTransaction(aborted bool) {
	partition := int32(w.IntN(len(w.topic.partitions)))
	records := &w.topic.partitions[partition].records
	for range 1 + w.IntN(3) {
		w.topic.Append(partition, w.newEvent())
		(*records)[len(*records)-1].aborted = aborted
	}
	w.topic.append(partition, &logged{Record: Record{Marker: true, Value: []byte{0, 0, 0, 0, 0, 0}}})
}

func (w *world) newEvent() ModelEvent {
	s := &w.scheduler
	w.eventTime += w.Int64N(240)
	event := ModelEvent{
		Kind: pick(s, "page", "page", "page", "post"), Item: pick(s, simItems...),
		Viewer: pick(s, "", "", "u1", "u1", "u2", "u3", "u4"), ID: pick(s, "", "e1", "e2"),
		Time: w.eventTime - w.Int64N(pick[int64](s, 60, 60, 600, 7200)),
	}
	if w.oneIn(4) {
		event.Flaw = pick(s, Misnamed, Misnamed, Misnamed, Garbled, Crawled, Tombstone)
	}
	w.events = append(w.events, event)
	if w.oneIn(3) { // a repeat that is likely to meet its first while that is unflushed
		recent := w.events[max(0, len(w.events)-6):]
		return pick(s, recent...)
	}
	return event
}

var simItems = []string{"/articles/a", "/articles/a-long-name-1", "/articles/a-long-name-2"}
