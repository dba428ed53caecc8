package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Flags are the rules as a command takes them. None has a default, so that a
// rule that was not given can be told from one that was.
type Flags struct {
	Window   Span     `group:"Rules" placeholder:"1h" help:"A viewer counts once an item in each window: a length that divides a day, whole days (7d), forever or off."`
	Timezone string   `group:"Rules" placeholder:"UTC" help:"The IANA time zone of days, windows and times that name no zone."`
	Bots     string   `group:"Rules" placeholder:"drop" help:"What to do with crawlers' events: drop or count."`
	Only     []string `group:"Rules" placeholder:"FIELD=VALUE" sep:"none" help:"Pass over all other events. Repeat it for more fields, or for more values of one; none lifts the rule."`

	FieldFlags `embed:"" group:"Rules"`
}

// FieldFlags say under which names the fields of an event are found.
type FieldFlags struct {
	ItemField      []string `placeholder:"NAME" help:"Where the item is: names or dotted paths, of which the first with a value wins."`
	KindField      []string `placeholder:"NAME" help:"Where the item's kind is."`
	ViewerField    []string `placeholder:"NAME" help:"Where the viewer is."`
	TimeField      []string `placeholder:"NAME" help:"Where the time is."`
	EventIDField   []string `placeholder:"NAME" name:"event-id-field" help:"Where the event id is."`
	IPField        []string `placeholder:"NAME" name:"ip-field" help:"Where the viewer's address is."`
	UserAgentField []string `placeholder:"NAME" help:"Where the user agent is."`
}

// Apply returns base with the given flags set. An error is the caller's wrong call.
func (f Flags) Apply(base Rules) (Rules, error) {
	rules, err := f.FieldFlags.Apply(base)
	if err != nil {
		return Rules{}, err
	}
	rules.Window = cmp.Or(f.Window, base.Window)
	rules.Timezone = cmp.Or(f.Timezone, base.Timezone)
	rules.Bots = cmp.Or(f.Bots, base.Bots)
	if rules.Bots != DropBots && rules.Bots != CountBots {
		return Rules{}, fmt.Errorf("--bots: %q is neither %s nor %s", rules.Bots, DropBots, CountBots)
	}
	if len(f.Only) > 0 {
		if rules.Only, err = parseOnly(f.Only); err != nil {
			return Rules{}, err
		}
	}
	if _, err := rules.Calendar(); err != nil {
		return Rules{}, err
	}
	return rules, nil
}

// Apply returns base with the given lists of names replaced. A field's standard
// name stays as the last resort.
func (f FieldFlags) Apply(base Rules) (Rules, error) {
	for field := range FieldCount {
		var names []string
		for _, name := range f.Given(field) {
			if err := checkName(field.Flag(), name); err != nil {
				return Rules{}, err
			}
			names = withName(names, name)
		}
		if names != nil {
			*base.Fields.list(field) = withName(names, field.String())
		}
	}
	return base, nil
}

// Given lists the names that the field's flag was given.
func (f FieldFlags) Given(field Field) []string {
	return [...][]string{f.ItemField, f.KindField, f.ViewerField, f.TimeField, f.EventIDField, f.IPField, f.UserAgentField}[field]
}

// Arguments returns the given flags as shell words, to show in a command to run.
func (f Flags) Arguments() []string {
	var words []string
	add := func(flag, value string) {
		switch {
		case strings.HasPrefix(value, "-"):
			words = append(words, flag+"="+shellquote.Join(value))
		case value != "":
			words = append(words, flag, shellquote.Join(value))
		}
	}
	if f.Window != 0 {
		add("--window", f.Window.String())
	}
	add("--timezone", f.Timezone)
	add("--bots", f.Bots)
	for _, condition := range f.Only {
		add("--only", condition)
	}
	for field := range FieldCount {
		for _, name := range f.Given(field) {
			add(field.Flag(), strings.ReplaceAll(name, ",", `\,`))
		}
	}
	return words
}
