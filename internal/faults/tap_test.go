//go:build full

package faults

import (
	"bytes"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// tap stands between one process and one server, and springs a trap at a chosen request.
// Proxies such as Toxiproxy act by time or size, and cannot tie a reply to what was asked.
type tap struct {
	url, server string
	trap        atomic.Pointer[trap]
	open, most  atomic.Int32 // connections
	cuts        atomic.Int32 // odd while the network is cut
}

// trap springs once, on the connection whose requests have shown all its marks in turn.
type trap struct {
	marks []string
	// release, if set, holds up the request after its first part until it is closed.
	// Otherwise the server gets all of it, and the connection breaks in place of the reply.
	release chan struct{}
	part    float64

	sprung atomic.Bool
	reply  []byte // what the worker never got
}

func newTap(t *testing.T, serverURL string) *tap {
	address, err := url.Parse(serverURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	tap := &tap{server: address.Host}
	address.Host = listener.Addr().String()
	tap.url = address.String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go tap.serve(client)
		}
	}()
	return tap
}

// cutOrMend cuts the network, or mends it. Connections from before a cut stay open, and lead nowhere for good.
func (t *tap) cutOrMend() { t.cuts.Add(1) }

func (t *tap) serve(client net.Conn) {
	defer client.Close()
	cuts := t.cuts.Load()
	if cuts%2 == 1 {
		time.Sleep(2 * time.Second) // as long as a worker waits for a dial
		return
	}
	server, err := net.Dial("tcp", t.server)
	if err != nil {
		return
	}
	defer server.Close()
	t.most.Store(max(t.most.Load(), t.open.Add(1)))
	defer t.open.Add(-1)
	link := &link{tap: t, client: client, server: server, cuts: cuts}
	go func() {
		if relay(server, link.reply); !link.isCut() {
			_ = client.Close()
		}
	}()
	relay(client, link.request)
}

func relay(from net.Conn, pass func([]byte) error) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || pass(buffer[:n]) != nil {
			return
		}
	}
}

// link is one connection through a tap.
type link struct {
	tap            *tap
	client, server net.Conn
	cuts           int32
	watched        *trap
	seen           int // of its marks
	losing         atomic.Pointer[trap]
}

func (l *link) isCut() bool { return l.cuts != l.tap.cuts.Load() }

func (l *link) request(data []byte) error {
	if l.isCut() {
		return nil
	}
	trap := l.springs(data)
	switch {
	case trap == nil:
	case trap.release == nil:
		l.losing.Store(trap)
	default:
		first := int(float64(len(data)) * trap.part)
		_, _ = l.server.Write(data[:first]) // the next write fails too
		trap.sprung.Store(true)
		<-trap.release
		data = data[first:]
	}
	_, err := l.server.Write(data)
	return err
}

func (l *link) springs(data []byte) *trap {
	trap := l.tap.trap.Load()
	if trap != l.watched {
		l.watched, l.seen = trap, 0
	}
	if trap == nil || !bytes.Contains(data, []byte(trap.marks[l.seen])) {
		return nil
	}
	if l.seen++; l.seen < len(trap.marks) || !l.tap.trap.CompareAndSwap(trap, nil) {
		return nil
	}
	return trap
}

func (l *link) reply(data []byte) error {
	trap := l.losing.Load()
	if l.isCut() {
		return nil
	}
	if trap == nil {
		_, err := l.client.Write(data)
		return err
	}
	time.Sleep(100 * time.Millisecond) // for the rest of a pipeline to run
	trap.reply = bytes.Clone(data)
	trap.sprung.Store(true)
	return errors.New("the reply is lost")
}

// spring sets a trap, and returns once a process has walked into it.
func (r *rig) spring(tap *tap, trap *trap) {
	r.Helper()
	tap.trap.Store(trap)
	r.awaitSprung(trap)
}

func (r *rig) awaitSprung(trap *trap) {
	r.Helper()
	r.until("a request with "+strings.Join(trap.marks, ", then "), trap.sprung.Load)
}
