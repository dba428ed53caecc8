package decode

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func timeOf(d *Decoder, value string, stamped time.Time) string {
	var event Event
	if outcome, reason := d.Decode([]byte(`{"item":"a","time":`+value+`}`), stamped, &event); outcome != Hit {
		return reason
	}
	return time.Unix(event.Time, 0).UTC().Format(time.DateTime)
}

var timeSpellings = map[string][]string{ // as read in Berlin, and written in UTC
	"2027-01-02 10:00:00": {
		`"2027-01-02T10:00:00Z"`, `"2027-01-02t10:00:00.999999999999z"`, `"2027-01-02T10:00Z"`, `"2027-01-02 10:00:00 UTC"`,
		`"2027-01-02T19:00:00+09:00"`, `"2027-01-02 19:00:00 +0900"`, `"2027-01-02 04:30:00-05:30"`, `"2027-01-02 10:00:00+00"`,
		`"2027-01-02 10:00:00 +0000 UTC"`, `"2027-01-02T19:00:00\u002b09:00"`, `"2027-01-02 11:00:00"`, `"2027-01-02T11:00"`,
		`1798884000`, `1798884000999`, `1798884000999999`, `1798884000999999999`, `"1798884000"`, `"1798884000123.5"`,
		`1798884000.999999999`, `1.798884E9`, `1.798884e+12`, `0.01798884e11`, `17988840000e-1`,
		`[2027,1,2,11,0]`, `[ 2027, 1, 2, 11, 0, 0 ]`, `[2027,1,2,11,0,0,999999999]`,
	},
	"2027-01-01 23:00:00": {`"2027-01-02"`, `[2027,1,2]`},
	"2027-01-02 00:00:00": {`"2027-01-02 UTC"`},
	"2026-10-25 00:30:00": {`"2026-10-25 02:30:00"`, `[2026,10,25,2,30]`},
	"2016-12-31 23:59:59": {`"2016-12-31T23:59:60Z"`},
	"2024-02-29 00:00:00": {`"2024-02-29T00:00:00Z"`},
	"1990-01-01 00:00:00": {`631152000`, `631152000000`, `631152000000000`, `631152000000000000`},
	"2027-06-01 13:00:00": {`"2027-06-01T13:00:00Z"`},
	stamp.Format(time.DateTime): {
		`null`, `""`, `0`, `0.0`, `-1`, `631151999`, `"0001-01-01T00:00:00Z"`, `"2027-06-01T13:00:00.001Z"`,
		`"9999-12-31T23:59:59-23:00"`, `1e999999999999999999999`, `1e-400`, `123456789012345678901234567890`,
	},
	badTime: {
		`"2027-02-29"`, `"2027-13-01"`, `"2027-00-10"`, `"20x7-01-02"`, `"2027-01-xx"`, `"2027-01-02T24:00:00Z"`, `"2027-01-02T10:60Z"`,
		`"2027-01-02T10"`, `"2027-01-02T10:00:"`, `"2027-01-02T10:00:00."`, `"2027-01-02 10:00:00 CET"`, `"2027-01-02 10:00:00 "`,
		`"2027-01-02T10:00:00+9"`, `"2027-01-02T10:00:00+24:00"`, `"01/02/2027"`, `"12 "`, `"1e"`, `"-"`, `true`, `{}`,
		`[]`, `[2027,1]`, `[2027,1,2,10]`, `[2027,1,2,10,-1]`, `[2027,1,2,10,"0"]`, `[2027,1,2,10,0,0,0,0]`, `[2027,1,2,10,0,0,1000000000]`,
	},
}

func TestSpellingsOfTime(t *testing.T) {
	d := newDecoder(t, "--timezone=Europe/Berlin")
	for want, values := range timeSpellings {
		for _, value := range values {
			assert.Equal(t, want, timeOf(d, value, stamp), value)
		}
	}
}

func TestAnUnbelievableTimestampOverrulesNothing(t *testing.T) {
	d := newDecoder(t)
	for _, stamped := range []time.Time{time.UnixMilli(-1), time.UnixMilli(stamp.Unix()), time.UnixMilli(stamp.UnixNano())} {
		require.Equal(t, "2027-01-02 10:00:00", timeOf(d, `1798884000`, stamped))
		require.Equal(t, noTime, timeOf(d, `null`, stamped))
	}
}

func TestParseTime(t *testing.T) {
	zone := time.FixedZone("", 9*3600)
	for text, zoneless := range map[string]bool{"2027-01-02 19:00:00.25": true, "2027-01-02T10:00:00.250Z": false, "1798884000250": false} {
		parsed, err := ParseTime(text, zone)
		require.NoError(t, err)
		require.Equal(t, int64(1798884000250), parsed.UnixMilli())
		require.Equal(t, zoneless, parsed.Location() == zone)
	}
	for _, text := range []string{"", "yesterday", "2027", "20270102"} {
		_, err := ParseTime(text, zone)
		require.ErrorContains(t, err, "is not a time")
	}
}
