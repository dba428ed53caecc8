// Package decode turns a Kafka record into an event, or into the reason why it
// is none. It reads each record once and allocates nothing. The verdict depends
// on the record and the rules alone.
//
// scanner.go walks the JSON, names.go tells which of its values matter,
// values.go and time.go check them, and this file judges the result.
package decode

import (
	"time"

	"github.com/viewcount/viewcount/internal/bots"
	"github.com/viewcount/viewcount/internal/rules"
)

// Outcome is what becomes of a record.
type Outcome uint8

// The outcomes.
const (
	Hit      Outcome = iota // a view or a repeat
	Bot                     // valid, but a crawler's
	Passed                  // a tombstone, or left out by --only
	Rejected                // invalid
)

func (o Outcome) String() string { return [...]string{"hit", "bot", "passed", "rejected"}[o] }

// Event is a record as the counter sees it. Its slices point into the record or
// the Decoder, and are valid until the Decoder's next call.
type Event struct {
	Kind, Item []byte
	// Who is equal for two events only if one repeats the other. If it is empty,
	// the event is a view whatever came before.
	Who       []byte
	HasViewer bool  // there was a viewer or an ip
	Time      int64 // epoch seconds
}

// DefaultKind is the kind of an event that names none.
const DefaultKind = "page"

var defaultKind = []byte(DefaultKind)

// Decoder decodes records under one set of rules. It is not safe for concurrent use.
type Decoder struct {
	scanner   scanner
	only      []filter
	times     timeReader
	bots      *bots.Detector // nil if bots count
	windowOff bool

	values Values
	who    []byte
}

// New returns a Decoder for the rules.
func New(r rules.Rules) (*Decoder, error) {
	zone, err := r.Location()
	if err != nil {
		return nil, err
	}
	d := &Decoder{times: timeReader{zone: zone}, windowOff: r.Window == rules.Off}
	for field := range rules.FieldCount {
		d.scanner.want(r.Fields.Names(field)...) // so a field is also the number of its slot
	}
	d.only = newFilters(r.Only, &d.scanner)
	if r.Bots == rules.DropBots {
		d.bots = bots.NewDetector()
	}
	return d, nil
}

// Decode judges a record's value, given its Kafka timestamp. It fills into for a
// Hit or a Bot, and gives a reason for Rejected.
func (d *Decoder) Decode(value []byte, stamped time.Time, into *Event) (_ Outcome, reason string) {
	if value == nil {
		return Passed, ""
	}
	if reason = d.scan(value); reason != "" {
		return Rejected, reason
	}
	for i := range d.only {
		if !d.only[i].admits(&d.scanner) {
			return Passed, ""
		}
	}
	if reason = d.collect(&d.values); reason != "" {
		return Rejected, reason
	}
	var timed bool
	if into.Time, timed = eventTime(d.values.Time, stamped); !timed {
		return Rejected, noTime
	}
	text := &d.values.Text
	into.Item, into.Kind = text[rules.Item], text[rules.Kind]
	if len(into.Kind) == 0 {
		into.Kind = defaultKind
	}
	into.Who = d.identify()
	into.HasViewer = len(text[rules.Viewer]) > 0 || len(text[rules.IP]) > 0
	if agent := text[rules.UserAgent]; len(agent) > 0 && d.bots != nil && d.bots.IsBot(agent) {
		return Bot, ""
	}
	return Hit, ""
}

// identify says who viewed. The first byte keeps the three sources apart, and
// NUL can end an ip because no id holds one.
func (d *Decoder) identify() []byte {
	text, who := &d.values.Text, d.who[:0]
	switch {
	case !d.windowOff && len(text[rules.Viewer]) > 0:
		who = append(append(who, 'v'), text[rules.Viewer]...)
	case !d.windowOff && len(text[rules.IP]) > 0:
		who = append(append(who, 'i'), text[rules.IP]...)
		who = append(append(who, 0), text[rules.UserAgent]...)
	case len(text[rules.EventID]) > 0:
		who = append(append(who, 'e'), text[rules.EventID]...)
	}
	d.who = who
	return who
}

// Believable times lie in these years, as epoch seconds.
const (
	year1990  = 631_152_000
	year10000 = 253_402_300_800
)

func believable(seconds int64) bool { return seconds >= year1990 && seconds < year10000 }

// eventTime chooses between the event's own time and the Kafka timestamp. A
// timestamp that is missing or in the wrong unit can overrule nothing.
func eventTime(own, stamped time.Time) (seconds int64, ok bool) {
	seconds, stamp := own.Unix(), stamped.Unix()
	if !believable(stamp) {
		return seconds, believable(seconds)
	}
	const hour = 3600
	if ahead := seconds - stamp; seconds < year1990 || ahead > hour || ahead == hour && own.Nanosecond() > stamped.Nanosecond() {
		return stamp, true
	}
	return seconds, true
}
