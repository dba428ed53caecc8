package rules

import (
	"math"
	"time"
)

// firstMonday is 1970-01-05 as a day number. Windows of whole days count from it.
const firstMonday = 4

// Calendar cuts time into days, hours and windows. Times are epoch seconds, and
// a stretch includes its start but not its end. It remembers what it has worked
// out, so it is not safe for concurrent use.
type Calendar struct {
	zone   *time.Location
	window Span

	today, dayStart, dayEnd int64 // the day last asked about
	midnights               [1024]knownMidnight
}

type knownMidnight struct {
	day, start int64
	known      bool
}

// Calendar returns a new calendar for the rules' window and time zone.
func (r Rules) Calendar() (*Calendar, error) {
	if err := checkWindow(r.Window); err != nil {
		return nil, err
	}
	zone, err := r.Location()
	if err != nil {
		return nil, err
	}
	return &Calendar{zone: zone, window: r.Window}, nil
}

// Location is the calendar's time zone.
func (c *Calendar) Location() *time.Location { return c.zone }

// Day returns the day around t.
func (c *Calendar) Day(t int64) (start, end int64) {
	if t < c.dayStart || t >= c.dayEnd {
		c.turnTo(t)
	}
	return c.dayStart, c.dayEnd
}

// Hour returns the hour around t. Hours run from midnight, and are cut at the next.
func (c *Calendar) Hour(t int64) (start, end int64) { return c.partOfDay(t, hour) }

// Window returns the window around t. With the window off, that is the day.
func (c *Calendar) Window(t int64) (start, end int64) {
	switch {
	case c.window == Forever:
		return 0, math.MaxInt64
	case c.window == Off || c.window == day:
		return c.Day(t)
	case c.window < day:
		return c.partOfDay(t, int64(c.window))
	}
	c.Day(t)
	days := int64(c.window / day)
	first := firstMonday + floorDivide(c.today-firstMonday, days)*days
	return c.midnight(first), c.midnight(first + days)
}

// Grain returns the smallest stretch around t that is whole windows and whole hours.
func (c *Calendar) Grain(t int64) (start, end int64) {
	if c.window == Off || c.window >= day {
		return c.Window(t)
	}
	length := int64(hour)
	for length%int64(c.window) != 0 {
		length += hour
	}
	return c.partOfDay(t, length)
}

func (c *Calendar) partOfDay(t, length int64) (start, end int64) {
	dayStart, dayEnd := c.Day(t)
	start = t - int64(uint32(t-dayStart)%uint32(length))
	return start, min(start+length, dayEnd)
}

// turnTo finds the last day to have begun by t. That is not always the date on
// the clock: some zones have put their clocks back across midnight.
func (c *Calendar) turnTo(t int64) {
	c.today = floorDivide(t, day) + 1 // no zone is further ahead of UTC
	for c.midnight(c.today) > t {
		c.today--
	}
	c.dayStart, c.dayEnd = c.midnight(c.today), c.midnight(c.today+1)
}

func (c *Calendar) midnight(number int64) int64 {
	entry := &c.midnights[uint64(number)%uint64(len(c.midnights))]
	if !entry.known || entry.day != number {
		*entry = knownMidnight{day: number, start: Instant(number*day, c.zone), known: true}
	}
	return entry.start
}

// Instant tells when a zone's clocks showed wall, a reading counted in seconds
// as if it were UTC. Of two such instants it returns the earlier, which
// time.Date does not promise. A reading that the clocks skipped is taken as if
// they had not been put forward yet.
func Instant(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	before, after := offsetAt(wall-day, zone), offsetAt(wall+day, zone)
	if before != after && offsetAt(wall-before, zone) != before && offsetAt(wall-after, zone) == after {
		return wall - after
	}
	return wall - before
}

func offsetAt(t int64, zone *time.Location) int64 {
	_, offset := time.Unix(t, 0).In(zone).Zone()
	return int64(offset)
}

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
