//go:build full

package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

func ownRedis(t *testing.T) localstack.Server { return testenv.Own(t, localstack.StartRedis, nil) }

// ownPostgres needs no fsync, since its crashes leave the kernel standing. Little WAL keeps recoveries and backups short.
func ownPostgres(t *testing.T) *localstack.Postgres {
	return testenv.Own(t, localstack.StartPostgres, map[string]string{"fsync": "off", "max_wal_size": "96MB"})
}

func TestRedisLosesClaims(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{redis: ownRedis(t)})
	r.survive(r.flushRedis, r.rollBackRedis, r.evictFromRedis, r.fillRedis, r.rollBackRedis)
}

func TestRedisRepliesAreLost(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{redis: ownRedis(t), tapped: true})
	r.survive(r.loseClaimReply, r.loseSealReply, r.loseClaimReply)
}

func TestPostgresCrashesAndIsRestored(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{postgres: ownPostgres(t), tapped: true})
	r.survive(r.crashPostgres, r.loseCommitReply, r.crashPostgresInFlush, r.restorePostgres)
}

func TestBehindPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	postgres := ownPostgres(t)
	config := localstack.Config{Dir: t.TempDir(), Settings: map[string]string{"default_pool_size": "4"}}
	bouncer, url, err := localstack.StartPgBouncer(t.Context(), config, postgres)
	require.NoError(t, err)
	t.Cleanup(bouncer.Kill)
	r := running(t, 3, setup{postgres: postgres, postgresURL: url, redis: ownRedis(t), tapped: true})
	r.survive(r.flushRedis, r.loseCommitReply, r.killBeforeCommit, r.freezeBeforeCommit, r.crashPostgres)
}

func TestBrokerRestartsAndLosesItsTail(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{kafka: ownKafka(t)})
	r.survive(r.restartBroker, r.truncateLog, r.compactUnread)
}

func TestTheTopicChanges(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{})
	r.survive(r.publishTransactions, r.addPartition, r.expireUnread, r.remakeTopic)
}

func TestAnotherToolChangesTheGroup(t *testing.T) {
	t.Parallel()
	r := running(t, 2, setup{})
	r.survive(r.rewindGroup, r.fastForwardGroup, r.deleteGroup)
}
