package rules

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"
)

func parseFlags(t *testing.T, line string) (Flags, error) {
	t.Helper()
	args, err := shellquote.Split(line)
	require.NoError(t, err)
	var flags Flags
	_, err = kong.Must(&flags).Parse(args)
	return flags, err
}

func given(t *testing.T, line string) Rules {
	t.Helper()
	flags, err := parseFlags(t, line)
	require.NoError(t, err)
	rules, err := flags.Apply(Default())
	require.NoError(t, err)
	return rules
}

func TestSpanText(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "90s", "600s": "10m", "1h30m": "90m", "24h": "1d", "30d": "30d", "forever": "forever", "off": "off",
	} {
		span, err := ParseSpan(text)
		require.NoError(t, err)
		require.Equal(t, want, span.String())
	}
	for _, text := range []string{"", "0s", "10", "-1h", "1.5s", "100ms", "1m1h", "9999999999d"} {
		_, err := ParseSpan(text)
		require.ErrorContains(t, err, "not a length of time", text)
	}
	require.Equal(t, 48*time.Hour, Span(2*day).Duration())
	require.Greater(t, Forever.Duration(), Span(longestSpan).Duration())
}

func TestWrongFlagsAreNamed(t *testing.T) {
	for _, line := range []string{
		"--window 7m", "--window 36h", "--window soon", "--timezone Mars/Olympus", "--timezone Local", "--bots keep",
		"--only page", "--only =page", "--item-field a..b", "--viewer-field _", "--ip-field " + strings.Repeat("x", 300),
	} {
		flags, err := parseFlags(t, line)
		if err == nil {
			_, err = flags.Apply(Default())
		}
		require.ErrorContains(t, err, strings.Fields(line)[0])
	}
}

func TestFlagsChangeOnlyWhatTheyName(t *testing.T) {
	base := given(t, "--window 10m --only type=page --item-field url")
	same, err := Flags{}.Apply(base)
	require.NoError(t, err)
	require.Equal(t, base, same)

	changed, err := Flags{Only: []string{"none"}, Bots: CountBots}.Apply(base)
	require.NoError(t, err)
	require.Equal(t, given(t, "--window 10m --bots count --item-field url"), changed)
}

func TestTheStandardNameIsTheLastResort(t *testing.T) {
	require.Equal(t, []string{"url", "a.b", "item"}, given(t, "--item-field url,a.b,URL").Fields.Item)
	require.Equal(t, []string{"Item", "url"}, given(t, "--item-field Item,url").Fields.Item)
}

func TestEqualIgnoresSpellingAlone(t *testing.T) {
	require.True(t, given(t, "--viewer-field userId --only a=1 --only B=2 --window 60m").
		Equal(given(t, "--viewer-field user_id --only b=2 --only a=1")))
	for _, line := range []string{"--window 1d", "--bots count", "--only a=1", "--user-agent-field ua", "--timezone Asia/Seoul", "--time-field at"} {
		require.False(t, Default().Equal(given(t, line)), line)
	}
}

func TestAddItemField(t *testing.T) {
	base := given(t, "--item-field url")
	added, changed, err := base.AddItemField("slug")
	require.NoError(t, err)
	require.True(t, changed)
	require.Equal(t, []string{"url", "item", "slug"}, added.Fields.Item)
	require.Contains(t, added.Describe(), [2]string{"--item-field", "url,item,slug"})

	_, changed, err = added.AddItemField("Slug")
	require.NoError(t, err)
	require.False(t, changed)
	_, _, err = base.AddItemField("")
	require.ErrorContains(t, err, "--item-field")
}

func TestArgumentsParseBack(t *testing.T) {
	flags, err := parseFlags(t, `--window 1d --timezone Asia/Seoul --bots count --only 'event=It'\''s $a, b' --item-field 'Page URL,x\,y' --ip-field=-ip --event-id-field id`)
	require.NoError(t, err)
	again, err := parseFlags(t, strings.Join(flags.Arguments(), " "))
	require.NoError(t, err)
	require.Equal(t, flags, again)
	require.Empty(t, Flags{}.Arguments())
}

func TestStoredForm(t *testing.T) {
	const stored = `{"window":"forever","timezone":"UTC","bots":"drop","only":[{"field":"type","value":"page"}],"fields":{
		"item":["url","item"],"kind":["kind"],"viewer":["viewer"],"time":["time"],"event_id":["event_id","message_id"],
		"ip":["ip"],"user_agent":["user_agent"]}}`
	rules := given(t, "--window forever --only type=page --item-field url --viewer-field viewer --time-field time")
	written, err := json.Marshal(rules)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(written))
	var read Rules
	require.NoError(t, json.Unmarshal([]byte(stored), &read))
	require.Equal(t, rules, read)
}

func TestColumnsMatchAsNamesDo(t *testing.T) {
	header := []string{"Session ID", "note", " User-Id ", "Path"}
	require.Equal(t, []int{2, 0}, Default().Fields.Columns(Viewer, header))
	require.Empty(t, Default().Fields.Columns(Time, header))
}
