package decode

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func isDigit(c byte) bool { return c-'0' <= 9 }

// at returns data[i], or 0 past the end.
func at(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

// skipSpace returns the next byte that is not white space, or 0, and its index.
func skipSpace(data []byte, i int) (int, byte) {
	for ; uint(i) < uint(len(data)); i++ {
		if c := data[i]; c > ' ' || !isSpace(c) {
			return i, c
		}
	}
	return i, 0
}

// skipBareValue skips a number, true, false or null.
func skipBareValue(data []byte, i int) (end int, is shape) {
	switch at(data, i) {
	case 't':
		return skipLiteral(data, i, "true"), boolean
	case 'f':
		return skipLiteral(data, i, "false"), boolean
	case 'n':
		return skipLiteral(data, i, "null"), absent
	}
	return skipNumber(data, i)
}

func skipLiteral(data []byte, i int, literal string) (end int) {
	if end = i + len(literal); end > len(data) || string(data[i:end]) != literal {
		return badSyntax
	}
	return end
}

func skipNumber(data []byte, i int) (end int, is shape) {
	if at(data, i) == '-' {
		i++
	}
	if at(data, i) == '0' {
		i++
	} else {
		i = skipDigits(data, i)
	}
	is = integer
	if at(data, i) == '.' {
		i, is = skipDigits(data, i+1), fraction
	}
	if at(data, i)|0x20 == 'e' {
		if sign := at(data, i+1); sign == '+' || sign == '-' {
			i++
		}
		i, is = skipDigits(data, i+1), fraction
	}
	return i, is
}

// skipDigits skips one digit or more.
func skipDigits(data []byte, i int) (end int) {
	for end = i; isDigit(at(data, end)); {
		end++
	}
	if end == i {
		return badSyntax
	}
	return end
}
