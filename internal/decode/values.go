package decode

import (
	"bytes"
	"time"
	"unicode/utf8"

	"github.com/viewcount/viewcount/internal/rules"
)

// Limits, in bytes.
const (
	MaxRecord = 1 << 20
	MaxItem   = 2048
	MaxKind   = 128
)

// Values are an event's fields as its producer gave them, with no default
// filled in. The slices are valid until the Decoder's next call.
type Values struct {
	Text [rules.FieldCount][]byte // unescaped; empty if absent
	Time time.Time                // zero if absent; its Location is the rules' zone only if it named none
}

// Read takes the fields out of one JSON event, for a producer that passes it on.
// It returns the reason for which a worker would reject the event, or "". It
// does not apply --only, and does not look for bots.
func (d *Decoder) Read(event []byte, into *Values) (reason string) {
	if reason = d.scan(event); reason != "" {
		return reason
	}
	return d.collect(into)
}

// CheckID returns the reason for which a worker would reject an event with this
// text in this field, or "". Only the item may not be empty.
func CheckID(field rules.Field, id []byte) (reason string) {
	switch {
	case field == rules.UserAgent: // not an id: whatever a browser sent, its view counts
		return ""
	case bytes.IndexByte(id, 0) >= 0:
		return holdsNUL[field]
	case !utf8.Valid(id):
		return notUTF8[field]
	}
	return checkLength(field, len(id))
}

func checkLength(field rules.Field, length int) (reason string) {
	switch {
	case field == rules.Item && length == 0:
		return noItem
	case field == rules.Item && length > MaxItem:
		return itemTooLong
	case field == rules.Kind && length > MaxKind:
		return kindTooLong
	}
	return ""
}

func (d *Decoder) scan(record []byte) (reason string) {
	if len(record) > MaxRecord {
		return tooLarge
	}
	if reason = d.scanner.scan(unwrap(record)); reason != "" {
		return diagnose(record, reason)
	}
	return ""
}

const (
	frameLength   = 5 // Schema Registry's prefix: a zero and the schema's number
	byteOrderMark = "\uFEFF"
)

func framed(record []byte) bool { return len(record) >= frameLength && record[0] == 0 }

func unwrap(record []byte) []byte {
	if framed(record) {
		record = record[frameLength:]
	}
	if len(record) >= len(byteOrderMark) && string(record[:len(byteOrderMark)]) == byteOrderMark {
		return record[len(byteOrderMark):]
	}
	return record
}

// collect checks what the scanner found. It sees only the value under each
// field's winning name, so a further name for the item cannot spoil an event
// that was valid without it.
func (d *Decoder) collect(into *Values) (reason string) {
	into.Time = time.Time{}
	for field := range rules.FieldCount {
		if d.scanner.found[field].shape == absent && field != rules.Item {
			into.Text[field] = nil
			continue
		}
		text, shape := d.scanner.text(int(field))
		into.Text[field] = text
		switch {
		case field == rules.Time:
			into.Time, reason = d.times.read(text, shape)
		case shape <= integer:
			reason = checkLength(field, len(text))
		case shape <= escapedString:
			reason = CheckID(field, text)
		default:
			reason = wrongType[field]
		}
		if reason != "" {
			return reason
		}
	}
	return ""
}
