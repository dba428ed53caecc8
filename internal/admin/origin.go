package admin

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/decode"
)

var partitionOffset = regexp.MustCompile(`^\s*(\d{1,5}):(\d{1,18})\s*$`)

// Origin is a place in the topic, as --start-from and replay --from name it.
type Origin struct {
	text    string
	offsets map[int]int64
}

// UnmarshalText reads earliest, latest, a time, or PARTITION:OFFSET,….
func (o *Origin) UnmarshalText(text []byte) error {
	*o = Origin{text: string(text)}
	if word := strings.ToLower(o.text); word == "earliest" || word == "latest" {
		o.text = word
		return nil
	}
	if _, err := decode.ParseTime(o.text, time.UTC); err == nil {
		return nil
	}
	o.offsets = map[int]int64{}
	for pair := range strings.SplitSeq(o.text, ",") {
		match := partitionOffset.FindStringSubmatch(pair)
		if match == nil {
			return fmt.Errorf("%q is not earliest, latest, a time such as 2027-01-02T10:00:00Z, or PARTITION:OFFSET,…", text)
		}
		partition, _ := strconv.Atoi(match[1]) // the pattern admits only numbers that fit
		if _, twice := o.offsets[partition]; twice {
			return fmt.Errorf("%q names partition %d twice", text, partition)
		}
		o.offsets[partition], _ = strconv.ParseInt(match[2], 10, 64)
	}
	return nil
}

func (o *Origin) String() string { return o.text }

// resolve finds an origin's offset in each partition. One that a list of offsets leaves out gets that of unlisted.
func (a *Admin) resolve(ctx context.Context, o Origin, survey aggregator.Survey, zone *time.Location, unlisted func(aggregator.Extent) int64) ([]int64, error) {
	offsets := make([]int64, len(survey.Partitions))
	if at, err := decode.ParseTime(o.text, zone); err == nil && len(offsets) > 0 {
		return a.Topic.OffsetsAt(ctx, survey, at)
	}
	for partition, extent := range survey.Partitions {
		switch {
		case o.offsets != nil:
			offsets[partition] = unlisted(extent)
		case o.text == "latest":
			offsets[partition] = extent.End
		default:
			offsets[partition] = extent.Start
		}
	}
	for partition, offset := range o.offsets {
		if partition >= len(offsets) {
			return nil, wrongCall("there is no partition %d: the topic has %d", partition, len(offsets))
		}
		extent := survey.Partitions[partition]
		if offset > extent.Written {
			return nil, wrongCall("partition %d ends at offset %d, before %d", partition, extent.Written, offset)
		}
		offsets[partition] = max(offset, extent.Start)
	}
	return offsets, nil
}
