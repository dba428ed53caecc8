//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/viewcount/viewcount/internal/localstack"
	"github.com/viewcount/viewcount/internal/recount"
)

const backlogPrefix = "backlog-"

// backlog is a workload that stands in a topic, with its right counts.
type backlog struct {
	workload
	topic  string
	counts *recount.Counts
}

// emptyTopic makes a topic for the workload, under a name that was never used.
func (r *rig) emptyTopic(ctx context.Context, w workload, prefix string) (*backlog, error) {
	b := &backlog{workload: w, topic: prefix + "-" + rand.Text()[:8]}
	return b, localstack.CreateTopic(ctx, r.kafka.Address(), b.topic, w.partitions, nil)
}

// deleteOwnTopics removes all but the backlogs. Kafka would otherwise compact the changelogs of Kafka Streams during later trials.
func (r *rig) deleteOwnTopics(ctx context.Context) {
	client, err := r.topic("").Open(ctx)
	if err != nil {
		return
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	topics, _ := admin.ListTopics(ctx)
	_, _ = admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return strings.HasPrefix(name, backlogPrefix) })...)
}

// backlog loads the workload, unless it was kept. The recount's file is named
// after the topic and written last, so a load that was cut short is not reused.
func (r *rig) backlog(ctx context.Context, w workload) (*backlog, error) {
	digest := sha256.Sum256(fmt.Append(nil, w.traffic, w.partitions, w.rules.Window))
	prefix := fmt.Sprintf("%s%x", backlogPrefix, digest[:6])
	files, err := fs.Glob(os.DirFS(r.dir), prefix+"-*.recount")
	if err != nil {
		return nil, err
	}
	var file string
	if len(files) > 0 {
		file = r.path(files[0])
	} else if file, err = r.load(ctx, w, prefix); err != nil {
		return nil, err
	}
	saved, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	counts, err := recount.Load(bytes.NewReader(saved), w.rules)
	return &backlog{workload: w, topic: strings.TrimSuffix(filepath.Base(file), ".recount"), counts: counts}, err
}

func (r *rig) load(ctx context.Context, w workload, prefix string) (file string, err error) {
	slog.Info("loading and recounting", "workload", w.name, "events", w.traffic.Events)
	defer debug.FreeOSMemory()
	b, err := r.emptyTopic(ctx, w, prefix)
	if err != nil {
		return "", err
	}
	var saved bytes.Buffer
	var group errgroup.Group
	group.Go(func() error { return w.traffic.Publish(ctx, r.topic(b.topic)) })
	group.Go(func() error { return recount.Of(w.rules, w.traffic).Save(&saved) })
	if err := group.Wait(); err != nil {
		return "", err
	}
	file = r.path(b.topic + ".recount")
	return file, errors.Join(os.WriteFile(file+".part", saved.Bytes(), 0o600), os.Rename(file+".part", file))
}
