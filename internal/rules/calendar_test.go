package rules

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
)

// boundaries are the starts of stretches, in order.
type boundaries []int64

func (b boundaries) around(t int64) [2]int64 {
	next, _ := slices.BinarySearch(b, t+1)
	return [2]int64{b[next-1], b[next]}
}

// watchClock is the oracle: it looks at the zone's clock every minute and notes
// each boundary as it passes.
func watchClock(zone *time.Location, window Span, from, to int64) (days, hours, windows, grains boundaries) {
	monday := time.Date(1970, 1, 5, 0, 0, 0, 0, time.UTC)
	var latestDate, midnight int64
	for t := from; t < to; t += 60 {
		year, month, dayOfMonth := time.Unix(t, 0).In(zone).Date()
		date := int64(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Sub(monday).Hours() / 24)
		newWindow := false
		if date > latestDate {
			length := max(int64(window)/day, 1)
			newWindow = date/length != latestDate/length
			days, latestDate, midnight = append(days, t), date, t
		}
		newHour := (t-midnight)%hour == 0
		newWindow = newWindow || window > 0 && window < day && (t-midnight)%int64(window) == 0
		if newHour {
			hours = append(hours, t)
		}
		if newWindow {
			windows = append(windows, t)
		}
		if newHour && newWindow {
			grains = append(grains, t)
		}
	}
	return days, hours, windows, grains
}

func pair(start, end int64) [2]int64 { return [2]int64{start, end} }

func TestCalendarAgreesWithAWatchedClock(t *testing.T) {
	for _, place := range []struct{ what, zone, date string }{
		{"no change", "UTC", "2026-01-01"},
		{"a 23-hour day", "America/New_York", "2026-03-08"},
		{"a 25-hour day", "Europe/Berlin", "2026-10-25"},
		{"a half-hour zone", "Asia/Kolkata", "2026-06-01"},
		{"a quarter-hour zone", "Pacific/Chatham", "2026-04-05"},
		{"half an hour forward", "Australia/Lord_Howe", "2026-10-04"},
		{"half an hour back", "Australia/Lord_Howe", "2026-04-05"},
		{"a skipped midnight", "America/Sao_Paulo", "2017-10-15"},
		{"a repeated last hour", "America/Sao_Paulo", "2018-02-18"},
		{"two midnights", "America/Havana", "2023-11-05"},
		{"a date that goes back", "America/St_Johns", "2009-11-01"},
		{"a skipped day", "Pacific/Apia", "2011-12-30"},
		{"the end of a leap year", "Europe/London", "2040-12-31"},
	} {
		for _, window := range []Span{10 * minute, 45 * minute, hour, 8 * hour, day, 3 * day, 7 * day, Off} {
			t.Run(place.what+"/"+window.String(), func(t *testing.T) {
				calendar, err := Rules{Window: window, Timezone: place.zone}.Calendar()
				require.NoError(t, err)
				date, err := time.Parse(time.DateOnly, place.date)
				require.NoError(t, err)
				days, hours, windows, grains := watchClock(calendar.Location(), window, date.Unix()-12*day, date.Unix()+12*day)
				const steps = 4 * day / 900
				for _, step := range rand.New(rand.NewPCG(1, 2)).Perm(steps) {
					for _, at := range []int64{-1, 0, 61} {
						at += date.Unix() - 2*day + int64(step)*900
						want := [][2]int64{days.around(at), hours.around(at), windows.around(at), grains.around(at)}
						got := [][2]int64{pair(calendar.Day(at)), pair(calendar.Hour(at)), pair(calendar.Window(at)), pair(calendar.Grain(at))}
						if !slices.Equal(want, got) {
							require.Equal(t, want, got, "day, hour, window and grain at %s", time.Unix(at, 0).UTC())
						}
					}
				}
			})
		}
	}
}

func TestForeverIsOneWindow(t *testing.T) {
	calendar, err := Rules{Window: Forever, Timezone: "Asia/Seoul"}.Calendar()
	require.NoError(t, err)
	require.Equal(t, pair(0, math.MaxInt64), pair(calendar.Window(1_800_000_000)))
	require.Equal(t, pair(0, math.MaxInt64), pair(calendar.Grain(-5)))
}

func TestWeeksStartOnMondayBeforeTheEpochToo(t *testing.T) {
	calendar, err := Rules{Window: 7 * day, Timezone: "UTC"}.Calendar()
	require.NoError(t, err)
	require.Equal(t, pair(-3*day, 4*day), pair(calendar.Window(-1)))
}

func TestInstantOfAnUnclearReading(t *testing.T) {
	for _, c := range []struct{ zone, wall, want string }{
		{"Europe/Berlin", "2026-10-25 02:30:00", "2026-10-25 00:30:00"},
		{"America/New_York", "2026-11-01 01:30:00", "2026-11-01 05:30:00"},
		{"Europe/Berlin", "2026-03-29 02:30:00", "2026-03-29 01:30:00"},
		{"America/New_York", "2026-03-08 02:30:00", "2026-03-08 07:30:00"},
	} {
		zone, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		wall, err := time.Parse(time.DateTime, c.wall)
		require.NoError(t, err)
		require.Equal(t, c.want, time.Unix(Instant(wall.Unix(), zone), 0).UTC().Format(time.DateTime), c)
	}
}

func BenchmarkWindow(b *testing.B) {
	calendar, err := Rules{Window: 10 * minute, Timezone: "Europe/Berlin"}.Calendar()
	require.NoError(b, err)
	for i := int64(0); b.Loop(); i++ {
		calendar.Window(1_800_000_000 + i&4095)
	}
}
