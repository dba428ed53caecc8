package kafka_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/viewcount/viewcount/internal/kafka"
)

// groupWatcher keeps what a member says of its group, and stops it at its second look at the topic after an assignment.
type groupWatcher struct {
	mutex    sync.Mutex
	troubles []error
	assigned bool
	looks    int
	stop     context.CancelFunc
}

func (w *groupWatcher) GroupTrouble(err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.troubles = append(w.troubles, err)
}

func (w *groupWatcher) Assigned(partitions []int32) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.assigned = len(partitions) > 0
}

func (w *groupWatcher) TopicTrouble(error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.assigned {
		if w.looks++; w.looks == 2 {
			w.stop()
		}
	}
}

// troublesOnJoining runs a member until it has held partitions for a while.
func troublesOnJoining(t *testing.T, cluster *kfake.Cluster, member *kafka.Member) []error {
	options := []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...)}
	client, err := kgo.NewClient(options...)
	require.NoError(t, err)
	defer client.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	watcher := &groupWatcher{stop: stop}
	member.Topic, member.Group, member.Watcher = kafka.NewTopic(client, options, "views", 64<<20), "group", watcher

	require.NoError(t, member.Run(ctx, func(_ context.Context, _ []int32, stop <-chan struct{}) error {
		<-stop
		return nil
	}))
	require.ErrorIs(t, ctx.Err(), context.Canceled, "the member got no partitions")
	return watcher.troubles
}

func TestJoiningEndsATroubleFromJustBefore(t *testing.T) {
	t.Parallel()
	for protocol, key := range map[string]kmsg.Key{"classic": kmsg.JoinGroup, "KIP-848": kmsg.ConsumerGroupHeartbeat} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			cluster := newCluster(t, 1, 2)
			cluster.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				response := request.ResponseKind()
				switch response := response.(type) {
				case *kmsg.JoinGroupResponse:
					response.ErrorCode = kerr.GroupAuthorizationFailed.Code
				case *kmsg.ConsumerGroupHeartbeatResponse:
					response.ErrorCode = kerr.GroupAuthorizationFailed.Code
				}
				return response, nil, true
			})

			troubles := troublesOnJoining(t, cluster, &kafka.Member{SessionTimeout: 10 * time.Second, ServerSide: key != kmsg.JoinGroup})

			assert.ErrorIs(t, troubles[0], kerr.GroupAuthorizationFailed)
			assert.NoError(t, troubles[len(troubles)-1])
		})
	}
}

func TestASessionTimeoutThatTheBrokerRefusesIsRaised(t *testing.T) {
	t.Parallel()
	member := &kafka.Member{SessionTimeout: 2 * time.Second}

	for _, trouble := range troublesOnJoining(t, newCluster(t, 1, 2), member) {
		assert.NoError(t, trouble)
	}
	assert.Equal(t, 6*time.Second, member.SessionTimeout)
}
