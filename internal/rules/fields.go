package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Field is one part of an event.
type Field int

// The fields of an event. Ranging over FieldCount visits them all.
const (
	Item Field = iota
	Kind
	Viewer
	Time
	EventID
	IP
	UserAgent
	FieldCount
)

var defaultNames = [FieldCount][]string{
	Item:      {"item", "item_id", "content_id", "entity_id", "post_id", "page_id", "path"},
	Kind:      {"kind"},
	Viewer:    {"viewer", "viewer_id", "user_id", "anonymous_id", "session_id", "ip_hash"},
	Time:      {"time", "timestamp", "event_time", "viewed_at"},
	EventID:   {"event_id", "message_id"},
	IP:        {"ip"},
	UserAgent: {"user_agent"},
}

// String is the field's standard name, which our own producers write.
func (f Field) String() string { return defaultNames[f][0] }

// Flag is the name of the flag that sets the field's names.
func (f Field) Flag() string { return "--" + strings.ReplaceAll(f.String(), "_", "-") + "-field" }

// Fields holds the names that each field goes by. The first with a value wins.
type Fields struct {
	Item      []string `json:"item"`
	Kind      []string `json:"kind"`
	Viewer    []string `json:"viewer"`
	Time      []string `json:"time"`
	EventID   []string `json:"event_id"`
	IP        []string `json:"ip"`
	UserAgent []string `json:"user_agent"`
}

func (f *Fields) list(field Field) *[]string {
	return [...]*[]string{&f.Item, &f.Kind, &f.Viewer, &f.Time, &f.EventID, &f.IP, &f.UserAgent}[field]
}

// Names lists a field's names, the preferred one first.
func (f Fields) Names(field Field) []string { return *f.list(field) }

// Columns finds a field in a table's header: the index of every column that
// bears one of its names, the preferred one first. As with the keys of a JSON
// object, the later of two columns with the same name is preferred.
func (f Fields) Columns(field Field, header []string) []int {
	var columns []int
	for _, name := range f.Names(field) {
		for column, title := range slices.Backward(header) {
			if sameName(name, title) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// Fold reduces a name to the form in which names are compared.
func Fold(name string) string { return string(AppendFolded(nil, []byte(name))) }

// AppendFolded appends name in lower case, without its spaces, "_" and "-".
func AppendFolded(folded, name []byte) []byte {
	for len(name) > 0 {
		letter, size := utf8.DecodeRune(name)
		name = name[size:]
		if letter != '_' && letter != '-' && !unicode.IsSpace(letter) {
			folded = utf8.AppendRune(folded, unicode.ToLower(letter))
		}
	}
	return folded
}

func sameName(a, b string) bool { return Fold(a) == Fold(b) }

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, sameName) }

// withName returns names with one more at the end, unless it is there already.
func withName(names []string, name string) []string {
	if slices.ContainsFunc(names, func(other string) bool { return sameName(name, other) }) {
		return names
	}
	return append(slices.Clip(names), strings.TrimSpace(name))
}

const longestName = 256

func checkName(flag, name string) error {
	if len(name) > longestName || !storable(name) || slices.Contains(strings.Split(Fold(name), "."), "") {
		return fmt.Errorf("%s: %q is not a field's name: give one like page_url, or a path like properties.path, of up to %d bytes", flag, name, longestName)
	}
	return nil
}

// storable tells whether Postgres can keep text as it is.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }
