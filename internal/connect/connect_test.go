package connect_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const secret = "hunter2"

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// open opens a client for any of the three kinds of settings, and closes it again.
func open(ctx context.Context, settings any) (err error) {
	var client any
	switch settings := settings.(type) {
	case connect.Kafka:
		client, err = settings.Open(ctx)
	case connect.Redis:
		client, err = settings.Open(ctx)
	case connect.Postgres:
		client, err = settings.Open(ctx, 1)
	}
	if err != nil {
		return err
	}
	if closer, ok := client.(io.Closer); ok {
		return closer.Close()
	}
	client.(interface{ Close() }).Close()
	return nil
}

// requireRefusal checks that the settings fail without a wait, naming the cause and no secret.
func requireRefusal(t *testing.T, settings any, cause string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	err := open(ctx, settings)
	require.ErrorContains(t, err, cause)
	require.NoError(t, ctx.Err(), "it waited, and then said: %v", err)
	require.NotContains(t, err.Error(), secret)
}

func vacantAddress(t *testing.T) string {
	t.Helper()
	port, err := localstack.FreePort()
	require.NoError(t, err)
	return localstack.Config{Port: port}.Address()
}

func TestBadSettingsAreNamedAndSecretsAreNot(t *testing.T) {
	address := vacantAddress(t)
	brokers := []string{address}
	for cause, all := range map[string][]any{
		"--postgres is not a valid URL": {
			connect.Postgres{URL: "postgres://u:" + secret + "%zz@" + address},
			connect.Postgres{URL: "postgres://" + address + "/" + secret + "@db"},
			connect.Postgres{URL: "postgres://u:x@" + secret + "@" + address},
			connect.Postgres{URL: "password = '" + secret},
			connect.Postgres{URL: "postgres://" + address + "?password=" + secret + "&sslmode=maybe"},
		},
		"--redis is not a valid URL": {
			connect.Redis{URL: "redis://:" + secret + "/x@" + address},
			connect.Redis{URL: "redis://" + address + "#" + secret + "@db"},
			connect.Redis{URL: "redis://" + address + "/" + secret},
			connect.Redis{URL: secret + "@" + address},
		},
		"unknown option":             {connect.Redis{URL: "redis://" + address + "?max_retries=3&" + secret}},
		"must name the master":       {connect.Redis{URL: "redis+sentinel://" + address}},
		"only database 0":            {connect.Redis{URL: "redis+cluster://" + address + "/1"}},
		"starts with rediss":         {connect.Redis{URL: "redis://" + address, Certificates: connect.Certificates{CA: "ca"}}},
		"--redis-password-file: no ": {connect.Redis{URL: "redis://" + address, PasswordFile: secret}},
		"password-file is empty":     {connect.Postgres{URL: "postgres://" + address, PasswordFile: writeFile(t, "\n")}},
		"--brokers takes":            {connect.Kafka{Brokers: []string{"kafka://u:" + secret + "@" + address}}},
		"--kafka-sasl must be":       {connect.Kafka{Brokers: brokers, User: "u", Password: secret}},
		"--kafka-user":               {connect.Kafka{Brokers: brokers, SASL: "plain", Password: secret}},
		"no PEM certificate":         {connect.Kafka{Brokers: brokers, Certificates: connect.Certificates{CA: writeFile(t, secret)}}},
		"give both":                  {connect.Kafka{Brokers: brokers, Certificates: connect.Certificates{Key: secret}}},
	} {
		for _, settings := range all {
			requireRefusal(t, settings, cause)
		}
	}
}

func TestHelpShowsNoSecret(t *testing.T) {
	for _, name := range []string{"POSTGRES", "REDIS", "KAFKA_PASSWORD"} {
		t.Setenv("VIEWCOUNT_"+name, secret)
	}
	var flags struct {
		Kafka    connect.Kafka    `embed:""`
		Postgres connect.Postgres `embed:""`
		Redis    connect.Redis    `embed:""`
	}
	var help bytes.Buffer
	_, err := kong.Must(&flags, kong.DefaultEnvars("VIEWCOUNT"), kong.Writers(&help, &help), kong.Exit(func(int) {})).
		Parse([]string{"--help"})
	require.NoError(t, err)
	assert.Equal(t, secret, flags.Kafka.Password)
	assert.Contains(t, help.String(), "$VIEWCOUNT_REDIS_CA")
	assert.NotContains(t, help.String(), secret)
}

func captureLog(t *testing.T) *bytes.Buffer {
	t.Helper()
	var log bytes.Buffer
	former := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(func() { slog.SetDefault(former) })
	return &log
}

func TestAnAbsentServerIsAwaitedAndThenNamed(t *testing.T) {
	address := vacantAddress(t)
	for name, settings := range map[string]any{
		"Kafka":    connect.Kafka{Brokers: []string{address}, SASL: "plain", User: "u", Password: secret},
		"Redis":    connect.Redis{URL: "redis://u:" + secret + "@" + address},
		"Postgres": connect.Postgres{URL: "postgres://u:" + secret + "@" + address},
	} {
		log := captureLog(t)
		ctx, cancel := context.WithTimeout(t.Context(), 600*time.Millisecond)
		err := open(ctx, settings)
		cancel()
		require.ErrorContains(t, err, "cannot reach "+name+" at "+address)
		require.ErrorContains(t, err, "connection refused")
		assert.Equal(t, 1, strings.Count(log.String(), "\n"), log)
		assert.NotContains(t, log.String()+err.Error(), secret)
	}
}

func TestClientsReturnWithTheirServers(t *testing.T) {
	ctx := t.Context()
	stack, err := localstack.Start(ctx, localstack.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer stack.Stop()
	kafka, err := connect.Kafka{Brokers: []string{stack.Kafka.Address()}}.Open(ctx)
	require.NoError(t, err)
	defer kafka.Close()
	redis, err := connect.Redis{URL: "redis://" + stack.Redis.Address()}.Open(ctx)
	require.NoError(t, err)
	defer redis.Close()
	pool, err := connect.Postgres{URL: stack.Postgres.URL()}.Open(ctx, 2)
	require.NoError(t, err)
	defer pool.Close()

	log := captureLog(t)
	for server, ping := range map[localstack.Server]func(context.Context) error{
		stack.Kafka:    kafka.Ping,
		stack.Postgres: pool.Ping,
		stack.Redis:    func(ctx context.Context) error { return redis.Ping(ctx).Err() },
	} {
		server.Kill()
		for range 50 { // enough for go-redis to stop dialling and only probe
			require.Error(t, ping(ctx), server)
		}
		require.NoError(t, server.Start(ctx))
		assert.Eventually(t, func() bool { return ping(ctx) == nil }, 2*time.Second, 20*time.Millisecond, server)
	}
	assert.Empty(t, log.String())
}
