package localstack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func queryOne[T any](t *testing.T, url, statement string) (value T, err error) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	return value, conn.QueryRow(t.Context(), statement).Scan(&value)
}

// describeTopic gives all that a counter would notice a change in.
func describeTopic(t *testing.T, topic connect.Kafka) string {
	t.Helper()
	require.NoError(t, localstack.CreateTopic(t.Context(), topic.Brokers[0], topic.Topic, 2, nil))
	client, err := topic.Open(t.Context())
	require.NoError(t, err)
	defer client.Close()
	metadata, err := kadm.NewClient(client).Metadata(t.Context(), topic.Topic)
	require.NoError(t, err)
	counts := recount.New(recount.Rules{})
	require.NoError(t, counts.AddTopic(t.Context(), topic))
	return fmt.Sprintf("cluster %s, topic %s, %d events", metadata.Cluster, metadata.Topics[topic.Topic].ID, counts.Sum.Hits)
}

func TestDataOutlivesCrashesAndRestarts(t *testing.T) {
	ctx, options := t.Context(), localstack.Options{Dir: filepath.Join(t.TempDir(), "with space")}
	stack, err := localstack.Start(ctx, options)
	require.NoError(t, err)
	defer stack.Stop()
	topic := func() connect.Kafka { return connect.Kafka{Brokers: []string{stack.Kafka.Address()}, Topic: "views"} }
	describeTopic(t, topic())
	require.NoError(t, recount.Workload{Events: 100}.Publish(ctx, topic()))
	before := describeTopic(t, topic())
	require.Contains(t, before, "100 events")
	_, err = queryOne[int](t, stack.Postgres.URL(), "CREATE TABLE kept AS SELECT 7 AS n")
	require.ErrorIs(t, err, pgx.ErrNoRows)

	_, err = localstack.Start(ctx, options)
	require.ErrorContains(t, err, "another copy is already running")

	for _, server := range []localstack.Server{stack.Kafka, stack.Postgres, stack.Redis} {
		server.Kill()
		require.NoError(t, server.Start(ctx))
	}
	stack.Stop()
	stack, err = localstack.Start(ctx, options)
	require.NoError(t, err)
	defer stack.Stop()

	assert.Equal(t, before, describeTopic(t, topic()))
	kept, err := queryOne[int](t, stack.Postgres.URL(), "SELECT n FROM kept")
	require.NoError(t, err)
	assert.Equal(t, 7, kept)
}

func TestOnlyThePlainRoleNeedsNoPassword(t *testing.T) {
	postgres := testenv.Own(t, localstack.StartPostgres, nil)
	superuser, err := queryOne[string](t, postgres.URL(), "SHOW is_superuser")
	require.NoError(t, err)
	assert.Equal(t, "off", superuser)
	_, err = pgx.Connect(t.Context(), "postgres://postgres@"+postgres.Address())
	require.ErrorContains(t, err, "password authentication failed")
}

func TestDataOfAnUnknownVersionIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	marker := filepath.Join(dir, "cluster", "data", "PG_VERSION")
	require.NoError(t, os.MkdirAll(filepath.Dir(marker), 0o700))
	require.NoError(t, os.WriteFile(marker, []byte("99\n"), 0o600))
	_, err := localstack.StartPostgres(t.Context(), localstack.Config{Dir: dir})
	require.ErrorContains(t, err, "its data is from Postgres 99")
	assert.FileExists(t, marker)
}

func TestABadSettingShowsTheServersLog(t *testing.T) {
	_, err := localstack.StartPostgres(t.Context(), localstack.Config{Dir: t.TempDir(), Settings: map[string]string{"nonsense": "1"}})
	require.ErrorContains(t, err, `unrecognized configuration parameter "nonsense"`)
}

func TestMiniredisHasAReplicationIDAndAClock(t *testing.T) {
	ctx, server := t.Context(), testenv.Own(t, localstack.StartMiniredis, nil)
	client := redis.NewClient(&redis.Options{Addr: server.Address()})
	defer client.Close()
	replicationID := func() string {
		id, err := client.Eval(ctx, `return string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')`, nil).Text()
		require.NoError(t, err)
		return id
	}
	first := replicationID()
	assert.Len(t, first, 40)
	assert.Equal(t, first, replicationID())

	require.NoError(t, client.Set(ctx, "brief", 1, 300*time.Millisecond).Err())
	assert.Eventually(t, func() bool { return client.Exists(ctx, "brief").Val() == 0 }, 5*time.Second, 50*time.Millisecond)

	server.Kill()
	require.NoError(t, server.Start(ctx))
	assert.NotEqual(t, first, replicationID())
}
