package rules

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Span is a length of time in whole seconds, written 90s, 10m, 1h or 30d.
// The zero Span has no text form that parses, so it can mean "not given".
type Span int64

// Spans that are words rather than lengths.
const (
	Forever Span = math.MaxInt64
	Off     Span = -1
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour

	longestSpan = 36_500 * day
)

var spanUnits = []struct {
	suffix  string
	seconds Span
}{{"d", day}, {"h", hour}, {"m", minute}, {"s", 1}}

var spanPattern = regexp.MustCompile(`^(?:(\d{1,10})d)?(?:(\d{1,10})h)?(?:(\d{1,10})m)?(?:(\d{1,10})s)?$`)

// ParseSpan reads a span. Units may be combined, largest first: 1h30m.
func ParseSpan(text string) (Span, error) {
	switch text {
	case "forever":
		return Forever, nil
	case "off":
		return Off, nil
	}
	var span Span
	if parts := spanPattern.FindStringSubmatch(text); parts != nil {
		for i, unit := range spanUnits {
			count, _ := strconv.ParseInt(parts[i+1], 10, 64) // an absent unit is 0
			span += Span(count) * unit.seconds
		}
	}
	if span < 1 || span > longestSpan {
		return 0, fmt.Errorf("%q is not a length of time from 1s to %s: write it like 90s, 10m, 1h or 30d", text, Span(longestSpan))
	}
	return span, nil
}

// Duration is the span's length: none for Off, and the longest there is for Forever.
func (s Span) Duration() time.Duration {
	switch s {
	case Forever:
		return math.MaxInt64
	case Off:
		return 0
	}
	return time.Duration(s) * time.Second
}

// String writes the span in the largest unit that divides it.
func (s Span) String() string {
	switch s {
	case Forever:
		return "forever"
	case Off:
		return "off"
	}
	units := spanUnits
	for s%units[0].seconds != 0 {
		units = units[1:]
	}
	return strconv.FormatInt(int64(s/units[0].seconds), 10) + units[0].suffix
}

// MarshalText implements encoding.TextMarshaler.
func (s Span) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Span) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSpan(string(text))
	return err
}
