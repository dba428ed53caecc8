package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/query/querytest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestAServerMayStartBeforeItsCounter(t *testing.T) {
	t.Parallel()
	postgres, kafka := testenv.Postgres(t), testenv.Kafka(t, 1)
	s := serve(t, Settings{}, postgres, connect.Kafka{Brokers: kafka.Brokers})
	for _, path := range readPaths {
		s.refused(s.get(path), http.StatusServiceUnavailable, "holds no counter")
	}
	assert.Equal(t, http.StatusOK, s.get("/healthz").status)

	querytest.New(t, postgres, kafka.Topic, rules.Default()).Add(time.Now(), count("page", "a", 1, 1))
	s.await("/v1/top", `"item":"a"`)
	require.Eventually(t, func() bool { return s.intake.target.Load().topic == kafka.Topic }, 10*followInterval, followInterval/10)
	s.post(`{"item":"b"}`)
	s.kafka = kafka
	assert.Equal(t, []string{`{"item":"b"}`}, s.published(), "in the counter's topic")

	kafka.Topic = "another"
	_, err := Open(t.Context(), Settings{Listen: "127.0.0.1:0"}, postgres, kafka)
	assert.ErrorContains(t, err, `--topic is "another"`)
}

func TestWhilePostgresIsDownPostsGoOn(t *testing.T) {
	t.Parallel()
	server, kafka := testenv.Own(t, localstack.StartPostgres, nil), testenv.Kafka(t, 1)
	counter := querytest.New(t, connect.Postgres{URL: server.URL(), Schema: "viewcount"}, kafka.Topic, rules.Default())
	counter.Add(time.Now(), count("page", "a", 1, 1))
	s := serve(t, Settings{}, counter.Postgres, kafka)

	server.Kill()
	for _, path := range readPaths {
		got := s.get(path)
		s.refused(got, http.StatusServiceUnavailable, "Postgres")
		assert.NotContains(t, got.body, server.Address())
	}
	assert.Equal(t, http.StatusOK, s.get("/healthz").status)
	assert.Equal(t, http.StatusAccepted, s.post(`{"item":"b"}`).status)
	assert.Len(t, s.published(), 1)

	require.NoError(t, server.Start(t.Context()))
	s.await("/v1/top", `"item":"a"`)
}

func TestWhileKafkaIsDownReadsGoOn(t *testing.T) {
	t.Parallel()
	broker := testenv.Own(t, localstack.StartFakeKafka, nil)
	require.NoError(t, localstack.CreateTopic(t.Context(), broker.Address(), "views", 1, nil))
	counter := querytest.New(t, testenv.Postgres(t), "views", rules.Default())
	counter.Exec(`INSERT INTO {schema}.checkpoints (topic, partition, next_offset) VALUES ('views', 0, 0)`)
	s := serve(t, Settings{}, counter.Postgres, connect.Kafka{Brokers: []string{broker.Address()}})
	require.Equal(t, http.StatusAccepted, s.post(`{"item":"a"}`).status)
	s.await("/v1/status", `"lag":1`) // known from Kafka, with no worker to tell

	broker.Stop()
	began := time.Now()
	s.refused(s.post(`{"item":"b"}`), http.StatusServiceUnavailable, "Kafka did not confirm")
	assert.Less(t, time.Since(began), 2*publishTimeout)
	assert.Equal(t, http.StatusOK, s.get("/v1/counts?item=a").status)
	s.await("/v1/status", `"kafka_error"`)

	require.NoError(t, broker.Start(t.Context()))
	assert.Eventually(t, func() bool { return s.post(`{"item":"c"}`).status == http.StatusAccepted }, 4*publishTimeout, time.Second/10)
}
