//go:build full

package connect_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/recount"
	"github.com/viewcount/viewcount/internal/testenv"
)

// redisRights are those that docs/connections.md gives the worker.
const redisRights = "~viewcount:* +@read +@write +@scripting +@transaction +@connection -@dangerous +info +cluster|slots +cluster|shards"

// secured is three servers that demand TLS and a password, and settings that satisfy them.
type secured struct {
	server, client identity
	passwordFile   string

	kafka, mutualKafka connect.Kafka
	plainKafka         connect.Kafka
	redis              connect.Redis
	postgres           connect.Postgres
}

func (s *secured) startKafka(t *testing.T) {
	const jaas = "org.apache.kafka.common.security."
	mutual, sasl := vacantAddress(t), vacantAddress(t)
	listeners := "SSL://" + mutual + ",SASL_SSL://" + sasl
	broker := testenv.Own(t, localstack.StartKafka, map[string]string{
		"listeners": listeners, "advertised.listeners": listeners,
		"ssl.keystore.type": "PEM", "ssl.keystore.location": writeFile(t, s.server.key+s.server.certificate),
		"ssl.truststore.type": "PEM", "ssl.truststore.location": writeFile(t, s.client.certificate),
		"listener.name.ssl.ssl.client.auth": "required",

		"sasl.enabled.mechanisms":                               "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.sasl_ssl.plain.sasl.jaas.config":         jaas + `plain.PlainLoginModule required user_worker="` + secret + `";`,
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": jaas + "scram.ScramLoginModule required;",
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": jaas + "scram.ScramLoginModule required;",
	})
	require.NoError(t, localstack.CreateTopic(t.Context(), broker.Address(), connect.DefaultTopic, 4, nil))
	s.plainKafka = connect.Kafka{Brokers: []string{broker.Address()}, Topic: connect.DefaultTopic}
	s.mutualKafka = connect.Kafka{Brokers: []string{mutual}, Topic: connect.DefaultTopic, Certificates: s.client.trusting(t, s.server)}
	s.kafka = connect.Kafka{
		Brokers: []string{sasl}, Topic: connect.DefaultTopic, Certificates: connect.Certificates{CA: s.mutualKafka.Certificates.CA},
		SASL: "scram-sha-512", User: "worker", PasswordFile: s.passwordFile,
	}

	client, err := s.plainKafka.Open(t.Context())
	require.NoError(t, err)
	defer client.Close()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		user := kadm.UpsertSCRAM{User: "worker", Mechanism: mechanism, Iterations: 4096, Password: secret}
		altered, err := kadm.NewClient(client).AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{user})
		require.NoError(t, err)
		require.NoError(t, altered.Error())
	}
	require.Eventually(t, func() bool { return open(t.Context(), s.kafka) == nil }, 30*time.Second, 100*time.Millisecond)
}

func (s *secured) startRedis(t *testing.T) {
	address, files := vacantAddress(t), s.server.trusting(t, s.client)
	_, port, _ := strings.Cut(address, ":")
	testenv.Own(t, localstack.StartRedis, map[string]string{
		"tls-port": port, "tls-ca-cert-file": files.CA, "tls-cert-file": files.Cert, "tls-key-file": files.Key,
		"user default": "off", "user worker": "on >" + secret + " " + redisRights,
	})
	s.redis = connect.Redis{URL: "rediss://worker@" + address, PasswordFile: s.passwordFile, Certificates: s.client.trusting(t, s.server)}
}

// startPostgres makes a role that owns one empty schema and may create no other.
func (s *secured) startPostgres(t *testing.T) {
	server := testenv.Own(t, localstack.StartPostgres, nil)
	admin, err := pgx.Connect(t.Context(), server.AdminURL())
	require.NoError(t, err)
	defer admin.Close(t.Context())
	_, err = admin.Exec(t.Context(), "CREATE ROLE worker LOGIN PASSWORD '"+secret+"'; CREATE SCHEMA viewcount AUTHORIZATION worker")
	require.NoError(t, err)
	for name, content := range map[string]string{
		"server.crt": s.server.certificate, "server.key": s.server.key, "postgresql.auto.conf": "ssl = on\n",
		"pg_hba.conf": "hostssl all worker 127.0.0.1/32 scram-sha-256\nhost all postgres 127.0.0.1/32 scram-sha-256\n",
	} {
		require.NoError(t, server.WriteFile(name, []byte(content)))
	}
	server.Stop()
	require.NoError(t, server.Start(t.Context()))
	s.postgres = connect.Postgres{
		URL:    fmt.Sprintf("postgres://worker@%s/viewcount?sslmode=verify-full&sslrootcert=%s", server.Address(), writeFile(t, s.server.certificate)),
		Schema: "viewcount", PasswordFile: s.passwordFile,
	}
}

// with is a copy of the settings with a change made.
func with[T any](settings T, change func(*T)) T {
	change(&settings)
	return settings
}

