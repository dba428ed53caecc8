// Package terminal writes for the person at the command line: tables, JSON,
// questions and progress. Text that came from users cannot steer the terminal.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// steers tells whether a character moves the cursor, starts an escape sequence
// or reorders the text around it.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Text escapes control characters and invalid bytes as Go would: \n, \x1b, \u202e.
func Text(s string) string {
	var text strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if steers(r) || r == utf8.RuneError && size == 1 {
			text.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			text.WriteString(s[:size])
		}
		s = s[size:]
	}
	return text.String()
}

// JSON writes v as indented JSON.
func JSON(w io.Writer, v any) error {
	var encoded, escaped bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r > '~' && steers(r) { // the encoder has escaped those below
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	_, err := escaped.WriteTo(w)
	return err
}
