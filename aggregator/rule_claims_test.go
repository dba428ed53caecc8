package aggregator_test

// The tests named TestRule script what goes wrong without each rule of the protocol. Most of these
// traces are too rare for random faults to find. scripts/mutate checks that they notice a missing rule.

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestRule1ARecordReadAgainIsNotItsOwnRepeat(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.open(0).claim()
		r.expect(1, 1)
	})
}

func TestRule1AnyRecordOfAViewInTheRoundMayHoldIt(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(1, x)
		r.open(1).claim()
		r.topic.Append(0, y) // read first, so it makes the claim for both
		r.expect(1, 2)
	})
}

func TestRule1AnEvictedShardRefuses(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.open(0).count()
		r.evict()
		r.topic.Append(1, y)
		r.expect(1, 2)
	})
}

func TestRule1AShardFromAnOldSnapshotRefuses(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		server := r.ownRedis()
		r.topic.Append(0, other)
		r.open(0).count()
		key := r.shardKeys()[0]
		snapshot := r.redis.HGetAll(r.ctx, key).Val()
		require.Contains(r, snapshot, "ready")
		r.topic.Append(0, x)
		r.open(0).count()

		server.Kill()
		require.NoError(r, server.Start(r.ctx))
		r.useRedis(connect.Redis{URL: "redis://" + server.Address()})
		require.NoError(r, r.redis.HSet(r.ctx, key, snapshot).Err())
		r.topic.Append(1, y)
		r.expect(1, 2)
	})
}

func (r *rig) ownRedis() localstack.Server {
	_, start := localstack.Starters(testenv.Real)
	server := testenv.Own(r, start, nil)
	r.useRedis(connect.Redis{URL: "redis://" + server.Address()})
	return server
}

func TestRule2ALoadThatLostAPartIsNotSealed(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.open(0).count()
		r.evict()
		r.topic.Append(1, y)
		s := r.open(1)
		s.claims.beforeSeal = func() error { r.evict(); return nil }
		_, err := s.try()
		require.ErrorIs(r, err, aggregator.ErrStale)
		r.expect(1, 2)
	})
}

func TestRule2AFlushWaitsForALoadAndThenFails(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.topic.Append(1, y)
		flushX := r.open(0).claim()
		r.evict()
		s := r.open(1)
		s.claims.beforeSeal = func() error { flushX = r.meanwhile(flushX); return nil }
		s.count()
		require.ErrorIs(r, flushX(), aggregator.ErrStale)
		r.expect(1, 2)
	})
}

func TestRule2ALoadWaitsForAFlushAndThenSeesIt(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.topic.Append(1, y)
		first, second := r.open(0), r.open(1)
		flushX := first.claim()
		r.evict()
		var flushY, loaded func() error
		first.store.inFlush = func() error {
			loaded = r.meanwhile(func() (err error) { flushY, err = second.try(); return err })
			return nil
		}
		require.NoError(r, flushX())
		require.NoError(r, loaded())
		require.NoError(r, flushY())
		r.expect(1, 2)
	})
}

func TestRule2WorkersShareALoadAndDoNotFenceEachOther(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, other)
		r.topic.Append(1, other)
		first, second := r.open(0), r.open(1)
		first.count()
		second.count()
		r.evict()
		r.topic.Append(0, x)
		r.topic.Append(1, y)
		flushX, flushY := first.claim(), second.claim()
		require.NoError(r, flushX())
		require.NoError(r, flushY())
		r.expect(1, 2)
	})
}

func TestRule3ALoadTakesANewGeneration(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.topic.Append(1, y)
		flushX := r.open(0).claim()
		r.evict()
		failed := r.open(1)
		failed.claims.afterSeal = fail
		_, err := failed.try()
		require.ErrorIs(r, err, errInjected)
		r.openWith(failed.worker, 1).count()
		require.Len(r, failed.claims.sealed, 2)
		require.NotEqual(r, failed.claims.sealed[0], failed.claims.sealed[1])
		require.ErrorIs(r, flushX(), aggregator.ErrStale)
		r.expect(1, 2)
	})
}

func TestRule3ASealWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	r.ownRedis()
	loser := &sealLoser{}
	r.redis.AddHook(loser)
	_ = r.redis.Do(r.ctx, "quit") // of the connection that was made before the hook
	require.Eventually(r, func() bool { return r.redis.Ping(r.ctx).Err() == nil && loser.dialled.Load() }, 10*time.Second, time.Millisecond)
	r.topic.Append(0, x)
	_, err := r.open(0).try()
	require.EqualValues(r, 1, loser.seals.Load())
	require.ErrorIs(r, err, io.EOF)
	r.expect(1, 1)
}

// sealLoser breaks the connection on which the first seal was sent.
type sealLoser struct {
	dialled atomic.Bool
	seals   atomic.Int32
}

func (l *sealLoser) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (l *sealLoser) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (l *sealLoser) DialHook(dial redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		l.dialled.Store(true)
		return &losingConn{Conn: conn, loser: l}, err
	}
}

type losingConn struct {
	net.Conn
	loser  *sealLoser
	broken bool
}

func (c *losingConn) Write(request []byte) (int, error) {
	if strings.Contains(string(request), "HLEN") {
		c.broken = c.loser.seals.Add(1) == 1
	}
	return c.Conn.Write(request)
}

func (c *losingConn) Read(reply []byte) (int, error) {
	n, err := c.Conn.Read(reply)
	if c.broken {
		return 0, io.EOF
	}
	return n, err
}
