package decode

import (
	"bytes"
	"fmt"
	"time"

	"github.com/viewcount/viewcount/internal/rules"
)

// ParseTime reads a time in any spelling that an event's time may have as a
// string. If the text names no zone, and only then, the result's Location is zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	reader := timeReader{zone: zone}
	t, ok := reader.text([]byte(text))
	// To a person, 2027 and 20270102 are not seconds in 1970.
	if !ok || !isDated([]byte(text)) && !believable(t.Unix()) && text != "0" {
		return time.Time{}, fmt.Errorf("%q is not a time: write it like 2027-01-02, 2027-01-02T10:00:00Z or 1798884000", text)
	}
	return t, nil
}

// ReadTime reads text as a worker would read it in an event's time, without
// allocating. The time is zero if the text is empty.
func (d *Decoder) ReadTime(text []byte) (_ time.Time, reason string) {
	return d.times.read(text, rawString)
}

// timeReader reads the spellings of a time. The standard parser knows one
// spelling at a time, and takes as long as all the rest of an event.
type timeReader struct {
	zone *time.Location

	date     [dateLength]byte // the last one read; most events share it
	midnight int64            // of that date, as if in UTC
}

const dateLength = len(time.DateOnly)

func (r *timeReader) read(text []byte, is shape) (t time.Time, reason string) {
	ok := true
	if is == array {
		t, ok = r.list(text)
	} else if len(text) > 0 {
		t, ok = r.text(text)
	}
	if !ok {
		return time.Time{}, badTime
	}
	return t, ""
}

func isDated(text []byte) bool { return len(text) >= dateLength && text[4] == '-' && text[7] == '-' }

func (r *timeReader) text(text []byte) (time.Time, bool) {
	if !isDated(text) {
		return readEpoch(text)
	}
	if date := [dateLength]byte(text); date != r.date {
		century, year := twoDigits(text, 0), twoDigits(text, 2)
		midnight, ok := midnightOf(century*100+year, twoDigits(text, 5), twoDigits(text, 8))
		if !ok || century == notDigits || year == notDigits {
			return time.Time{}, false
		}
		r.date, r.midnight = date, midnight
	}
	seconds, nanoseconds, zone, ok := readClock(text[dateLength:])
	if !ok {
		return time.Time{}, false
	}
	if len(zone) == 0 {
		return r.local(r.midnight+seconds, nanoseconds), true
	}
	offset, ok := readOffset(zone)
	return time.Unix(r.midnight+seconds-offset, nanoseconds), ok
}

// list reads Jackson's [year, month, day, hour, minute, second, nanosecond], of
// which the end may be missing. The scanner has checked its syntax.
func (r *timeReader) list(text []byte) (time.Time, bool) {
	var parts [7]int
	count := 0
	for part := range bytes.SplitSeq(text[1:len(text)-1], []byte(",")) {
		part = bytes.TrimSpace(part)
		if count == len(parts) || len(part) > 9 || skipDigits(part, 0) != len(part) {
			return time.Time{}, false
		}
		parts[count] = int(digitsValue(part, len(part)))
		count++
	}
	midnight, dateOK := midnightOf(parts[0], parts[1], parts[2])
	seconds, clockOK := secondOfDay(parts[3], parts[4], parts[5])
	return r.local(midnight+seconds, int64(parts[6])), dateOK && clockOK && count != 4
}

func (r *timeReader) local(wall, nanoseconds int64) time.Time {
	return time.Unix(rules.Instant(wall, r.zone), nanoseconds).In(r.zone)
}

func midnightOf(year, month, day int) (seconds int64, ok bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Unix(), month >= 1 && month <= 12 && day <= 31 && t.Day() == day
}

// secondOfDay keeps a leap second in its own minute.
func secondOfDay(hour, minute, second int) (seconds int64, ok bool) {
	return int64(hour*3600 + minute*60 + min(second, 59)), hour < 24 && minute < 60 && second <= 60
}

// readClock reads "T10:00", "T10:00:00" or " 10:00:00.25", if text starts with one.
func readClock(text []byte) (seconds, nanoseconds int64, rest []byte, ok bool) {
	if len(text) < len("T10:00") || text[3] != ':' || text[0] != 'T' && text[0] != ' ' && text[0] != 't' {
		return 0, 0, text, true
	}
	second, end := 0, len("T10:00")
	if at(text, end) == ':' {
		second, end = twoDigits(text, end+1), len("T10:00:00")
		if at(text, end) == '.' {
			start := end + 1
			if end = skipDigits(text, start); end < 0 {
				return 0, 0, nil, false
			}
			nanoseconds = digitsValue(text[start:end], 9)
		}
	}
	seconds, ok = secondOfDay(twoDigits(text, 1), twoDigits(text, 4), second)
	return seconds, nanoseconds, text[min(end, len(text)):], ok
}

// readOffset reads Z, UTC, +09, +0900 or +09:00, perhaps after a space. Go prints "+0000 UTC".
func readOffset(text []byte) (seconds int64, ok bool) {
	if text[0] == ' ' {
		text = text[1:]
	}
	switch string(text) {
	case "Z", "z", "UTC", "+0000 UTC":
		return 0, true
	}
	minutes := notDigits
	switch {
	case len(text) == len("+09"):
		minutes = 0
	case len(text) == len("+0900"), len(text) == len("+09:00") && text[3] == ':':
		minutes = twoDigits(text, len(text)-2)
	}
	seconds, ok = secondOfDay(twoDigits(text, 1), minutes, 0)
	if at(text, 0) == '-' {
		return -seconds, ok
	}
	return seconds, ok && text[0] == '+'
}

// notDigits is too large for any part of a time.
const notDigits = 100

func twoDigits(text []byte, i int) int {
	if i+1 >= len(text) || !isDigit(text[i]) || !isDigit(text[i+1]) {
		return notDigits
	}
	return int(text[i]-'0')*10 + int(text[i+1]-'0')
}

// digitsValue reads digits, cut or padded with zeros to the given count.
func digitsValue(digits []byte, count int) (value int64) {
	for i := range count {
		value *= 10
		if i < len(digits) {
			value += int64(digits[i] - '0')
		}
	}
	return value
}
