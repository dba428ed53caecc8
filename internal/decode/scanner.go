package decode

const maxDepth = 64

// shape is what sort of JSON value something is. The order matters: each of the
// first few takes more checking to be an id than the one before.
type shape uint8

const (
	absent      shape = iota // also null and ""
	asciiString              // with no escape
	integer
	rawString // with no escape
	escapedString
	fraction
	boolean
	array
	object
)

// found is where the best value so far for a slot lies. A string's quotes are left out.
type found struct {
	start, end int32
	rank       int32
	shape      shape
}

// scanner checks a JSON object's syntax in one pass, noting on the way where the
// wanted values are. Its methods take the index at which something starts and
// return the index after it, or a negative one if it is invalid.
type scanner struct {
	root  place
	found []found // by slot
	data  []byte  // of the last scan

	unescaped, key, foldedKey []byte
}

// What the scanner's methods return for invalid JSON.
const (
	badSyntax = -1
	badDepth  = -2
)

func (s *scanner) scan(data []byte) (reason string) {
	clear(s.found)
	s.data, s.unescaped = data, s.unescaped[:0]
	i, first := skipSpace(data, 0)
	if first != '{' {
		return notAnObject
	}
	switch i = s.object(data, i, &s.root, 1); i {
	case badSyntax:
		return malformed
	case badDepth:
		return tooDeep
	}
	if i, _ = skipSpace(data, i); i < len(data) {
		return trailingText
	}
	return ""
}

// text returns the value that the last scan left in a slot, unescaped.
func (s *scanner) text(slot int) ([]byte, shape) {
	f := &s.found[slot]
	text := s.data[f.start:f.end]
	if f.shape == escapedString {
		text = s.unescape(text)
	}
	return text, f.shape
}

func (s *scanner) unescape(text []byte) []byte {
	start := len(s.unescaped)
	s.unescaped = appendUnescaped(s.unescaped, text)
	return s.unescaped[start:]
}

// object scans the object at place p, which is nil if no name leads there.
func (s *scanner) object(data []byte, i int, p *place, depth int) int {
	i, next := skipSpace(data, i+1)
	if next == '}' {
		return i + 1
	}
	for next == '"' {
		end, _ := skipString(data, i)
		if end < 0 {
			return end
		}
		var inner *place
		if p != nil && p.members != nil {
			inner = s.member(p, data, i+1, end-1)
		}
		if i, next = skipSpace(data, end); next != ':' {
			return badSyntax
		}
		if i = s.value(data, i+1, inner, depth); i < 0 {
			return i
		}
		if i, next = skipSpace(data, i); next == '}' {
			return i + 1
		} else if next != ',' {
			return badSyntax
		}
		i, next = skipSpace(data, i+1)
	}
	return badSyntax
}

func (s *scanner) array(data []byte, i, depth int) int {
	i, next := skipSpace(data, i+1)
	if next == ']' {
		return i + 1
	}
	for {
		if i = s.value(data, i, nil, depth); i < 0 {
			return i
		}
		if i, next = skipSpace(data, i); next == ']' {
			return i + 1
		} else if next != ',' {
			return badSyntax
		}
		i++
	}
}

// value scans a member of an object or array that is depth levels deep.
func (s *scanner) value(data []byte, i int, p *place, depth int) (end int) {
	i, first := skipSpace(data, i)
	var is shape
	quote := 0
	switch {
	case first == '"':
		end, is = skipString(data, i)
		quote = 1
	case first != '{' && first != '[':
		end, is = skipBareValue(data, i)
	case depth == maxDepth:
		return badDepth
	case first == '{':
		end, is = s.object(data, i, p, depth+1), object
	default:
		end, is = s.array(data, i, depth+1), array
	}
	if p != nil && is != absent && end-i > 2*quote {
		s.note(p, i+quote, end-quote, is)
	}
	return end
}

// note gives a value to the slots that have none better. Of two under one name
// the later wins, as it does in most JSON readers.
func (s *scanner) note(p *place, start, end int, is shape) {
	for _, use := range p.uses {
		best := &s.found[use.slot]
		if (best.shape == absent || use.rank <= best.rank) && (is != object || !use.passedThrough) {
			best.start, best.end, best.rank, best.shape = int32(start), int32(end), use.rank, is
		}
	}
}
