package web

import (
	"context"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/internal/query"
)

const kafkaProbeTimeout = 2 * time.Second

// pipeline is what the dashboard polls.
type pipeline struct {
	query.Status
	Kinds      []string `json:"kinds"`
	KafkaError string   `json:"kafka_error,omitempty"`
}

func (s *Server) status(ctx context.Context, _ url.Values) ([]byte, error) {
	status, err := s.reader.Status(ctx)
	if err != nil {
		return nil, err
	}
	state := pipeline{Status: status, Kinds: s.rankings.Kinds()}
	if ends, err := s.partitionEnds(ctx, status.Topic); err != nil {
		state.KafkaError = err.Error()
	} else {
		state.SetEnds(ends)
	}
	return encode(state, nil)
}

func (s *Server) partitionEnds(ctx context.Context, topic string) (map[int32]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaProbeTimeout)
	defer cancel()
	listed, err := kadm.NewClient(s.intake.probe).ListCommittedOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	ends := map[int32]int64{}
	listed.Each(func(end kadm.ListedOffset) { ends[end.Partition] = end.Offset })
	return ends, listed.Error()
}
