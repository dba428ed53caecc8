package kafka_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/kafka"
)

// open reads each partition from an offset.
func (p *topic) open(offsets ...int64) aggregator.Reader {
	var from []aggregator.Checkpoint
	for partition, offset := range offsets {
		from = append(from, aggregator.Checkpoint{Partition: int32(partition), Epoch: -1, Next: offset})
	}
	reader, err := p.Read(p.survey().TopicID, from)
	require.NoError(p.t, err)
	p.t.Cleanup(reader.Close)
	return reader
}

// read polls until it has at least so many records.
func (p *topic) read(reader aggregator.Reader, count int) (records []aggregator.Record) {
	for began := time.Now(); len(records) < count; {
		require.Less(p.t, time.Since(began), 30*time.Second, "only %d of %d records have come", len(records), count)
		require.NoError(p.t, reader.Poll(p.ctx, 100*time.Millisecond, func(chunk aggregator.Chunk) error {
			for _, record := range chunk.Records {
				record.Value = slices.Clone(record.Value)
				records = append(records, record)
			}
			return nil
		}))
	}
	return records
}

func (p *topic) expectLogChanged(reader aggregator.Reader) {
	var err error
	for began := time.Now(); err == nil && time.Since(began) < 20*time.Second; {
		err = reader.Poll(p.ctx, 100*time.Millisecond, func(chunk aggregator.Chunk) error {
			require.FailNow(p.t, "records were delivered", "from offset %d", chunk.Records[0].Offset)
			return nil
		})
	}
	require.ErrorIs(p.t, err, aggregator.ErrLogChanged)
}

func offsets(records []aggregator.Record, which func(aggregator.Record) bool) (offsets []int64) {
	for _, record := range records {
		if which(record) {
			offsets = append(offsets, record.Offset)
		}
	}
	return offsets
}

func every(aggregator.Record) bool { return true }

func TestAbortedRecordsAreLeftOutAndMarkersKept(t *testing.T) {
	p := newTopic(t)
	producer := p.producer(kgo.TransactionalID(p.server.Topic))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		require.NoError(t, producer.BeginTransaction())
		p.produce(producer, 0, "a", "b")
		require.NoError(t, producer.EndTransaction(p.ctx, end))
	}
	records := p.read(p.open(0), 4)
	require.Equal(t, []int64{0, 1, 2, 5}, offsets(records, every))
	require.Equal(t, []int64{2, 5}, offsets(records, func(r aggregator.Record) bool { return r.Marker }))
}

func TestAnEmptyValueIsNoTombstone(t *testing.T) {
	p := newTopic(t)
	require.NoError(t, p.client.ProduceSync(p.ctx, &kgo.Record{}, &kgo.Record{Value: []byte{}}).FirstErr())
	require.Equal(t, []int64{0}, offsets(p.read(p.open(0), 2), func(r aggregator.Record) bool { return r.Value == nil }))
}

func TestAnOffsetOutsideTheLogIsAnError(t *testing.T) {
	p := newTopic(t)
	p.add(0, 10)
	p.expire(0, 4)
	p.expectLogChanged(p.open(3))
	p.expectLogChanged(p.open(11))
}

func TestSeekForgetsWhatWasFetched(t *testing.T) {
	p := newTopic(t)
	p.add(0, 3)
	reader := p.open(0)
	p.read(reader, 3)
	p.add(0, 2000)
	time.Sleep(200 * time.Millisecond) // for the client to fetch ahead
	reader.Seek(0, 2001)
	require.Equal(t, []int64{2001, 2002}, offsets(p.read(reader, 2), every))
}

func TestAPausedPartitionWaitsAndLosesNothing(t *testing.T) {
	p := newTopic(t)
	p.add(1, 5)
	p.add(0, 1)
	reader := p.open(0, 0)
	p.read(reader, 6)
	p.add(0, 2)
	time.Sleep(200 * time.Millisecond) // for the client to fetch ahead
	reader.Pause(0, true)
	p.add(1, 1)
	require.Equal(t, []int64{5}, offsets(p.read(reader, 1), every))
	reader.Pause(0, false)
	require.Equal(t, []int64{1, 2}, offsets(p.read(reader, 2), every))
}

func TestABatchOverTheUnpackLimitIsPassedAndItsPartitionGoesOn(t *testing.T) {
	p := newTopic(t)
	p.add(0, 2)
	p.produceOversized(4)
	p.add(0, 1)
	oversized := func(r aggregator.Record) bool { return r.Oversized }

	records := p.read(p.open(0), 7)
	require.Equal(t, []int64{0, 1, 2, 3, 4, 5, 6}, offsets(records, every))
	require.Equal(t, []int64{2, 3, 4, 5}, offsets(records, oversized))

	// A replay or --start-from may begin inside it, and so may a seek.
	require.Equal(t, []int64{4, 5, 6}, offsets(p.read(p.open(4), 3), every))
	reader := p.open(6)
	p.read(reader, 1)
	reader.Seek(0, 5)
	require.Equal(t, []int64{5, 6}, offsets(p.read(reader, 2), every))
}

// produceOversized writes one batch of zeros to partition 0.
func (p *topic) produceOversized(records int) {
	const room = 2 * aggregator.MaxBatchBytes
	producer := p.producer(kgo.ManualFlushing(), kgo.ProducerBatchMaxBytes(room), kgo.BrokerMaxWriteBytes(room+1<<20), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	zeros := make([]byte, aggregator.MaxBatchBytes/records+1)
	promise := kgo.AbortingFirstErrPromise(producer)
	for range records {
		producer.Produce(p.ctx, &kgo.Record{Value: zeros}, promise.Promise())
	}
	require.NoError(p.t, producer.Flush(p.ctx))
	require.NoError(p.t, promise.Err())
}

// The client holds a fetch for each broker, so their number must not multiply a worker's memory.
func TestManyBrokersShareTheMemoryForFetches(t *testing.T) {
	const brokers, memory, recordSize, perBroker = 8, 256 << 20, 1000, 2000
	cluster := newCluster(t, brokers, brokers)
	options := []kgo.Opt{
		kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16 << 10),
	}
	client, err := kgo.NewClient(options...)
	require.NoError(t, err)
	defer client.Close()
	var from []aggregator.Checkpoint
	var records []*kgo.Record
	for partition := range int32(brokers) {
		require.NoError(t, cluster.MoveTopicPartition("views", partition, partition))
		from = append(from, aggregator.Checkpoint{Partition: partition, Epoch: -1})
		for range perBroker {
			records = append(records, &kgo.Record{Topic: "views", Partition: partition, Value: make([]byte, recordSize)})
		}
	}
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())

	topic := kafka.NewTopic(client, options, "views", memory)
	survey, err := topic.Survey(t.Context(), nil)
	require.NoError(t, err)
	reader, err := topic.Read(survey.TopicID, from)
	require.NoError(t, err)
	defer reader.Close()
	for read := 0; read < len(records); {
		polled := map[int32]int{}
		require.NoError(t, reader.Poll(t.Context(), 30*time.Second, func(chunk aggregator.Chunk) error {
			polled[chunk.Partition] += len(chunk.Records)
			read += len(chunk.Records)
			return nil
		}))
		require.NotEmpty(t, polled)
		for _, count := range polled {
			require.LessOrEqual(t, count*recordSize, memory/256/brokers)
		}
	}
}
