//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// client is one kept-alive connection. http.Client would take more of the shared cores than the server does.
type client struct {
	net.Conn
	answers *bufio.Reader
	request []byte
	body    bytes.Buffer
}

func dial(address string) (*client, error) {
	conn, err := net.Dial("tcp", address)
	return &client{Conn: conn, answers: bufio.NewReader(conn)}, err
}

// call gets a path, or posts to it if there is a body. The answer is valid until the next call.
func (c *client) call(path string, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	c.request = fmt.Appendf(c.request[:0], "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.body.Reset()
	if _, err = c.body.ReadFrom(response.Body); err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, &c.body)
	}
	return c.body.Bytes(), err
}

// timings are those of a run's requests, the quickest first.
type timings struct {
	each    []time.Duration
	elapsed time.Duration
}

func (t timings) rate() float64 { return float64(len(t.each)) / t.elapsed.Seconds() }

func (t timings) String() string {
	at := func(percent int) time.Duration { return t.each[len(t.each)*percent/100].Round(10 * time.Microsecond) }
	return fmt.Sprintf("%.0f requests/s, p50 %s, p99 %s", t.rate(), at(50), at(99))
}

// hammer has each connection make one request after another. Any refusal fails the run.
func (r *rig) hammer(ctx context.Context, connections int, request func(*client) error) (timings, error) {
	began := time.Now()
	times := make([][]time.Duration, connections)
	group, ctx := errgroup.WithContext(ctx)
	for i := range times {
		group.Go(func() error {
			c, err := dial(r.address)
			if err != nil {
				return err
			}
			defer c.Close()
			for sent := time.Now(); sent.Sub(began) < r.Each && ctx.Err() == nil; sent = time.Now() {
				if err := request(c); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(sent))
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	all := timings{slices.Concat(times...), time.Since(began)}
	slices.Sort(all.each)
	return all, err
}
