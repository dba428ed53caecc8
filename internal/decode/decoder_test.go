package decode

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/rules"
)

var stamp = time.Date(2027, 6, 1, 12, 0, 0, 0, time.UTC)

const crawler = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"

func newDecoder(t testing.TB, args ...string) *Decoder {
	t.Helper()
	var flags rules.Flags
	_, err := kong.Must(&flags).Parse(args)
	require.NoError(t, err)
	given, err := flags.Apply(rules.Default())
	require.NoError(t, err)
	d, err := New(given)
	require.NoError(t, err)
	return d
}

// verdict is "kind item who" for a hit, the reason for a reject, and otherwise the outcome.
func verdict(d *Decoder, record string) string {
	var event Event
	switch outcome, reason := d.Decode([]byte(record), stamp, &event); outcome {
	case Hit:
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", event.Kind, event.Item, event.Who))
	case Rejected:
		return reason
	default:
		return outcome.String()
	}
}

func checkVerdicts(t *testing.T, d *Decoder, verdicts map[string]string) {
	t.Helper()
	for range 2 { // the second time, keys and agents are remembered
		for record, want := range verdicts {
			assert.Equal(t, want, verdict(d, record), "%.200q", record)
		}
	}
}

func nested(depth int) string {
	return `{"item":"a","x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func padded(size int) string { return `{"item":"a"}` + strings.Repeat(" ", size-len(`{"item":"a"}`)) }

var defaultVerdicts = map[string]string{
	`{"item":"a"}`:                                 "page a",
	`{"kind":"post","item":12,"viewer":-3}`:        "post 12 v-3",
	`{"item":123456789012345678901234567890}`:      "page 123456789012345678901234567890",
	`{"Post ID":"a","USER-ID":"u"}`:                "page a vu",
	`{"\u0069tem":"\ud83d\ude00\/\n\u00E9"}`:       "page 😀/\né",
	`{"item":"a","viewer":"\ufffd"}`:               "page a v\ufffd",
	`{"path":"/p","item_id":"a","page_id":"b"}`:    "page a",
	`{"item":"","item_id":null,"path":"/p"}`:       "page /p",
	`{"item":"a","item":"b","Item":""}`:            "page b",
	`{"item":"a","path":{"b":"\u0000"}}`:           "page a",
	`{"item":"a","x":[{"item":"b"}],"y":"\ud800"}`: "page a",
	"\uFEFF \r\n{ \"item\"\t: \"a\" }\r\n":         "page a",
	"\x00\x00\x00\x01\x7b" + `{"item":"a"}`:        "page a",

	`{"item":"a","viewer":"x","ip":"y","event_id":"z"}`:     "page a vx",
	`{"item":"a","ip":"x","event_id":"z"}`:                  "page a ix\x00",
	`{"item":"a","ip":"x","userAgent":"Caf` + "\xe9" + `"}`: "page a ix\x00Caf\xe9",
	`{"item":"a","messageId":"x","user_agent":"y"}`:         "page a ex",
	`{"item":"a","user_agent":"` + crawler + `"}`:           "bot",
	`{"user_agent":"` + crawler + `"}`:                      noItem,

	`{}`:                               noItem,
	`{"x":{"item":"a"}}`:               noItem,
	`{"item":1.5,"path":"/p"}`:         "item is not a string or an integer",
	`{"item":"a","kind":true}`:         "kind is not a string or an integer",
	`{"item":"a","user_id":["u"]}`:     "viewer is not a string or an integer",
	`{"item":"a","ip":"\u0000"}`:       "ip holds a NUL",
	`{"item":"\ud83d"}`:                "item holds invalid UTF-8 or a lone surrogate",
	`{"item":"\ude00\ud83d"}`:          "item holds invalid UTF-8 or a lone surrogate",
	`{"item":1,"viewer":"` + "\xff\"}": "viewer holds invalid UTF-8 or a lone surrogate",
	`{"item":"a","time":"noon"}`:       badTime,

	``:                           emptyRecord,
	`[{"item":"a"}]`:             notAnObject,
	"a\tb\n":                     notAnObject,
	`{"item":"a"}{"item":"b"}`:   trailingText,
	`{"item":"a"}` + "\x00":      trailingText,
	`{"item":"a",}`:              malformed,
	`{"item":01}`:                malformed,
	`{"item":"a","x":[1,]}`:      malformed,
	`{"item":"a\x"}`:             malformed,
	"{\"item\":\"a\nb\"}":        malformed,
	`{"item":"a`:                 malformed,
	"Obj\x01\x04":                avro,
	"\x00\x00\x00\x00\x07\x0242": framedBinary,
	"\x0a\x0242\x12\x01u":        unknownBinary,
}

func TestDefaultRules(t *testing.T) { checkVerdicts(t, newDecoder(t), defaultVerdicts) }

func TestLimits(t *testing.T) {
	item, kind := strings.Repeat("i", MaxItem), strings.Repeat("k", MaxKind)
	checkVerdicts(t, newDecoder(t), map[string]string{
		`{"item":"` + item + `","kind":"` + kind + `"}`:        kind + " " + item,
		`{"item":"` + strings.Repeat(`\u0069`, MaxItem) + `"}`: "page " + item,
		`{"item":"` + item + `i"}`:                             itemTooLong,
		`{"item":1,"kind":"` + kind + `k"}`:                    kindTooLong,
		nested(maxDepth):                                       "page a",
		nested(maxDepth + 1):                                   tooDeep,
		padded(MaxRecord):                                      "page a",
		padded(MaxRecord + 1):                                  tooLarge,
	})
}

func TestATombstoneIsPassedOver(t *testing.T) {
	outcome, _ := newDecoder(t).Decode(nil, stamp, new(Event))
	require.Equal(t, Passed, outcome)
}

func TestFieldPaths(t *testing.T) {
	checkVerdicts(t, newDecoder(t, "--item-field=data.page.url,item.id", "--viewer-field=data.user"), map[string]string{
		`{"item":"b","Data":{"user":7,"page":{"URL":"a"}}}`: "page a v7",
		`{"data.page.url":"a"}`:                             "page a",
		`{"data":{"page.url":"a"}}`:                         "page a",
		`{"item":{"id":"a"},"viewer":"u"}`:                  "page a vu",
		`{"data":"x","item":"b","user_id":"u"}`:             "page b",
		`{"data":[{"page":{"url":"a"}}],"item":{}}`:         noItem,
	})
}

func TestOnly(t *testing.T) {
	checkVerdicts(t, newDecoder(t, "--only=type=page", "--only=Type=screen", "--only=meta.live=true", "--only=test="), map[string]string{
		`{"item":"a","type":"page","meta":{"live":true}}`:          "page a",
		`{"item":"a","type":"scr\u0065en","meta":{"live":"true"}}`: "page a",
		`{"item":"a","type":"page","meta":{"live":true},"test":1}`: "passed",
		`{"item":"a","type":"Page","meta":{"live":true}}`:          "passed",
		`{"item":"a","type":"page"}`:                               "passed",
		`{"type":"identify","time":"noon"}`:                        "passed",
		`{"type":"page","meta":{"live":true}}`:                     noItem,
		`{"type":"identify"`:                                       malformed,
	})
}

func TestWithTheWindowOffOnlyTheEventIDTellsARepeat(t *testing.T) {
	d := newDecoder(t, "--window=off")
	require.Equal(t, "page a ee1", verdict(d, `{"item":"a","viewer":"u","event_id":"e1"}`))
	var event Event
	d.Decode([]byte(`{"item":"a","ip":"x"}`), stamp, &event)
	require.Empty(t, event.Who)
	require.True(t, event.HasViewer)
	d.Decode([]byte(`{"item":"a","event_id":"x"}`), stamp, &event)
	require.False(t, event.HasViewer)
}

func TestBotsCanCount(t *testing.T) {
	require.Equal(t, "page a", verdict(newDecoder(t, "--bots=count"), `{"item":"a","user_agent":"`+crawler+`"}`))
}

func TestReadKeepsWhatTheProducerGave(t *testing.T) {
	var values Values
	d := newDecoder(t, "--only=type=page")
	require.Empty(t, d.Read([]byte(`{"path":"\/a","userId":7,"user_agent":"`+crawler+`"}`), &values))
	require.Equal(t, [rules.FieldCount][]byte{
		rules.Item: []byte("/a"), rules.Viewer: []byte("7"), rules.UserAgent: []byte(crawler),
	}, values.Text)
	require.Zero(t, values.Time)
	require.Equal(t, noItem, d.Read([]byte(`{}`), &values))
}

var (
	smallEvent = `{"kind":"post","item":"481516","viewer":"u2342108150","time":"2027-06-01T10:59:58.123Z"}`
	largeEvent = `{"anonymousId":"5b1c6d1e-6f0f-4f43-9d55-0d2c1f6b7a10","messageId":"b7d1f0a2-3c55-4d0e-8a51-77f0e6a2c9d4","type":"page",` +
		`"path":"/blog/2027/how-we-count-views","timestamp":"2027-06-01T10:59:58.123Z","receivedAt":"2027-06-01T10:59:58.456Z",` +
		`"user_agent":"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",` +
		`"context":{"locale":"en-GB","timezone":"Europe/London","screen":{"width":2560,"height":1440,"density":2.0},` +
		`"library":{"name":"analytics.js","version":"1.77.0"},"campaign":{"source":"newsletter","medium":"email","name":"june"}},` +
		`"properties":{"title":"How we count views \u2014 the long version","tags":["engineering","kafka","redis"],"paid":false,` +
		`"referrer":"https://news.example.org/item?id=4815162342","summary":"` + strings.Repeat("Counting is harder than it looks. ", 7) + `"}}`
)

func TestDecodingAllocatesNothing(t *testing.T) {
	d, event := newDecoder(t, "--timezone=Asia/Seoul"), new(Event)
	records := [][]byte{[]byte(smallEvent), []byte(largeEvent), []byte(`{"item":1,"time":[2027,1,2,3,4]}`), []byte(`{"item":1,"time":1.8E9}`)}
	for record := range defaultVerdicts {
		records = append(records, []byte(record))
	}
	require.Zero(t, testing.AllocsPerRun(3, func() {
		for _, record := range records {
			d.Decode(record, stamp, event)
		}
	}))
}

func BenchmarkDecode(b *testing.B) {
	for _, record := range [][]byte{[]byte(smallEvent), []byte(largeEvent)} {
		b.Run(fmt.Sprintf("%dB", len(record)), func(b *testing.B) {
			d, event := newDecoder(b), new(Event)
			b.SetBytes(int64(len(record)))
			for b.Loop() {
				if outcome, reason := d.Decode(record, stamp, event); outcome != Hit {
					b.Fatal(outcome, reason)
				}
			}
		})
	}
}
