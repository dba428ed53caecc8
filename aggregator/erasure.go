package aggregator

import "github.com/viewcount/viewcount/internal/decode"

// Erasure takes out the records of an item that were in the log when it was made.
type Erasure struct {
	ID            int64
	Kind, Item    string
	Start, Finish int64   // of event time
	Ends          []int64 // by partition: the first offset that it does not cover
}

// erasures are listed by item.
type erasures map[string][]Erasure

func indexErasures(all []Erasure) erasures {
	index := erasures{}
	for _, erasure := range all {
		index[erasure.Item] = append(index[erasure.Item], erasure)
	}
	return index
}

func (e erasures) cover(event *decode.Event, partition int32, offset int64) bool {
	for _, erasure := range e[string(event.Item)] {
		if erasure.overlaps(event.Kind, event.Time, event.Time+1) && int(partition) < len(erasure.Ends) && offset < erasure.Ends[partition] {
			return true
		}
	}
	return false
}

// salt lets a viewer whose view was erased count again, though the journal still holds the old fingerprint.
func (e erasures) salt(event *decode.Event, start, finish int64) (latest int64) {
	for _, erasure := range e[string(event.Item)] {
		if erasure.overlaps(event.Kind, start, finish) {
			latest = max(latest, erasure.ID)
		}
	}
	return latest
}

func (e *Erasure) overlaps(kind []byte, start, finish int64) bool {
	return e.Kind == string(kind) && start < e.Finish && e.Start < finish
}