func TestSecuredServers(t *testing.T) {
	s := &secured{server: newIdentity(t, "server"), client: newIdentity(t, "client"), passwordFile: writeFile(t, secret+"\r\n")}
	s.startKafka(t)
	s.startRedis(t)
	s.startPostgres(t)
	wrongPassword, stranger := writeFile(t, secret+"3"), writeFile(t, newIdentity(t, "stranger").certificate)

	t.Run("Kafka", func(t *testing.T) {
		require.NoError(t, open(t.Context(), s.mutualKafka))
		for _, mechanism := range []string{"PLAIN", "scram-sha-256", "scram-sha-512"} {
			settings := with(s.kafka, func(k *connect.Kafka) { k.SASL = mechanism })
			require.NoError(t, open(t.Context(), settings))
			requireRefusal(t, with(settings, func(k *connect.Kafka) { k.PasswordFile = wrongPassword }), "SASL_AUTHENTICATION_FAILED")
		}
		requireRefusal(t, with(s.kafka, func(k *connect.Kafka) { k.Certificates.CA = stranger }), "unknown authority")
		requireRefusal(t, with(s.kafka, func(k *connect.Kafka) { k.Certificates.CA = "" }), "tls")
		requireRefusal(t, with(s.kafka, func(k *connect.Kafka) { k.SASL, k.User, k.PasswordFile = "", "", "" }), "SASL")
		requireRefusal(t, with(s.mutualKafka, func(k *connect.Kafka) { k.Certificates = s.kafka.Certificates }), "certificate")
		requireRefusal(t, with(s.kafka, func(k *connect.Kafka) { k.Brokers, k.Certificates.CA = s.plainKafka.Brokers, "" }), "SASL")
	})
	t.Run("Redis", func(t *testing.T) {
		require.NoError(t, open(t.Context(), s.redis))
		requireRefusal(t, with(s.redis, func(r *connect.Redis) { r.PasswordFile = wrongPassword }), "WRONGPASS")
		requireRefusal(t, with(s.redis, func(r *connect.Redis) { r.PasswordFile = "" }), "AUTH")
		requireRefusal(t, with(s.redis, func(r *connect.Redis) { r.Certificates.CA = stranger }), "unknown authority")
	})
	t.Run("Postgres", func(t *testing.T) {
		require.NoError(t, open(t.Context(), s.postgres))
		base, _, _ := strings.Cut(s.postgres.URL, "?")
		requireRefusal(t, with(s.postgres, func(p *connect.Postgres) { p.PasswordFile = wrongPassword }), "password authentication failed")
		requireRefusal(t, with(s.postgres, func(p *connect.Postgres) { p.URL = base + "?sslmode=disable" }), "no encryption")
		requireRefusal(t, with(s.postgres, func(p *connect.Postgres) { p.URL = base + "?sslmode=verify-full&sslrootcert=" + stranger }), "unknown authority")
	})
	t.Run("worker", s.countExactly)
}

// command is viewcount, with its settings given as a deployment would give them.
func (s *secured) command(ctx context.Context, t *testing.T, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, testenv.Binary(t), append(arguments,
		"--brokers", s.kafka.Brokers[0], "--kafka-ca", s.kafka.Certificates.CA, "--kafka-sasl", s.kafka.SASL, "--kafka-user", s.kafka.User,
		"--redis", s.redis.URL, "--redis-password-file", s.passwordFile,
		"--redis-ca", s.redis.Certificates.CA, "--redis-cert", s.redis.Certificates.Cert, "--redis-key", s.redis.Certificates.Key)...)
	cmd.Env = append(os.Environ(), "VIEWCOUNT_KAFKA_PASSWORD="+secret,
		"VIEWCOUNT_POSTGRES="+strings.Replace(s.postgres.URL, "worker@", "worker:"+secret+"@", 1))
	return cmd
}

// countExactly runs a worker and a rebuild with no more rights than the docs ask for.
func (s *secured) countExactly(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	worker := s.command(ctx, t, "run", "--flush-interval=100ms")
	var log bytes.Buffer
	worker.Stdout, worker.Stderr = &log, &log
	require.NoError(t, worker.Start())

	workload := recount.Workload{Events: 20_000, Repeats: 0.3}
	require.NoError(t, workload.Publish(ctx, s.mutualKafka))
	pool, err := s.postgres.Open(ctx, 1)
	require.NoError(t, err)
	defer pool.Close()
	err = recount.Of(recount.Rules{}, workload).Check(ctx, s.kafka, pool, s.postgres.Schema)
	rebuilt, rebuildErr := s.command(ctx, t, "rebuild", "--window=10m", "--yes").CombinedOutput()
	err = errors.Join(err, rebuildErr, recount.Of(recount.Rules{Window: 10 * time.Minute}, workload).Check(ctx, s.kafka, pool, s.postgres.Schema))
	err = errors.Join(err, worker.Process.Signal(os.Interrupt), worker.Wait())
	log.Write(rebuilt)
	require.NoError(t, err, log.String())
	require.Contains(t, log.String(), "worker started")
	require.NotContains(t, log.String(), secret)
	require.NotContains(t, log.String(), "NOPERM")
}
