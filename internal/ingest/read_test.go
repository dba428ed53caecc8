package ingest_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/viewcount/viewcount/internal/ingest"
	"github.com/viewcount/viewcount/internal/rules"
)

// read returns each line's event as it would be published, or "N passed: …" or "N invalid: …".
func read(r io.Reader, options ingest.Options) (lines []string, err error) {
	err = ingest.Read(r, options, func(line *ingest.Line) error {
		switch {
		case line.Passed == "above the header" && options.Format == "":
		case line.Passed != "":
			lines = append(lines, fmt.Sprintf("%d passed: %s", line.Number, line.Passed))
		case line.Invalid.Cause != "":
			lines = append(lines, fmt.Sprintf("%d invalid: %s", line.Number, line.Invalid.Error()))
		default:
			record, err := line.View.Record()
			lines = append(lines, string(record.Value))
			return err
		}
		return nil
	})
	return lines, err
}

// requireLines checks that each line is read as, or starts with, what is wanted.
func requireLines(t *testing.T, file string, options ingest.Options, want ...string) {
	t.Helper()
	got, err := read(strings.NewReader(file), options)
	require.NoError(t, err)
	require.Len(t, got, len(want), got)
	for i := range want {
		assert.Equal(t, want[i], got[i][:min(len(got[i]), len(want[i]))], got[i])
	}
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func TestEveryWayOfSavingGivesTheSameViews(t *testing.T) {
	const (
		first  = `{"item":"café","viewer":"u1","time":"2026-03-15T10:00:00Z"}`
		second = `{"item":"42","time":"2026-03-15T11:00:00"}`
		clean  = "item,viewer,time\ncafé,u1,2026-03-15T10:00:00Z\n42,,2026-03-15 11:00\n"
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for name, file := range map[string]string{
		"clean":           clean,
		"semicolons":      strings.ReplaceAll(clean, ",", ";"),
		"separator hint":  "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"spaces":          strings.ReplaceAll(clean, ",", " , "),
		"Windows":         "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"Mac":             strings.ReplaceAll(clean, "\n", "\r"),
		"Unicode text":    utf16,
		"no last newline": strings.TrimSpace(clean),
		"title":           "Views in \"March,,\n,,\n\n" + clean,
		"padding":         strings.ReplaceAll(clean, "\n", ",,\n,,,,\n\n"),
		"gzip":            gzipped(t, clean[:20]) + gzipped(t, clean[20:]),
		"NULL":            strings.Replace(clean, ",,", ",NULL,", 1),
		"guarded number":  strings.Replace(clean, "42", `"=""42"""`, 1),
		"other names":     "Note,Viewed At,userId,Session-ID,Post ID\n\"a\nb\",2026-03-15T10:00:00Z,,u1,café\n,2026-03-15 11:00,,,42\n",
		"joined files":    "item,viewer,time\ncafé,u1,2026-03-15T10:00:00Z\n\uFEFFtime,item,viewer\n2026-03-15 11:00,42,\n",
		"JSON lines":      "\n" + first + "\r\n\n" + `{"postId":42,"extra":[1],"time":[2026,3,15,11,0]}`,
		"topic dump":      "\x00\x00\x00\x01\x9c" + first + "\n\x00\x00\x00\x00\x01" + second,
		"JSON array":      "[" + first + "," + second + "]",
		"indented JSON":   strings.NewReplacer("{", "{\n  ", "}", "\n}").Replace(first + "\n" + second),
	} {
		for _, r := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			got, err := read(r, ingest.Options{})
			require.NoError(t, err, name)
			assert.Equal(t, []string{first, second}, got, name)
		}
	}
}

func TestFlagsNameColumnsAndFields(t *testing.T) {
	options := ingest.Options{Kind: "post", FieldFlags: rules.FieldFlags{ItemField: []string{"page.url"}, ViewerField: []string{"who"}}}
	const want = `{"item":"/a","kind":"post","viewer":"7"}`
	requireLines(t, "who,page.url\n7,/a\n", options, want)
	requireLines(t, `{"who":7,"page":{"url":"/a"}}`, options, want)

	_, err := read(strings.NewReader("user,page.url\n7,/a\n"), options)
	require.ErrorContains(t, err, "line 1: --viewer-field: no column is named who")
}

func TestInvalidRowsAreNamedAndTheRestAreRead(t *testing.T) {
	requireLines(t, "Report\nitem,viewer,time\n"+
		"1.23E+15,a,\n"+
		"a,\"4,5E+17\",\n"+
		"caf\xe9,a,\n"+
		"#REF!,a,\n"+
		"a,b,c,d\n"+
		"Exported on Monday\n"+
		"27\" screen,a,\n"+
		"Total,,\n"+
		"good,,\n"+
		"\"open,a,\nb,,\nc,,\n", ingest.Options{},
		"3 invalid: a spreadsheet has rounded the item", "4 invalid: a spreadsheet has rounded the viewer",
		"5 invalid: item holds invalid UTF-8", "6 invalid: no item", "7 invalid: more cells", "8 invalid: fewer cells",
		"9 invalid: a stray quote", "10 invalid: a row of sums", `{"item":"good"}`,
		`12 invalid: a quote is not closed, and takes later lines with it ("2 more")`)
	requireLines(t, "item\tnote\n27\" screen\t\na\t\"open\nb\t\n", ingest.Options{},
		`{"item":"27\" screen"}`, "3 invalid: a quote is not closed")
}

func TestInvalidJSONIsNamedAndTheRestIsRead(t *testing.T) {
	long := `{"item":"a","note":"` + strings.Repeat("x", 3<<20) + `"}`
	requireLines(t, "hello\n{\"item\":\"cut\n"+long+"\n{\"viewer\":1}\n{\"item\":9007199254740993}\n", ingest.Options{},
		"1 invalid: record is not a JSON object", "2 invalid: JSON is malformed", "3 invalid: longer than 1 MiB",
		"4 invalid: no item", `{"item":"9007199254740993"}`)
	requireLines(t, "[\n  {\"item\": 1},\n  {\n    \"viewer\": 2\n  }\n]\n", ingest.Options{}, `{"item":"1"}`, "3 invalid: no item")
}

func TestAccessLog(t *testing.T) {
	line := func(request string, status int, rest string) string {
		return fmt.Sprintf("192.0.2.1 - - [15/Mar/2026:19:00:00 +0900] \"%s\" %d 512%s\n", request, status, rest)
	}
	const tail = `"time":"2026-03-15T10:00:00Z"}`
	log := line("GET /a%20b?x=1.png HTTP/1.1", 200, ` "-" "Say \"hi\\" "198.51.100.1"`) +
		line("GET /common HTTP/1.0", 304, "") +
		"example.org:443 " + line("GET /site HTTP/2.0", 206, ` "-" "-"`) +
		line("GET /logo.PNG?v=2 HTTP/1.1", 200, "") +
		line("GET /gone HTTP/1.1", 404, "") + line("POST /a HTTP/1.1", 200, "") + line(`\x16\x03`, 400, "") +
		line("GET http://example.net/ HTTP/1.1", 200, "") +
		line("GET /cut HTTP/1.1", 200, ` "-" "Mozil`) + line("GET /cut HTTP/1.1", 200, ` "htt`)
	requireLines(t, log, ingest.Options{},
		`{"item":"/a%20b","ip":"192.0.2.1","user_agent":"Say \\\"hi\\\\",`+tail,
		`{"item":"/common","ip":"192.0.2.1",`+tail, `{"item":"/site","ip":"192.0.2.1",`+tail,
		"4 passed: a static asset", "5 passed: not a GET", "6 passed: not a GET", "7 passed: not a GET", "8 passed: not a GET",
		"9 invalid: cut short", "10 invalid: cut short")
	requireLines(t, line("GET /logo.png HTTP/1.1", 200, ""), ingest.Options{AllPaths: true}, `{"item":"/logo.png"`)
}

func TestFormatAndFromLineOverrule(t *testing.T) {
	const file = "{draft}\nitem\na\nb\n"
	requireLines(t, file, ingest.Options{Format: "csv"}, "1 passed: above the header", `{"item":"a"}`, `{"item":"b"}`)
	requireLines(t, file, ingest.Options{Format: "csv", FromLine: 4}, `{"item":"b"}`)
	requireLines(t, file, ingest.Options{Format: "log", FromLine: 4}, "4 invalid: cut short")
	requireLines(t, " \n\n", ingest.Options{})
}

func TestUnreadableFilesSayWhy(t *testing.T) {
	packed := gzipped(t, strings.Repeat("{\"item\":\"a\"}\n", 1000))
	endless := strings.Repeat("x\n", 1<<20)
	for want, file := range map[string]string{
		"--item-field":                       "url,user\n/a,7\n",
		"not text":                           "PK\x03\x04\x14\x00\x06\x00",
		"the file is cut short":              packed[:len(packed)-10],
		"after line 1: the file is cut":      "[{\"item\":1},\n{\"item\":",
		"line 1: longer than 1 MiB":          `[{"item":"` + strings.Repeat("x", 2<<20),
		"line 3: a row is longer than 1 MiB": "item\na\n\"" + endless,
	} {
		_, err := read(strings.NewReader(file), ingest.Options{})
		assert.ErrorContains(t, err, want)
	}
}
