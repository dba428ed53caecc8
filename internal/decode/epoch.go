package decode

import (
	"bytes"
	"time"
)

// secondsDigits is the most digits that epoch seconds have. They last to the
// year 5138, and as milliseconds would mean a time before 1974.
const secondsDigits = 11

// readEpoch reads a number of seconds, milliseconds, microseconds or nanoseconds.
// It works on the digits, because a float64 would round the last nanoseconds of
// an hour into the next.
func readEpoch(text []byte) (time.Time, bool) {
	end, is := skipNumber(text, 0)
	if end != len(text) {
		return time.Time{}, false
	}
	if text[0] == '-' {
		return time.Unix(-1, 0), true // no matter how long before 1990
	}
	digits, whole := text, len(text)
	if is == fraction {
		var buffer [secondsDigits + 9]byte
		digits, whole = significantDigits(buffer[:0], text)
	}
	for unit := 0; unit < 3 && whole > secondsDigits; unit++ {
		whole -= 3
	}
	switch {
	case whole <= 0 || len(digits) == 0:
		return time.Unix(0, 0), true
	case whole > secondsDigits:
		return time.Unix(year10000, 0), true
	}
	return time.Unix(digitsValue(digits, whole), digitsValue(digits[min(whole, len(digits)):], 9)), true
}

// significantDigits fills digits with those of a number such as 1.7988840E9, and
// tells how many places of it come before the decimal point.
func significantDigits(digits, number []byte) (_ []byte, whole int) {
	whole = skipDigits(number, 0)
	for i, c := range number {
		switch {
		case c == 'e' || c == 'E':
			return digits, whole + exponent(number[i+1:])
		case c == '0' && len(digits) == 0:
			whole--
		case c != '.' && len(digits) < cap(digits):
			digits = append(digits, c)
		}
	}
	return digits, whole
}

func exponent(text []byte) int {
	digits := bytes.TrimLeft(text, "+-0")
	size := int(digitsValue(digits, min(len(digits), 9))) // more digits than a record can offset
	if text[0] == '-' {
		return -size
	}
	return size
}
