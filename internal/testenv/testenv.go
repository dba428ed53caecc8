// Package testenv gives tests their servers. A test binary has one of each,
// started on first use: under the build tag full the real ones, and otherwise
// those of `viewcount dev`. A test that breaks a server starts its own.
package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
)

// sharedBrokers names a Kafka for all test binaries to use, which saves each the start of a JVM.
const sharedBrokers = "VIEWCOUNT_TEST_BROKERS"

var (
	folder  string
	mutex   sync.Mutex
	started []localstack.Server
)

// Main runs a package's tests and then stops their servers. Call it from TestMain.
func Main(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	for _, server := range started {
		server.Kill()
	}
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

func setUp() (err error) {
	// The developer's own settings must not reach a command under test.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "VIEWCOUNT_") && !strings.HasPrefix(name, "VIEWCOUNT_TEST_") && name != "VIEWCOUNT_TOOLS" {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	if Real {
		// A broker that lives for a minute gains nothing from the optimizing compiler.
		err = errors.Join(err, localstack.UseTools(),
			os.Setenv("KAFKA_JVM_PERFORMANCE_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"))
	}
	if err == nil {
		folder, err = os.MkdirTemp("", "viewcount-test")
	}
	return err
}

func start[S localstack.Server](name string, starter func(context.Context, localstack.Config) (S, error), settings map[string]string) (S, error) {
	if folder == "" {
		panic("testenv: TestMain must call testenv.Main")
	}
	server, err := starter(context.Background(), localstack.Config{Dir: filepath.Join(folder, name), Settings: settings})
	if err == nil {
		mutex.Lock()
		defer mutex.Unlock()
		started = append(started, server)
	}
	return server, err
}

var (
	startKafka, startRedis = localstack.Starters(Real)

	redis = sync.OnceValues(func() (localstack.Server, error) { return start("redis", startRedis, nil) })

	brokers = sync.OnceValues(func() (string, error) {
		if address := os.Getenv(sharedBrokers); address != "" {
			return address, nil
		}
		server, err := start("kafka", startKafka, nil)
		if err != nil {
			return "", err
		}
		return server.Address(), nil
	})

	postgres = sync.OnceValues(func() (*localstack.Postgres, error) {
		return start("postgres", localstack.StartPostgres, map[string]string{"fsync": "off", "max_connections": "300"})
	})

	binary = sync.OnceValues(func() (string, error) {
		path := filepath.Join(folder, "viewcount")
		build := exec.Command("go", "build", "-o", path, "github.com/viewcount/viewcount/cmd/viewcount")
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building viewcount: %w\n%s", err, output)
		}
		return path, nil
	})
)

func freshName() string {
	return "t_" + strings.ToLower(rand.Text()[:12])
}

// Postgres is a schema that does not exist yet, for a role that is no superuser.
func Postgres(t testing.TB) connect.Postgres {
	t.Helper()
	server, err := postgres()
	require.NoError(t, err)
	return connect.Postgres{URL: server.URL(), Schema: freshName()}
}

// PostgresAdmin is the superuser's URL for the same database.
func PostgresAdmin(t testing.TB) string {
	t.Helper()
	server, err := postgres()
	require.NoError(t, err)
	return server.AdminURL()
}

// Redis is the server that all of the package's tests share.
func Redis(t testing.TB) connect.Redis {
	t.Helper()
	server, err := redis()
	require.NoError(t, err)
	return connect.Redis{URL: "redis://" + server.Address()}
}

// Kafka is a new, empty topic.
func Kafka(t testing.TB, partitions int) connect.Kafka {
	t.Helper()
	address, err := brokers()
	require.NoError(t, err)
	topic := freshName()
	require.NoError(t, localstack.CreateTopic(t.Context(), address, topic, int32(partitions), nil))
	return connect.Kafka{Brokers: []string{address}, Topic: topic}
}

// Binary is the path of cmd/viewcount, built once.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return path
}

// Own starts a server for one test to break, and ends it with the test.
func Own[S localstack.Server](t testing.TB, starter func(context.Context, localstack.Config) (S, error), settings map[string]string) S {
	t.Helper()
	server, err := starter(t.Context(), localstack.Config{Dir: t.TempDir(), Settings: settings})
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	return server
}
