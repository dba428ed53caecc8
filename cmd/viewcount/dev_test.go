package main

import (
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/localstack"
)

// The running command is tested in internal/localstack.
func TestOtherCommandsFindDevWithNoFlags(t *testing.T) {
	var dev devCommand
	var worker runCommand
	require.NoError(t, kong.ApplyDefaults(&dev))
	require.NoError(t, kong.ApplyDefaults(&worker))
	address := func(port uint16) string { return localstack.Config{Port: int(port)}.Address() }

	assert.Equal(t, []string{address(dev.KafkaPort)}, worker.Kafka.Brokers)
	assert.Equal(t, "postgres://viewcount@"+address(dev.PostgresPort)+"/viewcount", worker.Postgres.URL)
	assert.Equal(t, "redis://"+address(dev.RedisPort), worker.Redis.URL)
	assert.Equal(t, dev.Schema, worker.Postgres.Schema)

	worker.Kafka.Topic = dev.Topic
	t.Setenv("VIEWCOUNT_SCHEMA", "production")
	variables, err := variablesToReach(&worker)
	require.NoError(t, err)
	assert.Contains(t, variables, "VIEWCOUNT_SCHEMA=viewcount")
	assert.NotContains(t, variables, "VIEWCOUNT_TOPIC=views")
}
