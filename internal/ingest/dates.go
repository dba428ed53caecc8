package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// respellDate turns a date into yyyy-mm-dd. The decoder checks that the day exists.
func (c *clock) respellDate(text string) (iso, cause string) {
	if text != c.date || text == "" {
		c.date = text
		c.isoDate, c.dateCause = respellDate(text, c.dateOrder)
	}
	return c.isoDate, c.dateCause
}

func respellDate(text, order string) (iso, cause string) {
	numbers, monthName := splitDate(text)
	var year, month, day string
	switch {
	case monthName > 0 && len(numbers) == 2:
		day, month, year = numbers[0], strconv.Itoa(monthName), numbers[1]
		if len(day) == 4 {
			day, year = year, day
		}
	case monthName != 0 || len(numbers) != 3:
		return "", unreadableTime
	case len(numbers[0]) == 4:
		year, month, day = numbers[0], numbers[1], numbers[2]
	default:
		day, month, year = numbers[0], numbers[1], numbers[2]
		if order == "" {
			order = evidentOrder(text, atoi(day), atoi(month), year)
		}
		if order == "" {
			return "", ambiguousDate
		}
		if order == "mdy" {
			day, month = month, day
		}
	}
	if len(year) == 2 {
		year = "20" + year
	}
	if len(year) != 4 {
		return "", unreadableTime
	}
	return fmt.Sprintf("%s-%02d-%02d", year, atoi(month), atoi(day)), ""
}

// evidentOrder returns the order of a date that can be read in only one way, or "".
func evidentOrder(text string, first, second int, year string) string {
	switch {
	case len(year) != 4: // 27/03/04 could start with its year too
		return ""
	case second > 12:
		return "mdy"
	case first > 12, first == second, strings.Count(text, ".") >= 2: // where dates have dots, the day comes first
		return "dmy"
	}
	return ""
}

// splitDate returns a date's numbers, and its month if that is an English name: -1 after an unknown word.
func splitDate(text string) (numbers []string, month int) {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",./-年月日년월일", r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isSeparator) {
		switch suffix := strings.TrimLeft(word, digits); {
		case suffix != word && slices.Contains([]string{"", "st", "nd", "rd", "th"}, suffix):
			numbers = append(numbers, strings.TrimSuffix(word, suffix))
		case month == 0 && nameIndex[time.Month](word, 1, 12) > 0:
			month = nameIndex[time.Month](word, 1, 12)
		case nameIndex[time.Weekday](word, 0, 6) < 0:
			return nil, -1
		}
	}
	return numbers, month
}

// nameIndex finds the month or weekday whose name starts with word, or returns -1.
func nameIndex[T interface {
	~int
	fmt.Stringer
}](word string, first, last T) int {
	for i := first; i <= last && len(word) >= 3; i++ {
		if name := i.String(); len(word) <= len(name) && strings.EqualFold(name[:len(word)], word) {
			return int(i)
		}
	}
	return -1
}

// atoi reads text that is known to be digits.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
