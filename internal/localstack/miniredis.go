package localstack

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

type miniRedis struct {
	inProcess
	stop func()
}

// StartMiniredis starts a Redis inside this process. It keeps nothing over a restart.
func StartMiniredis(ctx context.Context, config Config) (Server, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	mini := &miniRedis{inProcess: inProcess{config}, stop: func() {}}
	return mini, mini.Start(ctx)
}

func (*miniRedis) String() string { return "miniredis (built in)" }

func (m *miniRedis) Start(context.Context) error {
	mini := miniredis.NewMiniRedis()
	if err := mini.StartAddr(m.Address()); err != nil {
		return fmt.Errorf("cannot start %s: %w", m, err)
	}
	mini.Server().SetPreHook(replicationInfo())
	stopped := make(chan struct{})
	go expireKeys(mini, stopped)
	m.stop = sync.OnceFunc(func() {
		close(stopped)
		mini.Close()
	})
	return nil
}

func (m *miniRedis) Stop() { m.stop() }
func (m *miniRedis) Kill() { m.stop() }

// replicationInfo answers INFO replication, which miniredis lacks, from scripts
// too. As in Redis, each start has a new replication ID.
func replicationInfo() server.Hook {
	id := make([]byte, 20)
	_, _ = rand.Read(id)
	answer := fmt.Sprintf("# Replication\r\nrole:master\r\nconnected_slaves:0\r\nmaster_replid:%x\r\n", id)
	return func(peer *server.Peer, command string, args ...string) bool {
		if command != "INFO" || len(args) != 1 || !strings.EqualFold(args[0], "replication") {
			return false
		}
		peer.WriteBulk(answer)
		return true
	}
}

// expireKeys moves miniredis's clock, which otherwise stands still.
func expireKeys(mini *miniredis.Miniredis, stopped <-chan struct{}) {
	const step = 250 * time.Millisecond
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			mini.FastForward(step)
		case <-stopped:
			return
		}
	}
}
