package event

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/encoding/json"
)

// MaxRecordBytes is the longest event that fits a batch under Kafka's default limit.
const MaxRecordBytes = 999_000

const keyBytes = 8

// Record is an event as Kafka holds it.
type Record struct {
	Key   []byte // see [Key]; nil leaves the partition to the client
	Value []byte // one JSON object
}

// Key chooses the partition for an item and whoever viewed it. Hashing both
// spreads a viral item over all partitions and keeps a viewer's repeats on one.
// It is nil if who is empty. Counts are exact under any key.
func Key(item, who []byte) []byte {
	if len(who) == 0 {
		return nil
	}
	return appendKey(nil, xxhash.Sum64(item), xxhash.Sum64(who))
}

func appendKey(b []byte, item, who uint64) []byte {
	var sum [keyBytes / 2]byte
	binary.BigEndian.PutUint32(sum[:], uint32(item>>32)^uint32(who))
	return hex.AppendEncode(b, sum[:])
}

// Record validates the view and encodes it as it stands, stamping nothing.
func (v *View) Record() (Record, error) {
	if err := v.Validate(); err != nil {
		return Record{}, err
	}
	const namesAndTime = 120
	size := keyBytes + namesAndTime + len(v.Kind) + len(v.Item) + len(v.Viewer) + len(v.IP) + len(v.UserAgent) + len(v.EventID)
	b := make([]byte, 0, size) // key and value share one allocation
	var record Record
	if who := cmp.Or(v.Viewer, v.IP, v.EventID); who != "" {
		b = appendKey(b, xxhash.Sum64String(v.Item), xxhash.Sum64String(who))
		record.Key, b = b[:keyBytes:keyBytes], b[keyBytes:]
	}
	record.Value = v.appendJSON(b)
	if len(record.Value) > MaxRecordBytes {
		return Record{}, fmt.Errorf("the event is longer than %d bytes", MaxRecordBytes)
	}
	return record, nil
}

func (v *View) appendJSON(b []byte) []byte {
	b = appendField(b, `{"item":`, v.Item)
	b = appendField(b, `,"kind":`, v.Kind)
	b = appendField(b, `,"viewer":`, v.Viewer)
	b = appendField(b, `,"ip":`, v.IP)
	// An agent is a stranger's header, not an id: odd bytes in it must not cost the view.
	b = appendField(b, `,"user_agent":`, strings.ReplaceAll(v.UserAgent, "\x00", "\uFFFD"))
	b = appendField(b, `,"event_id":`, v.EventID)
	if !v.Time.IsZero() {
		b = v.Time.UTC().AppendFormat(append(b, `,"time":"`...), time.RFC3339Nano)
		if v.Time.Location() == CounterZone {
			b = b[:len(b)-len("Z")]
		}
		b = append(b, '"')
	}
	return append(b, '}')
}

func appendField(b []byte, name, value string) []byte {
	if value == "" {
		return b
	}
	return json.AppendEscape(append(b, name...), value, 0)
}
