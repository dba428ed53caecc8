package localstack

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// StartRedisCluster starts three masters, each with so many replicas, in
// folders under the config's. The first three servers are the masters.
func StartRedisCluster(ctx context.Context, config Config, replicas int) (nodes []Server, err error) {
	defer func() {
		if err != nil {
			for _, node := range nodes {
				node.Kill()
			}
		}
	}()
	create := []string{"--cluster-yes", "--cluster-replicas", strconv.Itoa(replicas), "--cluster", "create"}
	for i := range 3 * (1 + replicas) {
		node, err := startClusterNode(ctx, filepath.Join(config.Dir, strconv.Itoa(i)), config.Settings)
		if err != nil {
			return nodes, err
		}
		nodes, create = append(nodes, node), append(create, node.Address())
	}
	if output, err := exec.CommandContext(ctx, "redis-cli", create...).CombinedOutput(); err != nil {
		return nodes, fmt.Errorf("redis-cli --cluster create: %w\n%s", err, output)
	}
	for _, node := range nodes {
		if err := awaitCluster(ctx, node); err != nil {
			return nodes, err
		}
	}
	return nodes, nil
}

func startClusterNode(ctx context.Context, dir string, extra map[string]string) (Server, error) {
	bus, err := FreePort()
	if err != nil {
		return nil, err
	}
	settings := map[string]string{"cluster-enabled": "yes", "cluster-port": strconv.Itoa(bus), "cluster-node-timeout": "2000"}
	maps.Copy(settings, extra)
	return StartRedis(ctx, Config{Dir: dir, Settings: settings})
}

func awaitCluster(ctx context.Context, node Server) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	client := redis.NewClient(&redis.Options{Addr: node.Address()})
	defer client.Close()
	return poll(ctx, func() error {
		state, err := client.ClusterInfo(ctx).Result()
		if err == nil && !strings.Contains(state, "cluster_state:ok") {
			return fmt.Errorf("the cluster has not formed:\n%s", state)
		}
		return err
	})
}
