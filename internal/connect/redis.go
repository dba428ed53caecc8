package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Redis says where claims are made.
type Redis struct {
	URL                  string       `group:"Redis" name:"redis" default:"redis://127.0.0.1:16379" placeholder:"URL" help:"redis://, redis+sentinel:// or redis+cluster://, or rediss… for TLS (default: that of viewcount dev)."`
	PasswordFile         string       `group:"Redis" name:"redis-password-file" placeholder:"FILE" help:"Read the Redis password from this file."`
	SentinelPasswordFile string       `group:"Redis" name:"redis-sentinel-password-file" placeholder:"FILE" help:"Read the sentinels' own password from this file."`
	Certificates         Certificates `group:"Redis" embed:"" prefix:"redis-"`
}

// redisLog keeps go-redis, which reports every failed dial, off standard
// error. Callers see the same failures as errors.
type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, values ...any) {
	slog.DebugContext(ctx, "go-redis", "message", fmt.Sprintf(format, values...))
}

var quietRedis = sync.OnceFunc(func() { redis.SetLogger(redisLog{}) })

// Open returns a client once the server has answered. The client talks only
// to masters, and never sends again a command that may have run.
func (r Redis) Open(ctx context.Context) (redis.UniversalClient, error) {
	quietRedis()
	options, err := r.options()
	if err != nil {
		return nil, err
	}
	var client redis.UniversalClient
	if options.IsClusterMode {
		client = newClusterClient(options.Cluster())
	} else {
		client = redis.NewUniversalClient(options)
	}
	node := server{"Redis", strings.Join(options.Addrs, ","), "--redis", redisTemporary}
	if err := node.await(ctx, func(ctx context.Context) error { return pingRedis(ctx, client) }); err != nil {
		_ = client.Close()
		return nil, err
	}
	return client, nil
}

func pingRedis(ctx context.Context, client redis.UniversalClient) error {
	if err := client.Ping(ctx).Err(); err != nil {
		return err
	}
	if _, cluster := client.(*redis.ClusterClient); cluster {
		return nil
	}
	// A mistaken scheme would otherwise show only at the first claim.
	switch about := client.Info(ctx, "server").Val(); {
	case strings.Contains(about, "_mode:cluster"):
		return errors.New("it is a node of a cluster, so its URL must start with redis+cluster://")
	case strings.Contains(about, "_mode:sentinel"):
		return errors.New("it is a sentinel, so its URL must start with redis+sentinel://")
	}
	return nil
}

func redisTemporary(err error) bool {
	if redis.IsAuthError(err) {
		return false
	}
	return networkFailure(err) || redis.IsLoadingError(err) ||
		redis.IsClusterDownError(err) || redis.IsMasterDownError(err) || redis.IsMaxClientsError(err)
}

func (r Redis) options() (*redis.UniversalOptions, error) {
	options, secure, err := parseRedisURL(r.URL)
	if err != nil {
		return nil, err
	}
	if options.Password, err = Secret(options.Password, "--redis-password-file", r.PasswordFile); err != nil {
		return nil, err
	}
	options.SentinelPassword, err = Secret(options.SentinelPassword, "--redis-sentinel-password-file", r.SentinelPasswordFile)
	if err != nil {
		return nil, err
	}
	if options.Dialer, err = r.dialer(secure); err != nil {
		return nil, err
	}
	options.MaxRetries = -1
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.Protocol = 2 // RESP3 brings pushed messages, which cost a poll of the socket for each command
	options.DisableIdentity = true
	return options, nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func (r Redis) dialer(secure bool) (dialFunc, error) {
	if !secure {
		if r.Certificates != (Certificates{}) {
			return nil, errors.New("--redis-ca, --redis-cert and --redis-key need a --redis URL that starts with rediss")
		}
		return newDialer().DialContext, nil
	}
	config, err := r.Certificates.config("--redis-")
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: newDialer(), Config: config}).DialContext, nil
}
