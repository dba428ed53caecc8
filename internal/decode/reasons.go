package decode

import (
	"bytes"
	"unicode/utf8"

	"github.com/viewcount/viewcount/internal/rules"
)

// Reasons are a fixed vocabulary and quote nothing from the record: they label
// metrics, merge runs of rejects, and must not carry a viewer into Postgres.
const (
	tooLarge      = "record is over 1 MiB"
	tooDeep       = "JSON is over 64 levels deep"
	emptyRecord   = "record is empty"
	notAnObject   = "record is not a JSON object"
	malformed     = "JSON is malformed or cut short"
	trailingText  = "text follows the JSON object"
	avro          = "record is Avro, not JSON"
	framedBinary  = "record is Avro or Protobuf from Schema Registry, not JSON"
	unknownBinary = "record is binary (Avro or Protobuf?), not JSON"
	noItem        = "no item"
	itemTooLong   = "item is over 2,048 bytes"
	kindTooLong   = "kind is over 128 bytes"
	badTime       = "time cannot be read"
	noTime        = "no usable time in the event or its Kafka timestamp"
)

var (
	wrongType = forEachField(" is not a string or an integer")
	holdsNUL  = forEachField(" holds a NUL")
	notUTF8   = forEachField(" holds invalid UTF-8 or a lone surrogate")
)

func forEachField(fault string) (reasons [rules.FieldCount]string) {
	for field := range rules.FieldCount {
		reasons[field] = field.String() + fault
	}
	return reasons
}

// diagnose names the format of a record that could not be scanned, where that
// helps more than the scanner's own reason.
func diagnose(record []byte, reason string) string {
	switch {
	case len(record) == 0:
		return emptyRecord
	case bytes.HasPrefix(unwrap(record), []byte(`{"`)):
		return reason
	case bytes.HasPrefix(record, []byte("Obj\x01")), bytes.HasPrefix(record, []byte("\xc3\x01")):
		return avro // a container file, or the single-object encoding
	case framed(record):
		return framedBinary
	case !utf8.Valid(record) || bytes.ContainsFunc(record, func(r rune) bool { return r < ' ' && !isSpace(byte(r)) }):
		return unknownBinary
	}
	return reason
}
