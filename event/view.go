// Package event publishes views to the Kafka topic that viewcount counts.
//
// Make one [Publisher] a process. Call [Publisher.Publish] from a request
// handler, or wrap the handler in a [Middleware].
package event

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// The longest ids that a counter takes, in bytes.
const (
	MaxItemBytes = 2048
	MaxKindBytes = 128
)

// DefaultKind is the kind of a view that names none.
const DefaultKind = "page"

// CounterZone marks a wall-clock time whose zone is unknown. A time in it is
// published with no zone, and the counter reads it in its own.
var CounterZone = time.FixedZone("counter", 0)

// View says that someone looked at an item. Only Item is required.
type View struct {
	Kind      string    // keeps posts, videos and products apart
	Item      string    // what was viewed
	Viewer    string    // who viewed it: a user or session id
	IP        string    // with UserAgent, stands in for a missing Viewer; see [HashAddress]
	UserAgent string    // marks bots
	EventID   string    // tells a retry from a new view where there is no Viewer or IP
	Time      time.Time // when
}

// Validate says why a counter would reject the view, or returns nil.
func (v *View) Validate() error {
	switch {
	case v.Item == "":
		return errors.New("the view has no item")
	case len(v.Item) > MaxItemBytes:
		return fmt.Errorf("the item is longer than %d bytes", MaxItemBytes)
	case len(v.Kind) > MaxKindBytes:
		return fmt.Errorf("the kind is longer than %d bytes", MaxKindBytes)
	case v.Time.Year() < 0 || v.Time.Year() > 9999:
		return errors.New("the time is outside the years 0 to 9999")
	}
	ids := [...]struct{ name, text string }{
		{"item", v.Item}, {"kind", v.Kind}, {"viewer", v.Viewer}, {"ip", v.IP}, {"event id", v.EventID},
	}
	for _, id := range ids {
		if !utf8.ValidString(id.text) {
			return fmt.Errorf("the %s is not valid UTF-8", id.name)
		}
		if strings.IndexByte(id.text, 0) >= 0 {
			return fmt.Errorf("the %s holds a NUL character", id.name)
		}
	}
	return nil
}
