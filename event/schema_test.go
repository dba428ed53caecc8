package event_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/event"
	"github.com/viewcount/viewcount/internal/decode"
	"github.com/viewcount/viewcount/internal/rules"
)

// judges returns the verdict of the JSON Schema, and the worker's decoder.
func judges(t *testing.T) (schema *jsonschema.Schema, valid func(string) bool, decoder *decode.Decoder) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile("event.schema.json")
	require.NoError(t, err)
	decoder, err = decode.New(rules.Default())
	require.NoError(t, err)
	return schema, func(text string) bool {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		require.NoError(t, err)
		return schema.Validate(value) == nil
	}, decoder
}

func TestSchemaAgreesWithTheDecoder(t *testing.T) {
	schema, valid, decoder := judges(t)
	quoted := func(length int) string { return `"` + strings.Repeat("x", length) + `"` }
	values := []string{
		`"a"`, `""`, `null`, `42`, `9007199254740993`, `1.5`, `true`, `["a"]`, `{}`, `"a\u0000"`, `"2027-01-02T10:00:00+09:00"`,
		quoted(decode.MaxKind), quoted(decode.MaxKind + 1), quoted(decode.MaxItem), quoted(decode.MaxItem + 1),
	}
	require.Len(t, schema.Properties, int(rules.FieldCount))
	for field := range rules.FieldCount {
		for _, value := range values {
			text := `{"item":"a","` + field.String() + `":` + value + `}`
			if field == rules.Item {
				text = `{"item":` + value + `}`
			}
			taken := decoder.Read([]byte(text), new(decode.Values)) == ""
			if field == rules.Time || field == rules.UserAgent { // the decoder takes more than new producers should write
				assert.True(t, taken || !valid(text), text)
			} else {
				assert.Equal(t, taken, valid(text), text)
			}
		}
	}
	require.NotEmpty(t, schema.Examples)
	for _, example := range schema.Examples {
		text, err := json.Marshal(example)
		require.NoError(t, err)
		assert.True(t, valid(string(text)), example)
		assert.Empty(t, decoder.Read(text, new(decode.Values)), example)
	}
}

// Package event cannot import the decoder, whose bot lists every producer would then carry.
func TestViewsAgreeWithTheDecoder(t *testing.T) {
	_, valid, decoder := judges(t)
	assert.Equal(t, []any{decode.MaxItem, decode.MaxKind, decode.DefaultKind}, []any{event.MaxItemBytes, event.MaxKindBytes, event.DefaultKind})

	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "42", `"`, `\`, "\n", "\x1b", "<", "조회", "😀", "\u2028", " ", "/", "", "", "\x00", "\xff", strings.Repeat("x", 2047)}
	id := func() string { return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces)-3)] }
	published := 0
	for range 2000 {
		view := event.View{Item: id(), Kind: id(), Viewer: id(), IP: id(), EventID: id(), UserAgent: id(), Time: time.Unix(random.Int64N(2e9), 5e6)}
		ids := map[rules.Field]string{rules.Item: view.Item, rules.Kind: view.Kind, rules.Viewer: view.Viewer, rules.IP: view.IP, rules.EventID: view.EventID}
		acceptable := true
		for field, text := range ids {
			acceptable = acceptable && decode.CheckID(field, []byte(text)) == ""
		}
		record, err := view.Record()
		require.Equal(t, acceptable, err == nil, "%q", view)
		if err != nil {
			continue
		}
		published++
		var got decode.Values
		require.Empty(t, decoder.Read(record.Value, &got))
		require.True(t, valid(string(record.Value)), "%s", record.Value)
		require.True(t, view.Time.Equal(got.Time))
		for field, text := range ids {
			require.Equal(t, text, string(got.Text[field]))
		}
	}
	assert.InDelta(t, 1000, published, 500, "both verdicts are tried")
}
