package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/viewcount/viewcount/aggregator"
)

const (
	watchEvery    = time.Second
	commitTimeout = time.Second
	// leastSessionTimeout is what a broker allows unless it is told otherwise.
	leastSessionTimeout = 6 * time.Second
)

// Member is a worker's place in the consumer group. The group only hands out partitions and
// keeps offsets for lag tools. Where reading starts, and who may flush, is settled in Postgres.
type Member struct {
	Topic          *Topic
	Group          string
	InstanceID     string // for static membership
	ServerSide     bool   // KIP-848
	SessionTimeout time.Duration
	Watcher        Watcher

	client atomic.Pointer[kgo.Client]
}

// Watcher is told how the membership fares. A nil error ends a trouble.
type Watcher interface {
	Assigned(partitions []int32)
	TopicTrouble(err error)
	GroupTrouble(err error)
}

// Count counts some partitions until stop is closed.
type Count func(ctx context.Context, partitions []int32, stop <-chan struct{}) error

// Run calls count for each assignment until ctx ends, then lets it flush, and leaves the group.
func (m *Member) Run(ctx context.Context, count Count) error {
	for {
		described, err := m.Topic.describe(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // told to stop
		}
		if m.noteTopic(err); err == nil {
			if err := m.belong(ctx, described, count); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(watchEvery / 2):
		}
	}
}

func (m *Member) noteTopic(err error) {
	if errors.Is(err, ErrNoTopic) {
		err = fmt.Errorf("%w; waiting for it (create it, or check --topic)", err)
	}
	m.Watcher.TopicTrouble(err)
}

// belong stays in the group while the topic keeps its ID, which the client's commits name.
func (m *Member) belong(ctx context.Context, described description, count Count) error {
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	work := &assignment{ctx: lasting, count: count, watcher: m.Watcher}
	failures := &groupFailures{member: m, mayWaitLonger: m.SessionTimeout < leastSessionTimeout}
	client, err := m.Topic.newClient(append(m.options(work), kgo.WithContext(lasting), kgo.WithHooks(failures))...)
	if err != nil {
		return fmt.Errorf("joining group %q: %w", m.Group, err)
	}
	client.PauseFetchTopics(m.Topic.name)
	m.client.Store(client)
	m.watch(ctx, client, described, failures)
	work.end()
	leaving, cancel := context.WithTimeout(lasting, requestTimeout)
	defer cancel()
	if err := client.LeaveGroupContext(leaving); err != nil {
		slog.Warn("could not leave the group, which will notice after --session-timeout", "error", err)
	}
	end()
	client.Close()
	return nil
}

func (m *Member) options(work *assignment) []kgo.Opt {
	options := []kgo.Opt{
		kgo.ConsumerGroup(m.Group),
		kgo.ConsumeTopics(m.Topic.name),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(m.SessionTimeout),
		kgo.HeartbeatInterval(min(m.SessionTimeout/4, time.Second)),
		kgo.RebalanceTimeout(2 * drainTimeout),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, p map[string][]int32) { work.add(p[m.Topic.name]) }),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, p map[string][]int32) { work.remove(p[m.Topic.name], true) }),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, p map[string][]int32) { work.remove(p[m.Topic.name], false) }),
	}
	if m.InstanceID != "" {
		options = append(options, kgo.InstanceID(m.InstanceID))
	}
	if m.ServerSide {
		options = append(options, kgo.ServerSideBalancer())
	}
	return options
}

// watch returns when ctx ends, or the member has to join anew.
func (m *Member) watch(ctx context.Context, client *kgo.Client, joined description, failures *groupFailures) {
	for {
		if idle(ctx, client); failures.timeoutRefused.Load() {
			slog.Info("the broker wants a longer session time-out", "using", leastSessionTimeout)
			m.SessionTimeout = leastSessionTimeout
			return
		}
		now, err := m.Topic.describe(ctx)
		if ctx.Err() != nil {
			return
		}
		if m.noteTopic(err); err != nil {
			continue
		}
		if now.id != joined.id {
			return
		}
		if len(now.partitions) != len(joined.partitions) {
			client.ForceMetadataRefresh()
			joined = now
		}
	}
}

// idle waits a while. It polls only because the client keeps its errors until then.
func idle(ctx context.Context, client *kgo.Client) {
	ctx, cancel := context.WithTimeout(ctx, watchEvery)
	defer cancel()
	for ctx.Err() == nil {
		client.PollFetches(ctx)
	}
}

// groupFailures hears of each failure before the client joins again.
// A poll may bring one after the assignment that ends it, and the trouble would then stay for good.
type groupFailures struct {
	member         *Member
	mayWaitLonger  bool
	timeoutRefused atomic.Bool
}

// OnGroupManageError implements [kgo.HookGroupManageError].
func (f *groupFailures) OnGroupManageError(err error) {
	if f.mayWaitLonger && errors.Is(err, kerr.InvalidSessionTimeout) {
		f.timeoutRefused.Store(true)
		return
	}
	f.member.Watcher.GroupTrouble(fmt.Errorf("kafka: group %q: %w", f.member.Group, err))
}

// Commit implements [aggregator.Committer]. A commit that fails is made good by the next flush, idle or not.
func (m *Member) Commit(ctx context.Context, checkpoints []aggregator.Checkpoint) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	offsets := map[int32]kgo.EpochOffset{}
	for _, checkpoint := range checkpoints {
		offsets[checkpoint.Partition] = kgo.EpochOffset{Epoch: checkpoint.Epoch, Offset: checkpoint.Next}
	}
	m.client.Load().CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{m.Topic.name: offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, _ *kmsg.OffsetCommitResponse, err error) {
			if err != nil {
				slog.Debug("could not commit offsets", "error", err)
			}
		})
}
