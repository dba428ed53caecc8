//go:build full

package faults

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/testenv"
)

const logTail = 80

// logbook gathers the lines that processes print.
type logbook struct {
	mutex sync.Mutex
	lines []string
}

func (l *logbook) add(line string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lines = append(l.lines, line)
}

func (l *logbook) with(text string) (lines []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, line := range l.lines {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (l *logbook) count(text string) int { return len(l.with(text)) }

func (l *logbook) tail() string {
	lines := l.with("")
	return strings.Join(lines[max(0, len(lines)-logTail):], "\n")
}

// process is one run of viewcount.
type process struct {
	cmd    *exec.Cmd
	output logbook
	exited chan struct{}
}

// launch runs viewcount on the rig's servers, unless the arguments name others. It ends with the test at the latest.
func (r *rig) launch(name string, args ...string) *process {
	p := &process{cmd: exec.Command(testenv.Binary(r), args...), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), "VIEWCOUNT_BROKERS="+r.topic.Brokers[0], "VIEWCOUNT_TOPIC="+r.topic.Topic,
		"VIEWCOUNT_POSTGRES="+r.postgresURL, "VIEWCOUNT_SCHEMA="+r.schema, "VIEWCOUNT_REDIS="+r.redisURL)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := p.cmd.StdoutPipe()
	require.NoError(r, err)
	p.cmd.Stderr = p.cmd.Stdout
	require.NoError(r, p.cmd.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			p.output.add(lines.Text())
			r.log.add(name + ": " + lines.Text())
		}
		_ = p.cmd.Wait() // ProcessState has the outcome
	}()
	r.Cleanup(p.kill)
	return p
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) } // it may have ended

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// exitStatus waits for the process to end. It is -1 if a signal ended it.
func (r *rig) exitStatus(p *process) int {
	r.Helper()
	r.until("viewcount "+p.cmd.Args[1]+" to end", p.ended)
	return p.cmd.ProcessState.ExitCode()
}

// peakMemory is the most that the process has had resident, in bytes, less the pages of the program,
// which the kernel can drop.
func (r *rig) peakMemory(p *process) uint64 {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	require.NoError(r, err)
	status, err := proc.NewStatus()
	require.NoError(r, err)
	return status.VmHWM - status.RssFile
}

// signalFamily signals a server and its children, since each backend of Postgres is a process group of its own.
func (r *rig) signalFamily(pid int, signal syscall.Signal) {
	require.Positive(r, pid)
	require.NoError(r, syscall.Kill(pid, signal))
	all, err := procfs.AllProcs()
	require.NoError(r, err)
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && stat.PPID == pid {
			_ = syscall.Kill(proc.PID, signal) // it may have ended
		}
	}
}
