package decode

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/rules"
)

func readPage(t *testing.T, name string) string {
	page, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(page)
}

// fieldsOf is what a decoder reads in a record, with the time in one spelling.
func fieldsOf(t *testing.T, d *Decoder, record string) (fields [rules.FieldCount]string) {
	var values Values
	require.Empty(t, d.Read([]byte(record), &values))
	for field, text := range values.Text {
		fields[field] = string(text)
	}
	fields[rules.Time] = values.Time.UTC().Format(time.RFC3339)
	return fields
}

func TestRecipesForExistingTopics(t *testing.T) {
	page := readPage(t, "existing-topics.md")
	recipe := regexp.MustCompile("```sh\nviewcount run --topic (\\S+) ([^`]+)```\\s+```json([^`]+)```\\s+```json([^`]+)```")
	recipes := recipe.FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, recipes)
	require.Len(t, recipes, strings.Count(page, "```sh"), "every command has its two records")
	for _, parts := range recipes {
		topic, flags, record, standard := parts[1], parts[2], parts[3], parts[4]
		t.Run(topic, func(t *testing.T) {
			args, err := shellquote.Split(flags)
			require.NoError(t, err)
			d, plain := newDecoder(t, args...), newDecoder(t)
			require.Equal(t, fieldsOf(t, plain, standard), fieldsOf(t, d, record))
			require.Equal(t, verdict(plain, standard), verdict(d, record))
			for _, only := range d.only {
				require.Equal(t, "passed", verdict(d, strings.ReplaceAll(record, `"`+only.values[0]+`"`, `"other"`)))
			}
		})
	}
}

func TestThePageOfEventsListsTheDefaultNames(t *testing.T) {
	page := readPage(t, "events.md")
	for field := range rules.FieldCount {
		require.Contains(t, page, "| `"+strings.Join(rules.Default().Fields.Names(field), "`, `")+"` |")
	}
}
