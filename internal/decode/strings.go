package decode

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Strings are most of an event, so they are searched eight bytes at a time.
const (
	everyByte = 0x0101010101010101
	topBits   = 0x8080808080808080
)

// word returns the eight bytes from data[i], the first lowest, padded with zeros.
func word(data []byte, i int) (w uint64) {
	if i+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[i : i+8])
	}
	for j := len(data) - 1; j >= i; j-- {
		w = w<<8 | uint64(data[j])
	}
	return w
}

// stops marks, in its top bit, the first byte of w that is a quote, a backslash
// or a control character: a subtraction borrows only from such a byte. Marks on
// later bytes mean nothing.
func stops(w uint64) uint64 {
	return ((w ^ everyByte*'"' - everyByte) | (w ^ everyByte*'\\' - everyByte) | (w - everyByte*' ')) &^ w & topBits
}

// skipString skips the string whose opening quote is data[i].
func skipString(data []byte, i int) (end int, is shape) {
	var seen uint64
	is = asciiString
	for i++; ; {
		w := word(data, i)
		marks := stops(w)
		if marks == 0 {
			seen, i = seen|w, i+8
			continue
		}
		seen |= w & (marks ^ (marks - 1))
		i += bits.TrailingZeros64(marks) >> 3
		if at(data, i) == '"' {
			break
		}
		_, length := readEscape(data[i:])
		if length == 0 {
			return badSyntax, absent
		}
		i, is = i+length, escapedString
	}
	if seen&topBits != 0 {
		is = max(is, rawString)
	}
	return i + 1, is
}

// readEscape reads the escape with which text starts. Its length is 0 if there is none.
func readEscape(text []byte) (r rune, length int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if text[1] == 'u' && len(text) >= 6 {
		var code [2]byte
		if _, err := hex.Decode(code[:], text[2:6]); err != nil {
			return 0, 0
		}
		return rune(binary.BigEndian.Uint16(code[:])), 6
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	return 0, 0
}

// appendUnescaped appends the content of a string that skipString has accepted.
// A lone surrogate is not mended: it becomes three bytes of invalid UTF-8.
func appendUnescaped(out, text []byte) []byte {
	for {
		plain := bytes.IndexByte(text, '\\')
		if plain < 0 {
			return append(out, text...)
		}
		r, length := readEscape(text[plain:])
		out, text = append(out, text[:plain]...), text[plain+length:]
		if utf16.IsSurrogate(r) {
			low, length := readEscape(text)
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, text = pair, text[length:]
			} else {
				out = append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
				continue
			}
		}
		out = utf8.AppendRune(out, r)
	}
}
