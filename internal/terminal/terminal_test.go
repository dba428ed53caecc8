package terminal

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTextEscapesWhatSteersATerminal(t *testing.T) {
	require.Equal(t, `a\x1b[2J\r\n\u009b\u202e\xff`, Text("a\x1b[2J\r\n\u009b\u202e\xff"))
	const harmless = `조회 "é" \ 👩‍💻`
	require.Equal(t, harmless, Text(harmless))
}

func TestJSONKeepsItsValueButCannotSteer(t *testing.T) {
	const item = "<b>\x1b\u009b\u202e조"
	var out strings.Builder
	require.NoError(t, JSON(&out, item))
	require.Equal(t, `"<b>\u001b\u009b\u202e조"`+"\n", out.String())
	var read string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &read))
	require.Equal(t, item, read)
}

func TestTableAlignsWideScriptsAndNumbers(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Table(&out, []string{"ITEM", "VIEWS", "AGE"}, [][]any{
		{"조회수", int64(1234567), time.Second},
		{"a\tb", 7, nil},
	}))
	require.Equal(t, ""+
		"ITEM        VIEWS  AGE\n"+
		"조회수  1,234,567  1s\n"+
		`a\tb            7`+"\n", out.String())
}

func TestOnlyYesConfirms(t *testing.T) {
	for answer, want := range map[string]error{"y\n": nil, "YES": nil, "\n": errDeclined, "no\n": errDeclined, "": errNoAnswer} {
		require.Equal(t, want, ask(t.Context(), strings.NewReader(answer), io.Discard, "Erase?"), answer)
	}
	require.NoError(t, Confirm(t.Context(), "Erase?", true))
}

func TestAQuestionCanBeInterrupted(t *testing.T) {
	silent, writer := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorContains(t, ask(ctx, silent, io.Discard, "Erase?"), "--yes")
	require.NoError(t, writer.Close())
}

func TestProgress(t *testing.T) {
	for _, c := range []struct {
		total int64
		width int
		want  string
	}{
		{8000, 0, "Reading: 2,000 of 8,000 25%, 1,000/s, 6s left\n"},
		{0, 0, "Reading: 2,000, 1,000/s\n"},
		{8000, 80, eraseLine + "Reading: █████░░░░░░░░░░░░░░░ 25%, 1,000/s, 6s left" + eraseLine},
		{8000, 12, eraseLine + "Reading: ██" + eraseLine},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			progress := startProgress("Reading", c.total, &out, c.width, 2*time.Second)
			progress.Set(2000)
			time.Sleep(3 * time.Second)
			progress.Close()
			progress.Close()
			require.Equal(t, c.want, out.String())
		})
	}
}
