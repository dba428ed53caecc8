package aggregator

import (
	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

// MaxBatchBytes is how large a producer's batch may be when unpacked.
const MaxBatchBytes = 256 << 20

// Reasons for a reject that do not lie in the event's text.
const (
	ReasonOversized    = "its batch unpacks to over 256 MiB"
	ReasonWindowClosed = "too late: its window has closed (--late-limit)"
	ReasonHistoryKept  = "too late: older than the start of a rebuild (--since)"
)

// judge says what a record is. The verdict rests on the record and the stored state alone, never on
// the clock or a flag: a record that claimed a view once must claim it again when it is read again.
type judge struct {
	decoder      *decode.Decoder
	keptDecoder  *decode.Decoder // see State.KeptRules
	calendar     *rules.Calendar
	hasher       *dedup.Hasher
	erasures     erasures
	closedBefore int64
	event        decode.Event
	hits         hits
}

func newJudge(state State) (_ *judge, err error) {
	j := &judge{hasher: dedup.NewHasher(state.Key), erasures: indexErasures(state.Erasures), closedBefore: state.ClosedBefore}
	if j.decoder, err = decode.New(state.Rules); err != nil {
		return nil, err
	}
	if state.KeptRules != nil {
		if j.keptDecoder, err = decode.New(*state.KeptRules); err != nil {
			return nil, err
		}
	}
	j.calendar, err = state.Rules.Calendar()
	return j, err
}

func (j *judge) record(r *round, c *cursor, record *Record, wasRejected bool) {
	if record.Marker {
		return
	}
	if wasRejected {
		c.Tally.Rejects--
	} else if j.keptDecoder != nil && j.standsInKeptHistory(c, record) {
		j.noteKept(r.batch, record)
		c.run = nil
		return
	}
	outcome, reason := j.decoder.Decode(record.Value, record.Stamped, &j.event)
	if record.Oversized {
		outcome, reason = decode.Rejected, ReasonOversized
	} else if outcome == decode.Hit && j.event.Time < j.closedBefore {
		outcome, reason = decode.Rejected, ReasonHistoryKept
	}
	if outcome == decode.Rejected {
		c.Tally.Rejects++
		r.batch.reject(c, record.Offset, reason)
		return
	}
	c.run = nil
	if j.tally(c, record, outcome, 1) {
		j.hit(r, c, record.Offset)
	}
}

// tally adds a valid record to its outcome, and tells whether it is a hit.
// Every hit starts as a repeat, and becomes a view when it wins.
func (j *judge) tally(c *cursor, record *Record, outcome decode.Outcome, n int64) bool {
	switch {
	case outcome == decode.Bot:
		c.Tally.Bots += n
	case outcome != decode.Hit || j.erasures.cover(&j.event, c.Partition, record.Offset):
		c.Tally.Passed += n
	default:
		c.Tally.Repeats += n
		if !j.event.HasViewer {
			c.Tally.NoViewer += n
		}
		return true
	}
	return false
}

// standsInKeptHistory tells whether a recount leaves a settled record alone.
// If not, the record's old outcome is taken back, so that the recount's tally is a correction.
func (j *judge) standsInKeptHistory(c *cursor, record *Record) bool {
	outcome, _ := j.keptDecoder.Decode(record.Value, record.Stamped, &j.event)
	if outcome == decode.Rejected { // yet it is settled, so an earlier rebuild has kept it
		return true
	}
	timed := outcome
	if outcome == decode.Passed { // only the new rules may tell its time
		timed, _ = j.decoder.Decode(record.Value, record.Stamped, &j.event)
	}
	if (timed == decode.Hit || timed == decode.Bot) && j.event.Time < j.closedBefore {
		return true
	}
	j.tally(c, record, outcome, -1)
	return false
}

// noteKept finds how far the new rules move a kept record. A later recount that began before there would count it again.
func (j *judge) noteKept(b *batch, record *Record) {
	outcome, _ := j.decoder.Decode(record.Value, record.Stamped, &j.event)
	if (outcome == decode.Hit || outcome == decode.Bot) && j.event.Time >= j.closedBefore {
		b.keptBefore = max(b.keptBefore, j.event.Time+1)
	}
}

func (j *judge) hit(r *round, c *cursor, offset int64) {
	event := &j.event
	hour, _ := j.calendar.Hour(event.Time)
	c.front = event.Time
	r.batch.noteActivity(c, hour, offset)
	row := j.hits.rows.add(event.Kind, event.Item, hour)
	row.hits++
	if len(event.Who) == 0 { // nothing to claim: the checkpoint alone guards it
		row.views++
		c.Tally.Views++
		c.Tally.Repeats--
		return
	}
	start, finish := j.calendar.Window(event.Time)
	salt := j.erasures.salt(event, start, finish)
	claim := j.hits.addClaim(start, finish)
	claim.fingerprint, claim.position = j.hasher.Sum(start, salt, event.Kind, event.Item, event.Who), dedup.At(c.Partition, offset)
	if !event.HasViewer {
		claim.marked = noViewer
	}
}
