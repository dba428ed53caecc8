package connect

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// newClusterClient follows MOVED and ASK, but repeats no command that may have run.
//
// go-redis has one budget, MaxRedirects, both for following a redirect, which is
// safe, and for resending after a broken connection, which is not. It even resends
// a whole pipeline whose first command was refused. So every command is marked.
func newClusterClient(options *redis.ClusterOptions) *redis.ClusterClient {
	options.ClusterStateReloadInterval = time.Second // the only way to learn of a silent master's successor
	options.DisableRoutingPolicies = true            // these split a command into unmarked copies
	client := redis.NewClusterClient(options)
	client.AddHook(sendOnce{})
	return client
}

// unrepeatable is a command that go-redis sends again only when redirected.
type unrepeatable struct{ redis.Cmder }

func (unrepeatable) NoRetry() bool { return true }

// sendOnce is the hook that makes every command unrepeatable.
type sendOnce struct{}

func (sendOnce) DialHook(next redis.DialHook) redis.DialHook { return next }

func (sendOnce) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		return next(ctx, unrepeatable{command})
	}
}

func (sendOnce) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		marked := make([]redis.Cmder, len(commands))
		for i, command := range commands {
			marked[i] = unrepeatable{command}
		}
		return next(ctx, marked)
	}
}
