package localstack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const oldestRedis = 7

// ErrNoRedis means that the PATH has no server that viewcount can use.
var ErrNoRedis = errors.New("no redis-server (7.0 or later) or valkey-server on the PATH")

// StartRedis starts the installed Redis or Valkey. It saves nothing unless
// told to, but loads a snapshot that it finds. The settings are those of redis.conf.
func StartRedis(ctx context.Context, config Config) (Server, error) {
	return startRedis(ctx, config, map[string]string{"save": `""`, "repl-diskless-sync-delay": "0"})
}

// StartSentinel starts a sentinel that watches the given master under the name
// MasterName, and needs no other sentinel's vote to replace it.
func StartSentinel(ctx context.Context, config Config, master Server) (Server, error) {
	// Sorted, as the file is, "SENTINEL" comes before the lines that depend on it.
	return startRedis(ctx, config, map[string]string{
		"SENTINEL monitor " + MasterName:                 strings.Replace(master.Address(), ":", " ", 1) + " 1",
		"sentinel down-after-milliseconds " + MasterName: "1000",
		"sentinel failover-timeout " + MasterName:        "3000",
	}, "--sentinel")
}

// MasterName is what sentinels call their master.
const MasterName = "viewcount"

func startRedis(ctx context.Context, config Config, settings map[string]string, flags ...string) (Server, error) {
	program, name, err := findRedis(ctx)
	if err != nil {
		return nil, err
	}
	if err := config.prepare(); err != nil {
		return nil, err
	}
	settings["bind"], settings["port"], settings["dir"] = loopback, strconv.Itoa(config.Port), strconv.Quote(config.Dir)
	maps.Copy(settings, config.Settings)
	if err := os.WriteFile(config.path("redis.conf"), []byte(formatSettings(" ", settings)), 0o600); err != nil {
		return nil, err
	}
	redis := &process{
		Config:      config,
		name:        name,
		command:     append([]string{program, config.path("redis.conf")}, flags...),
		stopSignal:  syscall.SIGTERM,
		crashSignal: syscall.SIGKILL,
		ready:       func(ctx context.Context) error { return redisReady(ctx, config.Address()) },
	}
	return redis, redis.Start(ctx)
}

var redisVersion = regexp.MustCompile(`^(\w+) .*\bv=((\d+)\S*)`)

func findRedis(ctx context.Context) (program, name string, err error) {
	for _, candidate := range []string{"redis-server", "valkey-server"} {
		cmd := exec.CommandContext(ctx, candidate, "--version")
		output, _ := cmd.Output()
		if found := redisVersion.FindStringSubmatch(string(output)); found != nil {
			if major, _ := strconv.Atoi(found[3]); major >= oldestRedis {
				return cmd.Path, fmt.Sprintf("%s %s (%s)", found[1], found[2], cmd.Path), nil
			}
		}
	}
	return "", "", ErrNoRedis
}

// redisReady takes any answer but LOADING, as the settings may demand a password.
func redisReady(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	answer, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(answer, "-LOADING") {
		return errors.New(answer)
	}
	return err
}
