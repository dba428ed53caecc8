//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/viewcount/viewcount/internal/localstack"
)

// kind is that of every third item, from 0.
const kind = "post"

var periods = []string{"1h", "24h", "7d", "30d", "all"}

// serve starts the server, the first time that it is asked to, and waits for its rankings.
func (r *rig) serve(ctx context.Context) error {
	if r.servePID != 0 {
		return nil
	}
	port, err := localstack.FreePort()
	if err != nil {
		return err
	}
	began := time.Now()
	r.address = localstack.Config{Port: port}.Address()
	if r.servePID, err = r.start("serve", "--listen", r.address); err != nil {
		return err
	}
	err = poll(ctx, func() (bool, error) {
		status, err := r.get("/v1/status")
		return bytes.Contains(status, []byte(`"kinds":["`)), err
	})
	r.report("serve: rankings ready", time.Since(began).Round(100*time.Millisecond).String()+" after its start", "")
	return err
}

func (r *rig) get(path string) ([]byte, error) {
	c, err := dial(r.address)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.call(path, nil)
}

func randomItem() int { return 3 * rand.IntN(itemCount/3) }

func hundredItems() string {
	path := []byte("/v1/counts?kind=" + kind)
	for range 100 {
		path = strconv.AppendInt(append(path, "&item="...), int64(randomItem()), 10)
	}
	return string(path)
}

func anyTop() string {
	return "/v1/top?kind=" + kind + "&since=" + periods[rand.IntN(len(periods))]
}

// uncachedTop spells the same few periods in ever new ways, so nearly every request goes past the cache of answers.
func uncachedTop() string {
	seconds := []int{3600, 86_400, 7 * 86_400, 30 * 86_400}[rand.IntN(4)]
	minutes := rand.IntN(seconds / 60)
	return fmt.Sprintf("/v1/top?kind=%s&since=%0*dm%0*ds", kind, rand.IntN(11), minutes, rand.IntN(11), seconds-60*minutes)
}

func (r *rig) reads(ctx context.Context) error {
	if err := r.serve(ctx); err != nil {
		return err
	}
	reads := []struct {
		what, goal  string
		connections int
		path        func() string
	}{
		{"one hot item", "30,000 requests/s", 64, func() string { return "/v1/counts?item=0&kind=" + kind }},
		{"100 uncached items", "p99 15ms", 4, hundredItems},
		{"top 10, any period", "p99 50ms", 4, anyTop},
		{"top 10, uncached", "p99 50ms", 4, uncachedTop},
		{"an uncached history", "", 4, func() string { return fmt.Sprintf("/v1/history?kind=%s&item=%d", kind, randomItem()) }},
	}
	return r.whileCounting(ctx, r.Traffic, func() error {
		for _, read := range reads {
			times, err := r.hammer(ctx, read.connections, func(c *client) error {
				answer, err := c.call(read.path(), nil)
				if err == nil && (!bytes.Contains(answer, []byte(`"views":`)) || bytes.Contains(answer, []byte(`","views":0,"hits":0},{"kind"`))) {
					err = fmt.Errorf("%s: an item is missing from %s", read.what, answer)
				}
				return err
			})
			if err != nil {
				return err
			}
			r.report(fmt.Sprintf("%s, %d connections", read.what, read.connections), times.String(), read.goal)
		}
		return nil
	})
}

// posts ends only when the worker has counted every event that got a 202.
func (r *rig) posts(ctx context.Context) error {
	if err := r.serve(ctx); err != nil {
		return err
	}
	before, err := r.counted(ctx)
	if err != nil {
		return err
	}
	var posted atomic.Int64
	for _, post := range []struct{ events, connections, goal int }{{1, 256, 10_000}, {1000, 8, 200_000}} {
		times, err := r.hammer(ctx, post.connections, func(c *client) error {
			_, err := c.call("/v1/views", randomEvents(post.events))
			posted.Add(int64(post.events))
			return err
		})
		if err != nil {
			return err
		}
		r.report(fmt.Sprintf("POST of %d, %d connections", post.events, post.connections),
			fmt.Sprintf("%.0f events/s (%s)", times.rate()*float64(post.events), times), fmt.Sprintf("%d events/s", post.goal))
	}
	return r.await(ctx, fmt.Sprintf("SELECT sum(records) >= %d AND sum(rejects) = 0 FROM viewcount.checkpoints", before+posted.Load()))
}

func randomEvents(count int) (lines []byte) {
	now := time.Now().UTC().Format(time.RFC3339)
	for range count {
		item := 3 * (itemCount / 3 >> rand.IntN(19)) // spread over the orders of magnitude, much as Zipf's law does
		lines = fmt.Appendf(lines, `{"kind":"%s","item":"%d","viewer":"u%x","time":"%s"}`+"\n", kind, rand.IntN(item)/3*3, rand.Uint64(), now)
	}
	return lines
}
