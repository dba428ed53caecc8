package ingest

import (
	"regexp"
	"strings"
	"time"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

const (
	unreadableTime = "the time cannot be read; write it like 2027-01-02 10:00:00, with an offset such as +09:00 or no zone"
	ambiguousDate  = "the date could have its day or its month first; say which with --date-order dmy or --date-order mdy"
	numberForTime  = "the time is a spreadsheet's day number or a rounded number; format that column as yyyy-mm-dd hh:mm:ss"
)

// clock reads times. `send` does not know the counter's zone, so a time that
// names none is returned in event.CounterZone and published without one.
type clock struct {
	utc       *decode.Decoder
	dateOrder string

	date      string // the last one that was respelled; neighbouring rows share it
	isoDate   string
	dateCause string

	logged     string // likewise for a log
	loggedTime time.Time
}

func newClock(dateOrder string) (*clock, error) {
	utc, err := decode.New(rules.Default())
	return &clock{utc: utc, dateOrder: dateOrder}, err
}

// markZoneless takes a time from a decoder with the default zone. Only a time that named no zone is in that one.
func markZoneless(t time.Time) time.Time {
	if t.Location() == time.UTC {
		return t.In(event.CounterZone)
	}
	return t
}

const logTimeLayout = "02/Jan/2006:15:04:05 -0700"

func (c *clock) readLogged(text string) (time.Time, error) {
	if text != c.logged || text == "" {
		when, err := time.Parse(logTimeLayout, text)
		if err != nil {
			return time.Time{}, err
		}
		c.logged, c.loggedTime = text, when
	}
	return c.loggedTime, nil
}

// read takes an event's spellings of a time, and those of spreadsheets and people.
func (c *clock) read(cell string) (time.Time, LineError) {
	when, refused := c.utc.ReadTime([]byte(cell))
	if cell == "" || refused == "" && (!isNumber(cell) || isEpoch(cell, when)) {
		return markZoneless(when), LineError{}
	}
	text, cause := c.respell(cell)
	if cause != "" {
		return time.Time{}, LineError{cause, cell}
	}
	if when, refused = c.utc.ReadTime(text); refused != "" {
		return time.Time{}, LineError{unreadableTime, cell}
	}
	return markZoneless(when), LineError{}
}

func isNumber(cell string) bool { return strings.TrimLeft(cell, "0123456789.,Ee+") == "" }

// isEpoch tells epoch times from 20270102, 46389.42 and 1.79888E+12, which would pass for them.
func isEpoch(cell string, when time.Time) bool {
	return when.Year() >= 1990 && when.Year() < 2200 && !isRounded(cell)
}

var compactTime = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)(Z?))?$`)

// respell writes a time the way the decoder reads it.
func (c *clock) respell(cell string) (_ []byte, cause string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		if parts := compactTime.FindStringSubmatch(cell); parts != nil {
			iso := strings.Join(parts[1:4], "-") + " " + strings.Join(parts[4:7], ":") + parts[7]
			return []byte(strings.TrimSuffix(iso, " ::")), ""
		}
		if isNumber(cell) && strings.Count(cell, ".") < 2 {
			return nil, numberForTime
		}
		date, cause := c.respellDate(cell)
		return []byte(date), cause
	}
	if strings.HasPrefix(cell[max(colon-5, 0):], "/") && strings.Count(cell, ":") > 2 { // 02/Jan/2027:10:00:00
		cell, colon = cell[:colon]+" "+cell[colon+1:], colon+len(":10")
	}
	hour := len(strings.TrimRight(cell[:colon], digits))
	date, cause := c.respellDate(strings.TrimSuffix(strings.TrimRight(cell[:hour], " ,T"), " at"))
	return appendClock(append([]byte(date), ' '), cell[hour:]), cause
}

const digits = "0123456789"

// appendClock respells 9:05 pm, 10:00:00,25 and 10:00 GMT+0900. What it cannot, it leaves unreadable.
func appendClock(b []byte, text string) []byte {
	zone := strings.TrimLeft(text, digits+":.,")
	clock := strings.Replace(text[:len(text)-len(zone)], ",", ".", 1)
	if strings.IndexByte(clock, ':') == 1 {
		clock = "0" + clock
	}
	zone = strings.ToUpper(strings.TrimSpace(zone))
	for _, half := range [...]struct{ mark, noon string }{{"AM", "00"}, {"A.M.", "00"}, {"PM", "12"}, {"P.M.", "12"}} {
		if rest, ok := strings.CutPrefix(zone, half.mark); ok && len(clock) > 2 && clock[:2] <= "12" {
			hour := atoi(clock[:2])%12 + atoi(half.noon)
			b = append(b, digits[hour/10], digits[hour%10])
			clock, zone = clock[2:], strings.TrimSpace(rest)
		}
	}
	if zone == "GMT" {
		zone = "UTC"
	} else if len(zone) > len("GMT") && (zone[:3] == "GMT" || zone[:3] == "UTC") {
		zone, _, _ = strings.Cut(zone[3:], " (") // JavaScript adds the zone's name
	}
	return append(append(b, clock...), zone...)
}
