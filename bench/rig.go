//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
)

// rig is what lasts from one trial to the next: Kafka, with its backlogs, and the contenders' programs.
type rig struct {
	settings
	dir, checkout string
	kafka         localstack.Server
	built         map[string]bool
}

func (s settings) check() error {
	if s.Runs < 1 || s.Events < 0 || s.Threads < 1 {
		return errors.New("--runs, --events and --threads must be positive")
	}
	if s.RedisServer != "" && filepath.Base(s.RedisServer) != "redis-server" {
		return errors.New("--redis-server must be a file named redis-server")
	}
	return nil
}

func newRig(ctx context.Context, s settings) (*rig, error) {
	checkout, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Module.Dir}}", "github.com/viewcount/viewcount/bench").Output()
	if err != nil {
		return nil, fmt.Errorf("run the benchmark inside a checkout of viewcount: %w", err)
	}
	r := &rig{settings: s, dir: s.Data, checkout: strings.TrimSpace(string(checkout)), built: map[string]bool{}}
	if s.RedisServer != "" {
		err = os.Setenv("PATH", filepath.Dir(s.RedisServer)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	if err := errors.Join(err, localstack.UseTools()); err != nil {
		return nil, err
	}
	if r.dir == "" {
		if r.dir, err = os.MkdirTemp("", "viewcount-bench-"); err != nil {
			return nil, err
		}
	}
	kafka, err := localstack.StartKafka(ctx, localstack.Config{Dir: r.path("kafka"), Settings: map[string]string{
		"log.retention.ms":            "-1",
		"log.segment.delete.delay.ms": "0", // not during somebody else's trial
	}})
	if err != nil {
		r.close()
		return nil, err
	}
	r.kafka = kafka
	return r, nil
}

func (r *rig) close() {
	if r.kafka != nil {
		r.kafka.Stop()
	}
	if r.Data == "" {
		_ = os.RemoveAll(r.dir)
	}
}

func (r *rig) path(names ...string) string { return filepath.Join(r.dir, filepath.Join(names...)) }

func (r *rig) topic(name string) connect.Kafka {
	return connect.Kafka{Brokers: []string{r.kafka.Address()}, Topic: name}
}

// build runs a command in the checkout, the first time that it is asked for.
func (r *rig) build(ctx context.Context, command ...string) error {
	line := strings.Join(command, " ")
	if r.built[line] {
		return nil
	}
	slog.Info("building", "command", line)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = r.checkout
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, output)
	}
	r.built[line] = true
	return nil
}

func (r *rig) buildGo(ctx context.Context, folder string) (program string, err error) {
	program = r.path("bin", filepath.Base(folder))
	return program, r.build(ctx, "go", "build", "-o", program, folder)
}

func (r *rig) viewcountBinary(ctx context.Context) (string, error) {
	if r.Binary != "" {
		return r.Binary, nil
	}
	return r.buildGo(ctx, "./cmd/viewcount")
}

var javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d+)`)

// java picks the newest, because the peers are much faster on Java 25 than on 17.
func (r *rig) java() string {
	if r.Java != "" {
		return r.Java
	}
	best, newest := "java", 0
	releases, _ := filepath.Glob("/usr/lib/jvm/*/release")
	for _, release := range releases {
		text, _ := os.ReadFile(release)
		if found := javaVersion.FindSubmatch(text); found != nil {
			if version, _ := strconv.Atoi(string(found[1])); version > newest {
				best, newest = filepath.Join(filepath.Dir(release), "bin", "java"), version
			}
		}
	}
	return best
}
