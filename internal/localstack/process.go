package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	startLimit = 2 * time.Minute
	stopLimit  = 30 * time.Second
)

// guardScript becomes the server, leaving beside it a watcher that reads a pipe
// from this process. The kernel closes that pipe even after kill -9, and the
// watcher then ends the server. A line on the pipe dismisses the watcher.
const guardScript = `signal=$1; shift
( { read -r _ <&3 || { kill "-$signal" $$; kill -CONT $$; }; } >/dev/null 2>&1 & )
exec "$@" 3<&-`

// process is a Server that is another program.
type process struct {
	Config
	name        string
	command     []string
	user        *syscall.Credential // nil keeps our own
	folder      string              // if set, the program inherits it as file 4
	stopSignal  syscall.Signal
	crashSignal syscall.Signal
	ready       func(context.Context) error

	running *os.Process
	exited  chan struct{}
	ending  atomic.Bool
	failed  chan error
}

func (p *process) String() string       { return p.name }
func (p *process) Failed() <-chan error { return p.failed }
func (p *process) Stop()                { p.end(p.stopSignal) }
func (p *process) Kill()                { p.end(p.crashSignal) }

func (p *process) PID() int {
	if p.running == nil {
		return 0
	}
	return p.running.Pid
}

func (p *process) Start(ctx context.Context) error {
	if err := checkPort(p.Config); err != nil {
		return fmt.Errorf("cannot start %s: %w", p.name, err)
	}
	if err := p.launch(p.command); err != nil {
		return fmt.Errorf("cannot start %s: %w", p.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	err := poll(ctx, func() error {
		if len(p.failed) > 0 {
			cancel()
		}
		return p.ready(ctx)
	})
	if err == nil {
		return nil
	}
	p.Kill()
	if len(p.failed) > 0 {
		return <-p.failed
	}
	return fmt.Errorf("%s did not come up: %w\n%s", p.name, err, p.logTail())
}

// setUp runs a program that readies the server's folder, as the server's user.
func (p *process) setUp(ctx context.Context, command ...string) error {
	if err := p.launch(command); err != nil {
		return fmt.Errorf("cannot set up %s: %w", p.name, err)
	}
	defer p.Kill()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-p.failed:
		if exit, ok := errors.AsType[*exitError](err); ok && exit.state.Success() {
			return nil
		}
		return err
	}
}

func (p *process) launch(command []string) error {
	log, err := os.OpenFile(p.path("server.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	watched, leash, err := os.Pipe()
	if err != nil {
		return err
	}
	defer watched.Close()
	cmd := exec.Command("/bin/sh", append([]string{"-c", guardScript, "sh", strconv.Itoa(int(p.crashSignal))}, command...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = "/", log, log, []*os.File{watched}
	// In a group of its own, a server is spared the terminal's Ctrl-C and stays up for the last flush.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.user}
	if p.folder != "" {
		folder, err := os.Open(p.folder)
		if err != nil {
			return errors.Join(err, leash.Close())
		}
		defer folder.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, folder)
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, leash.Close())
	}
	p.watch(cmd, leash)
	return nil
}

func (p *process) watch(cmd *exec.Cmd, leash *os.File) {
	exited, failed := make(chan struct{}), make(chan error, 1)
	p.running, p.exited, p.failed = cmd.Process, exited, failed
	p.ending.Store(false)
	go func() {
		defer close(exited)
		_ = cmd.Wait()
		_, _ = leash.WriteString("\n")
		_ = leash.Close()
		if !p.ending.Load() {
			failed <- &exitError{p.name, cmd.ProcessState, p.logTail()}
		}
	}()
}

func (p *process) end(signal syscall.Signal) {
	if p.running == nil {
		return
	}
	p.ending.Store(true)
	_ = p.running.Signal(signal)
	_ = p.running.Signal(syscall.SIGCONT) // a test may have frozen it
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
		_ = p.running.Kill()
		<-p.exited
	}
	p.running = nil
}

func (p *process) logTail() string {
	log, _ := os.ReadFile(p.path("server.log"))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Sprintf("%s ends:\n%s", p.path("server.log"), strings.Join(lines[max(0, len(lines)-15):], "\n"))
}

type exitError struct {
	name  string
	state *os.ProcessState
	log   string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("%s ended (%s); %s", e.name, e.state, e.log)
}
