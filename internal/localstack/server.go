// Package localstack starts and controls Kafka, Postgres and Redis on this
// machine's loopback interface, for `viewcount dev`, tests and benchmarks.
//
// No server outlives the process that started it, however that one ends.
package localstack

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const loopback = "127.0.0.1"

// Server is one running server. Its methods are for one goroutine at a time.
type Server interface {
	fmt.Stringer
	// Address is the host and port that it listens on.
	Address() string
	// PID is its process, or 0 if it is down or runs inside this one.
	PID() int
	// Stop shuts it down in good order and waits. It may be down already.
	Stop()
	// Kill ends it as a crash would, and waits.
	Kill()
	// Start brings it back on the same port and folder, and waits until it answers.
	Start(ctx context.Context) error
	// Failed delivers the cause if the server ends without being told to.
	Failed() <-chan error
}

// Config says where one server lives.
type Config struct {
	Dir      string            // holds its data and its log
	Port     int               // 0 picks a free one
	Settings map[string]string // in the server's own terms; they override this package's
}

// Address is the host and port of the server.
func (c Config) Address() string {
	return net.JoinHostPort(loopback, strconv.Itoa(c.Port))
}

func (c Config) path(name string) string {
	return filepath.Join(c.Dir, name)
}

// prepare makes the folder and settles the port.
func (c *Config) prepare() (err error) {
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return err
	}
	if c.Port == 0 {
		if c.Port, err = FreePort(); err != nil {
			return err
		}
	}
	return os.MkdirAll(c.Dir, 0o700)
}

// token is 16 random bytes as text, made once and kept in the named file.
func (c Config) token(name string) (string, error) {
	kept, err := os.ReadFile(c.path(name))
	if len(kept) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return string(kept), err
	}
	random := make([]byte, 16)
	_, _ = rand.Read(random)
	token := base64.RawURLEncoding.EncodeToString(random)
	return token, os.WriteFile(c.path(name), []byte(token), 0o600)
}

// formatSettings gives the lines of a configuration file, sorted by name.
func formatSettings(separator string, settings map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		text.WriteString(name + separator + settings[name] + "\n")
	}
	return text.String()
}

var portsGiven sync.Map

// FreePort finds an unused port. It lies below the range of outgoing
// connections, so that none takes it while its server is down.
func FreePort() (port int, err error) {
	for range 100 {
		port = 20_000 + mathrand.IntN(12_000)
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if err = checkPort(Config{Port: port}); err == nil {
			return port, nil
		}
	}
	return 0, errors.Join(errors.New("found no free port"), err)
}

// checkPort binds but does not listen: a child that is being forked just now
// would keep a listener, and so the port, for a moment after it is closed.
func checkPort(config Config) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: config.Port}); err != nil {
		return fmt.Errorf("%s: %w", config.Address(), err)
	}
	return nil
}

// inProcess is what the servers that run as goroutines have in common.
type inProcess struct{ Config }

func (inProcess) PID() int             { return 0 }
func (inProcess) Failed() <-chan error { return nil }

// poll repeats a check until it passes or the context ends.
func poll(ctx context.Context, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
