package decode

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/rules"
)

// standardRead finds the fields of a valid JSON object with encoding/json.
func standardRead(t *testing.T, record []byte) (values [rules.FieldCount]any) {
	members := map[string]any{}
	tokens := json.NewDecoder(bytes.NewReader(record))
	tokens.UseNumber()
	_, err := tokens.Token()
	require.NoError(t, err)
	for tokens.More() {
		key, err := tokens.Token()
		require.NoError(t, err)
		var value any
		require.NoError(t, tokens.Decode(&value))
		if value != nil && value != "" {
			members[rules.Fold(key.(string))] = value
		}
	}
	for field := range rules.FieldCount {
		for _, name := range rules.Default().Fields.Names(field) {
			if values[field] == nil {
				values[field] = members[rules.Fold(name)]
			}
		}
	}
	return values
}

// standardText is a value's text, if it is absent, a string or an integer.
func standardText(value any) (text string, ok bool) {
	if number, ok := value.(json.Number); ok {
		return string(number), !strings.ContainsAny(string(number), ".eE")
	}
	text, ok = value.(string)
	return text, ok || value == nil
}

func addSeeds(f *testing.F) {
	f.Add([]byte(smallEvent))
	f.Add([]byte(largeEvent))
	for record := range defaultVerdicts {
		f.Add([]byte(record))
	}
}

// Where encoding/json mends an id, we reject it. Otherwise both must read the same.
func FuzzAgainstEncodingJSON(f *testing.F) {
	addSeeds(f)
	d := newDecoder(f)
	f.Fuzz(func(t *testing.T, record []byte) {
		record = unwrap(record)
		reason := d.scanner.scan(record)
		if reason == tooDeep {
			require.GreaterOrEqual(t, bytes.Count(record, []byte("["))+bytes.Count(record, []byte("{")), maxDepth+1)
			return
		}
		require.Equal(t, json.Valid(record) && bytes.TrimSpace(record)[0] == '{', reason == "", reason)
		if reason != "" {
			return
		}
		valid := true
		for field, value := range standardRead(t, record) {
			if rules.Field(field) == rules.Time {
				_, reason := d.times.read(d.scanner.text(field))
				valid = valid && reason == ""
				continue
			}
			want, ok := standardText(value)
			got, _ := d.scanner.text(field)
			if ok && utf8.Valid(got) {
				require.Equal(t, want, string(got))
			} else if ok {
				require.Contains(t, want, "\uFFFD")
			}
			valid = valid && ok && CheckID(rules.Field(field), got) == ""
		}
		require.Equal(t, valid, d.collect(new(Values)) == "")
	})
}

// `rules add` and `replay` are exact only because of this.
func FuzzAnotherItemNameChangesOnlyRejects(f *testing.F) {
	addSeeds(f)
	f.Add([]byte(`{"item":{"id":1},"path":"p","x":[]}`))
	f.Add([]byte(`{"type":"page","viewer":"u","x":{"y":"\u0000"},"path":"p"}`))
	before := newDecoder(f, "--item-field=item,path")
	var afters []*Decoder
	for _, name := range []string{"x", "x.y", "item.id", "viewer", "time.x"} {
		afters = append(afters, newDecoder(f, "--item-field=item,path,"+name))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		var want, got Event
		if outcome, _ := before.Decode(record, stamp, &want); outcome != Rejected {
			for _, after := range afters {
				again, _ := after.Decode(record, stamp, &got)
				require.Equal(t, outcome, again)
				require.Equal(t, want, got)
			}
		}
	})
}

var rfc3339 = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

func FuzzTimesAgainstTheStandardLibrary(f *testing.F) {
	for _, values := range timeSpellings {
		for _, value := range values {
			f.Add(strings.Trim(value, `"`))
		}
	}
	reader := timeReader{zone: time.UTC}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := reader.text([]byte(text))
		if rfc3339.MatchString(text) {
			want, err := time.Parse(time.RFC3339, text)
			require.Equal(t, err == nil, ok)
			require.True(t, !ok || want.Equal(got), got)
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil && json.Valid([]byte(text)) {
			require.True(t, ok)
			for unit := 1.0; unit <= 1e9; unit *= 1000 {
				if seconds := number / unit; seconds > year1990 && seconds < 9e10 {
					require.InDelta(t, seconds, float64(got.UnixMilli())/1000, 0.002)
				}
			}
		}
	})
}
