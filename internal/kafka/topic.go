// Package kafka gives a worker its topic: a survey of the log, readers, and membership of the consumer group.
package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const requestTimeout = 3 * time.Second

// ErrNoTopic says that the brokers do not know the topic.
var ErrNoTopic = errors.New("does not exist")

// Topic implements [aggregator.Log]. It is safe for concurrent use.
type Topic struct {
	name    string
	client  *kgo.Client // for questions; it never consumes
	options []kgo.Opt
	memory  int64
	brokers atomic.Int32 // as last described

	mutex       sync.Mutex
	behindSince map[int32]time.Time // leaders that report an older epoch than a checkpoint has
}

// NewTopic returns a topic whose readers fit the given memory. The options are those that reach the brokers.
func NewTopic(client *kgo.Client, options []kgo.Opt, name string, memory int64) *Topic {
	return &Topic{name: name, client: client, options: options, memory: memory, behindSince: map[int32]time.Time{}}
}

// fetchBytes bounds a fetch. It takes some twenty times its size once it is unpacked, and two may be held for each broker.
func (t *Topic) fetchBytes(partitions int) int32 {
	brokers := max(min(int64(t.brokers.Load()), int64(partitions)), 1)
	return int32(min(max(t.memory/256, 128<<10)/brokers, 2<<20))
}

// description is the topic's metadata.
type description struct {
	clusterID, id string
	partitions    []kmsg.MetadataResponseTopicPartition
}

// describe asks a broker. The client's cached metadata could hide a topic that was made anew.
func (t *Topic) describe(ctx context.Context) (description, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return description{}, fmt.Errorf("kafka: no broker answers: %w", err)
	}
	t.brokers.Store(int32(len(response.Brokers)))
	topic := response.Topics[0]
	if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return description{}, t.failure(ErrNoTopic)
	}
	if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
		return description{}, t.failure(err)
	}
	slices.SortFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) })
	described := description{clusterID: "unnamed", id: topicID(topic.TopicID), partitions: topic.Partitions}
	if response.ClusterID != nil && *response.ClusterID != "" {
		described.clusterID = *response.ClusterID
	}
	return described, nil
}

func (t *Topic) failure(err error) error { return fmt.Errorf("kafka: topic %q: %w", t.name, err) }

func (t *Topic) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(t.options, options)...)
}

// topicID spells an ID as Kafka's own tools do.
func topicID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }
