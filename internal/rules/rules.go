// Package rules holds the settings that decide what counts as a view. They are
// stored with a counter, so that all its workers judge alike.
package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Rules are a counter's rules. Their JSON form is what Postgres stores.
// Methods never change the slices of their receiver, so copies may share them.
type Rules struct {
	Window   Span   `json:"window"`
	Timezone string `json:"timezone"`
	Bots     string `json:"bots"`
	Only     Only   `json:"only,omitempty"`
	Fields   Fields `json:"fields"`
}

// The values of Rules.Bots.
const (
	DropBots  = "drop"
	CountBots = "count"
)

// Default returns the rules of a counter that was given none.
func Default() Rules {
	rules := Rules{Window: hour, Timezone: "UTC", Bots: DropBots}
	for field := range FieldCount {
		*rules.Fields.list(field) = slices.Clone(defaultNames[field])
	}
	return rules
}

// Equal tells whether two sets of rules differ at most in spelling.
func (r Rules) Equal(other Rules) bool {
	for field := range FieldCount {
		if !sameNames(r.Fields.Names(field), other.Fields.Names(field)) {
			return false
		}
	}
	return r.Window == other.Window && r.Timezone == other.Timezone && r.Bots == other.Bots &&
		slices.Equal(r.Only.canonical(), other.Only.canonical())
}

// Describe lists every rule as the flag that sets it, dashes included, and its value.
func (r Rules) Describe() [][2]string {
	lines := [][2]string{{"--window", r.Window.String()}, {"--timezone", r.Timezone}, {"--bots", r.Bots}, {"--only", r.Only.String()}}
	for field := range FieldCount {
		lines = append(lines, [2]string{field.Flag(), strings.Join(r.Fields.Names(field), ",")})
	}
	return lines
}

// AddItemField puts a name at the end of the item's list, if it is not there.
// That can make a rejected record readable, and changes no other verdict.
func (r Rules) AddItemField(name string) (_ Rules, changed bool, _ error) {
	if err := checkName(Item.Flag(), name); err != nil {
		return r, false, err
	}
	before := len(r.Fields.Item)
	r.Fields.Item = withName(r.Fields.Item, name)
	return r, len(r.Fields.Item) > before, nil
}

// Location loads the counter's time zone.
func (r Rules) Location() (*time.Location, error) {
	zone, err := time.LoadLocation(r.Timezone)
	// These names load, but may mean another zone on the next machine.
	if err != nil || r.Timezone == "" || r.Timezone == "Local" || r.Timezone == "localtime" {
		return nil, fmt.Errorf("--timezone: %q is not an IANA time zone: give one like UTC, Europe/Berlin or Asia/Seoul", r.Timezone)
	}
	return zone, nil
}

func checkWindow(window Span) error {
	if window == Forever || window == Off || window > 0 && (day%window == 0 || window%day == 0) {
		return nil
	}
	return fmt.Errorf("--window: %s does not fit the calendar: give a length that divides a day (10m, 1h), whole days (7d), forever or off", window)
}
